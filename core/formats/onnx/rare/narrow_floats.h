// Floats that no tensor can hold: bfloat16, and those of 8 bits or fewer. Each is exactly a float32, and is held as
// one.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

enum class PowerRounding : uint8_t { Up, Down, Nearest };

struct NarrowFloat {
  /// Which codes are not finite numbers.
  enum class Specials : uint8_t { AsInIeee, NaNIsAllOnes, NaNIsMinusZero, None };

  /// From ONNX's number for a type. Null if it is not one of these.
  static const NarrowFloat* Of(int64_t type);

  /// What holds one's bits.
  DataType CodeType() const { return bits > 8 ? DataType::Uint16 : DataType::Uint8; }
  /// NaN for a code with too many bits.
  double ValueOf(int64_t code) const;
  /// What Round and Encode make of one number, for weights. Not for float8e8m0.
  uint16_t CodeOf(float x, bool saturates) const;

  /// From codes to float32, and back. A NaN loses its sign and its payload.
  Value Decode(const Composer& c, Value codes) const;
  Value Encode(const Composer& c, Value x) const;
  /// Numbers of any type as Cast rounds them, in float32. Only 8-bit floats may choose whether to saturate, and only
  /// float8e8m0 how to round.
  Value Round(const Composer& c, Value x, bool saturates, PowerRounding rounding = PowerRounding::Up) const;

  int64_t type;
  int bits;
  /// With none, it has only powers of 2: no sign, and no zero.
  int fractionBits;
  int bias;
  Specials specials;
};

}  // namespace weft::onnx
