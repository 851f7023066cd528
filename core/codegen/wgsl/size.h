// Numbers that a shader needs. One that the model fixes is written into the text, and one that may change with the
// inputs is read from a uniform buffer, so that a new length compiles nothing.
#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

namespace weft::wgsl {

class Size {
 public:
  template <std::integral T>
  Size(T fixed) : value_(static_cast<int64_t>(fixed)), factor_(value_) {}  // NOLINT(google-explicit-constructor)
  /// Whatever the inputs are, it will be a multiple of `factor`.
  static Size Open(int64_t value, int64_t factor = 1);
  static Size FixedIf(bool isFixed, int64_t value) { return isFixed ? Size(value) : Open(value); }

  /// For the present inputs. A shader's text must not depend on it, unless it is fixed.
  int64_t Now() const { return value_; }
  bool IsFixed() const { return isFixed_; }
  /// These hold for any inputs.
  bool Is(int64_t number) const { return isFixed_ && value_ == number; }
  int64_t Factor() const { return factor_; }
  bool IsMultipleOf(int64_t number) const { return factor_ % number == 0; }

  /// It becomes 0 where the condition, which may change with the inputs, holds.
  Size ZeroIf(bool condition) const { return Open(condition ? 0 : value_, factor_); }

  friend Size operator+(Size a, Size b);
  friend Size operator*(Size a, Size b);
  friend Size operator-(Size a, Size b) { return a + (b * -1); }
  /// Rounds down, and gives 0 for a divisor of 0.
  friend Size operator/(Size a, Size b);

 private:
  int64_t value_;
  int64_t factor_;
  bool isFixed_ = true;
};

using Sizes = std::vector<Size>;

inline Size DivideRoundingUp(Size a, Size b) { return (a + b - 1) / b; }
/// The product over the axes from `first` up to but not including `last`.
Size Volume(const Sizes& sizes, size_t first = 0, size_t last = SIZE_MAX);
Sizes StridesOf(const Sizes& sizes);

}  // namespace weft::wgsl
