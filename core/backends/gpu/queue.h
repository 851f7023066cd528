// The GPU as one line of work. Commands gather in a batch, which is submitted when the host needs a result, so that a
// run takes one submit.
#pragma once

#include <vector>

#include "backends/backend.h"
#include "backends/gpu/host.h"

namespace weft::gpu {

class Queue;

/// Owns a WebGPU object, which is released once no batch needs it.
class Object {
 public:
  Object(std::shared_ptr<Queue> queue, Id id) : queue_(std::move(queue)), id_(id) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  Id GetId() const { return id_; }

 private:
  std::shared_ptr<Queue> queue_;
  Id id_;
};

class Queue final : public Device, public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(std::unique_ptr<Host> host);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  Host& GetHost() const { return *host_; }
  const Features& GetFeatures() const { return features_; }
  /// A buffer that is larger than a binding is made of pieces of this size, which is a power of 2.
  int64_t PieceBytes() const { return pieceBytes_; }

  std::shared_ptr<Buffer> Allocate(int64_t bytes) override;
  void Copy(const Tensor& from, const Tensor& to) override;
  std::unique_ptr<Object> CreateBuffer(int64_t bytes, Usage usage);
  /// Takes over an object that the host has made.
  std::unique_ptr<Object> Own(Id id) { return std::make_unique<Object>(shared_from_this(), id); }

  /// These take effect after all that is queued already. The last word is filled up with zeros.
  void Write(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes);
  void Write(Id buffer, int64_t offset, std::span<const std::byte> bytes);
  /// Between a tensor and a buffer that holds it densely from `offset` on, such as one of the application's.
  void CopyIn(Id from, const Tensor& to);
  void CopyOut(const Tensor& from, Id to, int64_t offset = 0) { CopyOut(from, {&to, 1}, offset); }
  /// To a list of pieces.
  void CopyOut(const Tensor& from, std::span<const Id> to, int64_t offset);
  /// `objects` are those that the command uses.
  void Add(const Command& command, std::span<const Id> objects);
  void Submit();

  /// Throws GpuFailed if the device has failed.
  void Check() const;

 private:
  friend class Object;

  /// The piece that an offset falls in, the offset there, and how many bytes follow it.
  struct Spot {
    Id piece;
    int64_t offset;
    int64_t room;
  };

  Spot Locate(std::span<const Id> pieces, int64_t offset) const;
  void CopyRange(std::span<const Id> from, int64_t fromOffset, std::span<const Id> to, int64_t toOffset, int64_t bytes);

  std::unique_ptr<Host> host_;
  Features features_;
  int64_t pieceBytes_;

  std::vector<Command> batch_;
  /// The objects that it uses, and of those the ones that nothing else does any more.
  std::vector<Id> used_;
  std::vector<Id> released_;
};

/// The WebGPU buffers of one that a queue has allocated.
std::span<const Id> PiecesOf(const Buffer& buffer);

}  // namespace weft::gpu
