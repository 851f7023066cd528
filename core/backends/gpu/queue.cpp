#include "backends/gpu/queue.h"

#include <algorithm>
#include <array>
#include <bit>

namespace weft::gpu {
namespace {

/// Kernels read whole vectors.
constexpr int64_t kVectorBytes = 16;

class GpuBuffer final : public Buffer {
 public:
  GpuBuffer(Queue& queue, int64_t size) : Buffer(queue, size) {
    for (int64_t left = RoundUp(std::max<int64_t>(size, 1), kVectorBytes); left > 0; left -= queue.PieceBytes()) {
      objects_.push_back(queue.CreateBuffer(std::min(left, queue.PieceBytes()), Usage::Storage));
      ids_.push_back(objects_.back()->GetId());
    }
  }

  std::span<const Id> GetPieces() const { return ids_; }

 private:
  std::vector<std::unique_ptr<Object>> objects_;
  std::vector<Id> ids_;
};

uint32_t Word(int64_t number) { return static_cast<uint32_t>(number); }

}  // namespace

std::span<const Id> PiecesOf(const Buffer& buffer) { return static_cast<const GpuBuffer&>(buffer).GetPieces(); }

Object::~Object() {
  if (std::ranges::count(queue_->used_, id_) > 0) {
    queue_->released_.push_back(id_);
  } else {
    queue_->host_->Release(id_);
  }
}

Queue::Queue(std::unique_ptr<Host> host)
    : host_(std::move(host)),
      features_(host_->GetFeatures()),
      pieceBytes_(static_cast<int64_t>(
          std::bit_floor(static_cast<uint64_t>(std::min(features_.mostBindingBytes, int64_t{1} << 31))))) {}

Queue::~Queue() {
  for (const Id id : released_) host_->Release(id);
}

std::shared_ptr<Buffer> Queue::Allocate(int64_t bytes) { return std::make_shared<GpuBuffer>(*this, bytes); }

std::unique_ptr<Object> Queue::CreateBuffer(int64_t bytes, Usage usage) {
  return Own(host_->CreateBuffer(Word(bytes), usage));
}

Queue::Spot Queue::Locate(std::span<const Id> pieces, int64_t offset) const {
  if (pieces.size() == 1) return {pieces[0], offset, INT64_MAX};
  return {pieces[static_cast<size_t>(offset / pieceBytes_)], offset % pieceBytes_,
          pieceBytes_ - (offset % pieceBytes_)};
}

void Queue::Write(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const Spot spot = Locate(PiecesOf(buffer), offset);
    const int64_t count = std::min<int64_t>(spot.room, std::ssize(bytes));
    Write(spot.piece, spot.offset, bytes.first(static_cast<size_t>(count)));
    bytes = bytes.subspan(static_cast<size_t>(count));
    offset += count;
  }
}

void Queue::Write(Id buffer, int64_t offset, std::span<const std::byte> bytes) {
  // WebGPU would do the write ahead of the batch.
  if (std::ranges::count(used_, buffer) > 0) Submit();
  const size_t whole = bytes.size() / 4 * 4;
  if (whole > 0) host_->Write(buffer, Word(offset), bytes.first(whole));
  if (whole == bytes.size()) return;
  std::array<std::byte, 4> last{};
  std::ranges::copy(bytes.subspan(whole), last.begin());
  host_->Write(buffer, Word(offset) + static_cast<uint32_t>(whole), last);
}

void Queue::CopyRange(std::span<const Id> from, int64_t fromOffset, std::span<const Id> to, int64_t toOffset,
                      int64_t bytes) {
  for (int64_t done = 0, count = 0; done < bytes; done += count) {
    const Spot source = Locate(from, fromOffset + done);
    const Spot target = Locate(to, toOffset + done);
    count = std::min({source.room, target.room, RoundUp(bytes - done, 4)});
    Add({Command::Kind::Copy, source.piece, Word(source.offset), target.piece, Word(target.offset), Word(count)},
        std::array{source.piece, target.piece});
  }
}

void Queue::Copy(const Tensor& from, const Tensor& to) { CopyOut(from, PiecesOf(*to.GetBuffer()), 0); }

void Queue::CopyIn(Id from, const Tensor& to) {
  CopyRange({&from, 1}, 0, PiecesOf(*to.GetBuffer()), 0, static_cast<int64_t>(to.info.ByteCount()));
}

// A tensor with spare room along an axis is one run of bytes for each index of the axes before that.
void Queue::CopyOut(const Tensor& from, std::span<const Id> to, int64_t offset) {
  const Shape& shape = from.info.shape;
  const Shape& laidOut = from.LaidOutShape();
  const auto spare = std::ranges::mismatch(shape, laidOut).in1;
  const size_t axis = spare == shape.end() ? 0 : static_cast<size_t>(spare - shape.begin());
  const auto elementBytes = static_cast<int64_t>(SizeOf(from.info.type));
  const int64_t runBytes = Volume(shape, axis) * elementBytes;
  const int64_t stride = Volume(laidOut, axis) * elementBytes;
  for (int64_t run = 0; run < Volume(shape, 0, axis); ++run)
    CopyRange(PiecesOf(*from.GetBuffer()), run * stride, to, offset + (run * runBytes), runBytes);
}

void Queue::Add(const Command& command, std::span<const Id> objects) {
  batch_.push_back(command);
  used_.insert(used_.end(), objects.begin(), objects.end());
}

void Queue::Submit() {
  if (!batch_.empty()) host_->Submit(batch_);
  batch_.clear();
  used_.clear();
  for (const Id id : released_) host_->Release(id);
  released_.clear();
}

void Queue::Check() const {
  const std::string failure = host_->GetFailure();
  if (!failure.empty()) Fail(ErrorCode::GpuFailed, failure);
}

}  // namespace weft::gpu
