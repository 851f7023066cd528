#include <algorithm>
#include <cstring>

#include "base/shape.h"
#include "weft/tensor.h"

namespace weft {
namespace {

/// The tensor as an array of bytes of the given rank.
Shape ByteShape(const TensorInfo& info, size_t rank) {
  Shape shape = info.shape;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  shape.back() *= static_cast<int64_t>(SizeOf(info.type));
  return shape;
}

}  // namespace

void CopyBytes(void* destination, const void* source, size_t bytes) {
  // Some layers copy single elements, and a copy of a fixed size is one instruction.
  if (bytes == sizeof(float)) {
    std::memcpy(destination, source, sizeof(float));
  } else if (bytes > 0) {
    std::memcpy(destination, source, bytes);
  }
}

void CopyTensorContents(const Tensor& source, const Tensor& destination, const CopyFunction& copy) {
  const std::byte* from = source.Bytes().data();
  std::byte* to = destination.Bytes().data();
  const size_t rank = std::max({source.info.shape.size(), destination.info.shape.size(), size_t{1}});
  const Shape sourceShape = ByteShape(source.info, rank);
  const Shape destinationShape = ByteShape(destination.info, rank);

  LoopNest loops{.sizes = Shape(rank), .strides = {StridesOf(sourceShape), StridesOf(destinationShape)}};
  for (size_t axis = 0; axis < rank; ++axis) loops.sizes[axis] = std::min(sourceShape[axis], destinationShape[axis]);
  if (Volume(loops.sizes) == 0) return;
  loops.Simplify();

  size_t rowBytes = 1;
  if (loops.strides[0].back() == 1 && loops.strides[1].back() == 1) {
    rowBytes = static_cast<size_t>(loops.sizes.back());
    loops.sizes.pop_back();
  }
  for (Indexer row(loops.sizes); row; ++row) {
    copy(to + Dot(*row, loops.strides[1]), from + Dot(*row, loops.strides[0]), rowBytes);
  }
}

}  // namespace weft
