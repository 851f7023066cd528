#include "dice.h"

#include "base/numbers.h"
#include "base/shape.h"

namespace weft::testing {

int64_t Dice::Between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random_() % static_cast<uint64_t>(most - least + 1));
}

int64_t Dice::Among(const Ints& choices) { return choices[static_cast<size_t>(Between(0, std::ssize(choices) - 1))]; }

Ints Dice::List(size_t count, int64_t least, int64_t most) {
  Ints list(count);
  for (int64_t& item : list) item = Between(least, most);
  return list;
}

Shape Dice::Shrunk(Shape shape) {
  for (int64_t& size : shape) size = OneIn(2) ? 1 : size;
  shape.erase(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(Between(0, std::ssize(shape))));
  return shape;
}

Tensor Dice::RandomTensor(const Shape& shape, double spread, DataType type) {
  Reals values(static_cast<size_t>(Volume(shape)));
  for (double& value : values) value = spread * Real();
  return MakeTensor({.shape = shape, .type = type}, values);
}

Tensor Integers(Dice& dice, const Shape& shape, DataType type, int64_t least, int64_t most) {
  Ints values = dice.List(static_cast<size_t>(Volume(shape)), least, most);
  const int64_t rarity = dice.Among({1, 3, 100});
  for (int64_t& value : values) value = dice.OneIn(rarity) ? dice.Among({least, most, most, most}) : value;
  return MakeTensor({.shape = shape, .type = type}, values);
}

}  // namespace weft::testing
