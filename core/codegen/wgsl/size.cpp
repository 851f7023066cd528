#include "codegen/wgsl/size.h"

#include <algorithm>
#include <numeric>

namespace weft::wgsl {

Size Size::Open(int64_t value, int64_t factor) {
  Size size(value);
  size.factor_ = factor;
  size.isFixed_ = false;
  return size;
}

Size operator+(Size a, Size b) {
  const int64_t sum = a.value_ + b.value_;
  return a.isFixed_ && b.isFixed_ ? Size(sum) : Size::Open(sum, std::gcd(a.factor_, b.factor_));
}

Size operator*(Size a, Size b) {
  const int64_t product = a.value_ * b.value_;
  const bool isFixed = (a.isFixed_ && b.isFixed_) || a.Is(0) || b.Is(0);
  return isFixed ? Size(product) : Size::Open(product, a.factor_ * b.factor_);
}

Size operator/(Size a, Size b) {
  if (b.value_ == 0) return Size::FixedIf(b.isFixed_, 0);
  const int64_t quotient = a.value_ / b.value_;
  if (a.isFixed_ && b.isFixed_) return quotient;
  return Size::Open(quotient, b.isFixed_ && a.IsMultipleOf(b.value_) ? a.factor_ / b.value_ : 1);
}

Size Volume(const Sizes& sizes, size_t first, size_t last) {
  Size volume = 1;
  for (size_t axis = first; axis < std::min(last, sizes.size()); ++axis) volume = volume * sizes[axis];
  return volume;
}

Sizes StridesOf(const Sizes& sizes) {
  Sizes strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

}  // namespace weft::wgsl
