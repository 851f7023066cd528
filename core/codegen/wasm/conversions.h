// Programs compute in floats, which hold float16 and integers of up to 16 bits exactly. These convert on the way in and
// out.
#pragma once

#include "codegen/wasm/function.h"
#include "weft/tensor.h"

namespace weft::codegen {

/// The mask of a float32's exponent.
inline constexpr uint32_t kExponentBits = 0x7f800000;

/// Lanes that hold float32 or int32.
Vec AsFloats(const Vec& lanes, DataType type);
Vec LoadAs(Function& f, const Int& address, int width, DataType type);
/// One element, in every lane.
Vec LoadOneAs(Function& f, const Int& address, DataType type);

/// With its exponent in the low bits of a float's, a finite float16 is this many times too small, even if it is
/// subnormal.
inline constexpr float kSpreadHalfFactor = 0x1p112F;

/// Puts the bits of float16 there.
class HalfSpreader {
 public:
  explicit HalfSpreader(Function& f);

  /// Takes the float16 in the lower (0) or the upper (1) half of each 32-bit lane.
  Vec Spread(const Vec& lanes, int half) const;

 private:
  Vec mask_;
  Vec lowerShift_;
};

/// To the nearest float16, and halfway to the even one.
Vec RoundToHalves(Function& f, const Vec& x);

/// Joins neighbouring vectors into one of half as wide lanes.
Vec NarrowPairs(Function& f, const Vec& wide, SimdOp op);

/// These two round halves to even, and need values under 2^22 in size.
Vec RoundSmall(Function& f, const Vec& x);
Vec ToIntegers(Function& f, const Vec& x);

/// As Function::Store. For an integer type, the values must be in its range, and are rounded.
void StoreAs(Function& f, const Int& address, const Vec& values, const Int& lanes, DataType type);

}  // namespace weft::codegen
