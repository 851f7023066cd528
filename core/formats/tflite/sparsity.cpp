#include "formats/tflite/sparsity.h"

#include <algorithm>

#include "base/shape.h"

namespace weft::tflite {
namespace {

template <class T>
Ints Widen(const T* list) {
  return list != nullptr && list->values() != nullptr ? Ints(list->values()->begin(), list->values()->end()) : Ints();
}

Ints ToIndices(IndexList kind, const void* list) {
  if (kind == IndexList::Int32List) return Widen(static_cast<const Int32List*>(list));
  if (kind == IndexList::Uint16List) return Widen(static_cast<const Uint16List*>(list));
  return kind == IndexList::Uint8List ? Widen(static_cast<const Uint8List*>(list)) : Ints();
}

/// The axes that are traversed: the tensor's own, in whole blocks, then those within a block.
LoopNest BlockedAxes(const Sparsity& sparsity, const Shape& shape, const Ints& levelOfAxis) {
  Shape sizes = shape;
  Ints strides = StridesOf(shape);
  const std::vector<size_t> blocked = ResolveAxes(ToInts(sparsity.block_map()), shape.size());
  Require(levelOfAxis.size() == shape.size() + blocked.size(), "its order must list each axis and each block once");
  for (const size_t axis : blocked) {
    const int64_t block = sparsity.levels()->Get(static_cast<uint32_t>(levelOfAxis[sizes.size()]))->size();
    Require(block > 0 && sizes[axis] % block == 0, "blocks of ", block, " don't fit axis ", axis, " of ", shape);
    sizes.push_back(block);
    strides.push_back(int64_t{strides[axis]});
    sizes[axis] /= block;
    strides[axis] *= block;
  }
  return {.sizes = sizes, .strides = {strides}};
}

/// Where each stored element belongs. Each level adds one axis to the positions found so far.
Ints FindPositions(const Sparsity& sparsity, const Shape& shape, common::Expansion& expansion) {
  const Ints order = ToInts(sparsity.order());
  Require(sparsity.levels() != nullptr && sparsity.levels()->size() == order.size(), "each axis must be described");
  const LoopNest axes = BlockedAxes(sparsity, shape, InvertPermutation(order));
  Ints positions(Volume(shape) > 0 ? 1 : 0);
  for (uint32_t i = 0; i < order.size(); ++i) {
    const SparseLevel& level = *sparsity.levels()->Get(i);
    const int64_t size = axes.sizes[static_cast<size_t>(order[i])];
    const int64_t stride = axes.strides[0][static_cast<size_t>(order[i])];
    const Ints segments = ToIndices(level.segments_type(), level.segments());
    const Ints indices = ToIndices(level.indices_type(), level.indices());
    Require(!level.is_sparse() || (segments.size() > positions.size() && std::ranges::is_sorted(segments) &&
                                   segments.front() >= 0 && segments.back() <= std::ssize(indices)),
            "its segments don't fit its ", indices.size(), " indices");
    expansion.ChargeBytes(segments.size() + indices.size());
    // Each position leads to a stored element or to a segment.
    Require(level.is_sparse() || std::ssize(positions) * size <= expansion.FileBytes(),
            "it names more elements than the file holds");
    Ints next;
    for (size_t outer = 0; outer < positions.size(); ++outer) {
      const int64_t first = level.is_sparse() ? segments[outer] : 0;
      const int64_t count = level.is_sparse() ? segments[outer + 1] - first : size;
      Require(count <= size, "it has ", count, " indices for an axis of size ", size);
      for (int64_t j = 0; j < count; ++j) {
        const int64_t index = level.is_sparse() ? indices[static_cast<size_t>(first + j)] : j;
        Require(index >= 0 && index < size, "the index ", index, " is out of bounds for an axis of size ", size);
        next.push_back(positions[outer] + (index * stride));
      }
    }
    positions = std::move(next);
  }
  return positions;
}

}  // namespace

Tensor Densify(const TensorEntry& tensor, const TensorInfo& info, std::span<const std::byte> stored,
               common::Expansion& expansion) {
  try {
    Tensor dense = expansion.ZerosForSparse(info, stored.size());
    const size_t size = SizeOf(info.type);
    const Ints positions = FindPositions(*tensor.sparsity(), info.shape, expansion);
    Require(stored.size() == positions.size() * size, "it names ", positions.size(), " elements, but holds ",
            stored.size(), " bytes");
    for (size_t i = 0; i < positions.size(); ++i) {
      CopyBytes(dense.Data() + (static_cast<size_t>(positions[i]) * size), stored.data() + (i * size), size);
    }
    return dense;
  } catch (const Error& error) {
    Fail(error.Code(), "the sparse tensor '", NameOf(tensor), "': ", error.what());
  }
}

}  // namespace weft::tflite
