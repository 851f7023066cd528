// One dispatch's shader. It reaches tensors only through the functions named here, and so doesn't know whether one
// lies in a buffer or is a formula, or which layers follow before a result is stored.
#pragma once

#include <deque>

#include "backends/gpu/host.h"
#include "codegen/wgsl/storage.h"
#include "graph/operation.h"

namespace weft::fusion {
class Chain;
}

namespace weft::gpu {

using wgsl::FourIf;
using wgsl::Lanes;
using wgsl::Size;
using wgsl::Sizes;
using wgsl::Terms;
using wgsl::VectorOf;

class Scope;

/// WebGPU's default limits, which every kernel keeps to.
inline constexpr int kMostBindings = 8;
inline constexpr int kMostThreads = 256;
inline constexpr int kMostWorkgroupBytes = 16384;

/// A shape at the present inputs, fixed where it was known before there were any.
Sizes SizesOf(const Shape& shape, const TensorInfo& declared);

/// The threads of a dispatch.
struct Grid {
  /// A thread for each item, with no barriers among them.
  static Grid Each(Size items);

  Size groups;
  int threads;
  std::optional<Size> items;
};

class Kernel : public wgsl::Shader {
 public:
  Kernel(Form form, const Scope& scope, const Grid& grid) : Shader(form), scope_(&scope), grid_(&grid) {}

  const Features& GetFeatures() const;
  Sizes SizesOf(const Tensor& tensor) const;
  /// What Operator::pack made of an input, or else the input.
  const Tensor& Packed(const Operation& operation, size_t slot) const;

  /// These return the name of a function `(i: u32) -> vec4`, where `i` counts elements in row-major order. Past the
  /// end it gives anything, NaN too.
  std::string Reader(const Tensor& tensor, Lanes lanes);
  /// Here `i` is an index into the result that the tensor is broadcast to. If that is the shape of some `operands`
  /// together, an open size that only this one has is known not to be repeated.
  std::string BroadcastReader(const Tensor& tensor, const Sizes& result, Lanes lanes,
                              std::span<const Tensor* const> operands = {});
  /// Here `i` follows the strides of the tensor's laid-out shape, which for a cache has spare room.
  std::string LaidOutReader(const Tensor& tensor, Lanes lanes);

  /// Names the reader of a tensor that this kernel works out itself.
  void Provide(const Tensor& tensor, Lanes lanes, std::string name) {
    defined_.push_back({&tensor, lanes, std::move(name)});
  }

  /// The bits of a tensor that lies in a buffer: `(i: u32) -> u32` for word `i`, or `-> vec4u` for four from `4 * i`
  /// on.
  std::string WordReader(const Tensor& tensor, Lanes lanes);
  /// The same for words that are worked out at binding, one at a time.
  std::string TableReader(std::span<const uint32_t> words);
  /// `(index: i32, size: u32) -> u32`: a negative index may count from the end, and one out of range fails the run.
  std::string IndexResolver(const Operation& operation, bool countsFromEnd = true);

  /// `(i: u32, v: vec4)`, for an output or a scratch tensor, with `i` as for LaidOutReader. It must be inside the
  /// tensor, though the last of four lanes needn't. A kernel may also read a scratch tensor that it writes.
  std::string Writer(const Tensor& tensor, Lanes lanes);

  /// Adds the entry point, with these statements. They see `group`, `thread` and `item`, which numbers all threads.
  void Main(const char* body, Terms terms);

  /// For the planner, once Main has been called.
  const std::vector<uint32_t>& GetTables() const { return tables_; }
  /// In the order of their bindings, with how many pieces of each are bound. The tables' buffer is null.
  std::vector<std::pair<const Buffer*, int64_t>> ListBuffers() const;

 private:
  struct Defined {
    const Tensor* tensor;
    Lanes lanes;
    std::string name;
  };

  wgsl::Storage& StorageOf(const Buffer* buffer, int64_t bytes);
  /// Nothing, if it can't do four lanes.
  std::string Define(const Tensor& tensor, Lanes lanes);
  std::string DefineChain(const fusion::Chain& chain, Lanes lanes);

  const Scope* scope_;
  const Grid* grid_;
  std::deque<std::pair<const Buffer*, wgsl::Storage>> storage_;
  std::vector<Defined> defined_;
  std::vector<uint32_t> tables_;
  bool checksIndices_ = false;
};

}  // namespace weft::gpu
