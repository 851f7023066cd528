// Programs compute in floats, which hold integers of up to 16 bits exactly. These convert on the way in and out.
#pragma once

#include "codegen/wasm/function.h"
#include "weft/tensor.h"

namespace weft::codegen {

/// Lanes that hold float32 or int32.
Vec AsFloats(const Vec& lanes, DataType type);
Vec LoadAs(const Int& address, int width, DataType type);
/// One element, in every lane.
Vec LoadOneAs(const Int& address, DataType type);

/// These two round halves to even, and need values under 2^22 in size.
Vec RoundSmall(Function& f, const Vec& x);
Vec ToIntegers(Function& f, const Vec& x);

/// As Function::Store. For an integer type, the values must be in its range, and are rounded.
void StoreAs(Function& f, const Int& address, const Vec& values, const Int& lanes, DataType type);

}  // namespace weft::codegen
