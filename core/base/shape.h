// Arithmetic on shapes. Unless a function says otherwise, a shape may hold open dimensions.
#pragma once

#include <span>

#include "weft/tensor.h"

namespace weft {

constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a / b) + (a % b > 0 ? 1 : 0); }
constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return DivideRoundingUp(a, multiple) * multiple; }

/// The product of the sizes, or kOpen if that depends on an open one.
int64_t Volume(std::span<const int64_t> sizes);
/// The same over the axes from `first` up to but not including `last`.
int64_t Volume(const Shape& shape, size_t first, size_t last = SIZE_MAX);

bool MayBeEqual(int64_t a, int64_t b);
bool MayBeEqual(const TensorInfo& a, const TensorInfo& b);
/// What is known of a size that two dimensions share. They must be able to be equal.
int64_t MergeSizes(int64_t a, int64_t b);

/// Turns a negative axis into its position, and throws if it is out of range.
size_t ResolveAxis(int64_t axis, size_t rank);
/// The same for a list, which may not repeat an axis.
std::vector<size_t> ResolveAxes(const Ints& axes, size_t rank);
/// 0, 1, ..., rank - 1.
Ints AllAxes(size_t rank);

/// NumPy's rule. Throws if the shapes clash.
Shape BroadcastShapes(const Shape& a, const Shape& b);

/// In elements, for a fixed shape.
Ints StridesOf(const Shape& shape);
/// Strides that read a tensor of this shape as if it were broadcast to `rank` axes.
Ints BroadcastStrides(const Shape& shape, size_t rank);

/// Item i of the result is items[permutation[i]].
Ints Permuted(const Ints& items, const Ints& permutation);
/// Throws unless the list is a permutation.
Ints InvertPermutation(const Ints& permutation);

int64_t Dot(const Ints& index, const Ints& strides);

/// Visits each index of a fixed shape in row-major order: `for (Indexer at(shape); at; ++at) use(*at);`
class Indexer {
 public:
  explicit Indexer(Shape shape);

  explicit operator bool() const { return !isDone_; }
  const Ints& operator*() const { return index_; }
  int64_t operator[](size_t axis) const { return index_[axis]; }
  Indexer& operator++();

 private:
  Shape shape_;
  Ints index_;
  bool isDone_;
};

/// Nested loops that walk several tensors together.
struct LoopNest {
  Shape sizes;
  /// For each tensor, its stride in each loop.
  std::vector<Ints> strides;

  /// Drops loops of one step and joins neighbours that every tensor walks as one. At least one loop is left.
  void Simplify();
};

}  // namespace weft
