#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

/// Vectors of two doubles. As with Vec, building one emits nothing.
struct Doubles {
  Vec bits;
};

Doubles operator+(const Doubles& a, const Doubles& b);
Doubles operator-(const Doubles& a, const Doubles& b);
Doubles operator*(const Doubles& a, const Doubles& b);
Doubles operator/(const Doubles& a, const Doubles& b);
Doubles AtLeast(const Doubles& x, const Doubles& bound);
Doubles AtMost(const Doubles& x, const Doubles& bound);
Doubles Floor(const Doubles& x);
/// Halves go to the even neighbour.
Doubles Nearest(const Doubles& x);

Doubles MulAdd(const Function& f, const Doubles& a, const Doubles& b, const Doubles& addend);
Doubles Let(Function& f, const Doubles& value);
Doubles Constant(Function& f, double value);

/// The first two floats of each vector, and back again, followed by two zeros.
Doubles WidenLow(const Vec& x);
Vec NarrowLow(const Doubles& x);

}  // namespace weft::codegen
