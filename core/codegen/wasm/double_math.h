#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

// Functions of floats that are worked out in doubles, since in floats they would lose most of their digits for large
// arguments, and miss whole results such as 10^3. An argument may be read several times, so it should be a variable.

Vec Sine(Function& f, const Vec& x);
Vec Cosine(Function& f, const Vec& x);
Vec Tangent(Function& f, const Vec& x);
/// As C's pow and fmod.
Vec Power(Function& f, const Vec& base, const Vec& exponent);
Vec Remainder(Function& f, const Vec& dividend, const Vec& divisor);

}  // namespace weft::codegen
