#include "base/shape.h"

#include <algorithm>
#include <numeric>

#include "base/check.h"

namespace weft {

int64_t Volume(std::span<const int64_t> sizes) {
  if (std::ranges::find(sizes, 0) != sizes.end()) return 0;
  int64_t volume = 1;
  for (const int64_t size : sizes) {
    if (size == kOpen) return kOpen;
    // WebAssembly checks a product by a slow call, which small factors can do without.
    volume = (volume | size) >> 31 == 0 ? volume * size : CheckedMultiply(volume, size);
  }
  return volume;
}

int64_t Volume(const Shape& shape, size_t first, size_t last) {
  return Volume(std::span(shape).subspan(first, std::min(last, shape.size()) - first));
}

bool MayBeEqual(int64_t a, int64_t b) { return a == b || a == kOpen || b == kOpen; }

bool MayBeEqual(const TensorInfo& a, const TensorInfo& b) {
  if (a.type != b.type) return false;
  return !a.hasRank || !b.hasRank ||
         std::ranges::equal(a.shape, b.shape, [](int64_t x, int64_t y) { return MayBeEqual(x, y); });
}

int64_t MergeSizes(int64_t a, int64_t b) { return a == kOpen ? b : a; }

size_t ResolveAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  Require(axis >= -count && axis < count, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> ResolveAxes(const Ints& axes, size_t rank) {
  std::vector<size_t> resolved;
  for (const int64_t axis : axes) {
    const size_t position = ResolveAxis(axis, rank);
    Require(std::ranges::find(resolved, position) == resolved.end(), "the axes ", axes, " name one axis twice");
    resolved.push_back(position);
  }
  return resolved;
}

Ints AllAxes(size_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    if (shorter[i] == 1) continue;
    Require(size == 1 || MayBeEqual(size, shorter[i]), "the shapes ", a, " and ", b, " don't broadcast");
    size = size == 1 ? shorter[i] : MergeSizes(size, shorter[i]);
  }
  return result;
}

Ints StridesOf(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = CheckedMultiply(strides[axis], shape[axis]);
  return strides;
}

Ints BroadcastStrides(const Shape& shape, size_t rank) {
  Ints strides(rank, 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size != 1) strides[rank - back] = stride;
    stride = CheckedMultiply(stride, size);
  }
  return strides;
}

Ints Permuted(const Ints& items, const Ints& permutation) {
  Ints result(permutation.size());
  for (size_t i = 0; i < result.size(); ++i) result[i] = items[static_cast<size_t>(permutation[i])];
  return result;
}

Ints InvertPermutation(const Ints& permutation) {
  Ints inverse(permutation.size(), -1);
  for (size_t i = 0; i < permutation.size(); ++i) {
    const int64_t axis = permutation[i];
    Require(axis >= 0 && axis < std::ssize(permutation) && inverse[static_cast<size_t>(axis)] == -1, permutation,
            " is not a permutation");
    inverse[static_cast<size_t>(axis)] = static_cast<int64_t>(i);
  }
  return inverse;
}

int64_t Dot(const Ints& index, const Ints& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

Indexer::Indexer(Shape shape) : shape_(std::move(shape)), index_(shape_.size()), isDone_(Volume(shape_) == 0) {}

Indexer& Indexer::operator++() {
  for (size_t axis = shape_.size(); axis-- > 0;) {
    if (++index_[axis] < shape_[axis]) return *this;
    index_[axis] = 0;
  }
  isDone_ = true;
  return *this;
}

void LoopNest::Simplify() {
  size_t kept = 0;
  for (size_t loop = 0; loop < sizes.size(); ++loop) {
    if (sizes[loop] == 1) continue;
    const bool continuesLast = kept > 0 && std::ranges::all_of(strides, [&](const Ints& stride) {
                                 return stride[kept - 1] == stride[loop] * sizes[loop];
                               });
    if (continuesLast) {
      sizes[kept - 1] *= sizes[loop];
    } else {
      sizes[kept++] = sizes[loop];
    }
    for (Ints& stride : strides) stride[kept - 1] = stride[loop];
  }
  sizes.resize(kept);
  for (Ints& stride : strides) stride.resize(kept);
  if (kept > 0) return;
  sizes = {1};
  for (Ints& stride : strides) stride = {1};
}

}  // namespace weft
