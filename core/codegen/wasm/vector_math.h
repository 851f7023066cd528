// Functions of floats, within a few units in the last place. Each passes on a NaN.
// An argument may be read several times, so it should be a variable.
#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

Vec Maximum(const Vec& a, const Vec& b);
Vec Minimum(const Vec& a, const Vec& b);
Vec Clamp(Function& f, const Vec& x, float low, float high);
/// The sign bit alone.
Vec SignOf(Function& f, const Vec& x);

/// A positive, finite number as 2^exponent times a mantissa that is within a factor of root 2 of 1.
struct Decomposition {
  Vec exponent;
  Vec mantissa;
};
Decomposition Decompose(Function& f, const Vec& x);

/// x, or slope * x where x is negative.
Vec Prelu(Function& f, const Vec& x, const Vec& slope);

/// Joins all lanes of all vectors, and gives the result in every lane.
Vec JoinLanes(Function& f, const Vec& values, SimdOp op);

/// The first `count` columns of a square of up to 4 rows, each at the start of its vector.
std::vector<Vec> Transposed(Function& f, const std::vector<Vec>& rows, int count, int elementBytes = kFloatBytes);

/// Results below 3e-38 come out as 0.
Vec Exp(Function& f, const Vec& x);
/// The same, a little faster, for inputs up to 88.
Vec ExpOfBounded(Function& f, const Vec& input);
/// exp(x) - 1, for x up to 0.
Vec ExpMinusOne(Function& f, const Vec& x);
Vec Log(Function& f, const Vec& x);
/// log(1 + x), with what the sum rounds away added back.
Vec LogOnePlus(Function& f, const Vec& input);
Vec Sigmoid(Function& f, const Vec& x);
Vec Softplus(Function& f, const Vec& x);
Vec Tanh(Function& f, const Vec& x);
Vec Erf(Function& f, const Vec& x);
Vec Sinh(Function& f, const Vec& x);
Vec Cosh(Function& f, const Vec& x);
Vec Asinh(Function& f, const Vec& x);
Vec Acosh(Function& f, const Vec& x);
Vec Atanh(Function& f, const Vec& x);
Vec Asin(Function& f, const Vec& x);
Vec Acos(Function& f, const Vec& x);
Vec Atan(Function& f, const Vec& x);
Vec Atan2(Function& f, const Vec& y, const Vec& x);

}  // namespace weft::codegen
