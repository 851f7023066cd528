#pragma once

#include <random>

#include "weft/weft.h"

namespace weft::testing {

/// Random choices that are the same for a seed on every host.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int64_t Between(int64_t least, int64_t most);
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  int64_t Among(const Ints& choices);
  template <class Enum>
  Enum Any() {
    return static_cast<Enum>(Between(0, std::ssize(EnumerationOf(Enum{}).Names()) - 1));
  }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }
  /// From -1 to 1.
  double Real() { return (static_cast<double>(random_()) / 0x1p31) - 1; }
  Ints List(size_t count, int64_t least, int64_t most);
  /// The shape with some of its sizes turned to 1, and some of the leading ones dropped.
  Shape Shrunk(Shape shape);

  Tensor RandomTensor(const Shape& shape, double spread = 1, DataType type = DataType::Float32);

 private:
  std::mt19937 random_;
};

/// Often at the ends of the range, where a saturating dot product goes wrong.
Tensor Integers(Dice& dice, const Shape& shape, DataType type, int64_t least, int64_t most);

}  // namespace weft::testing
