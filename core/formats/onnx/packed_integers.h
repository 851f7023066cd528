// Integers of 4 or 2 bits, several to a byte with the low bits first. No tensor has such a type, so the reader gives
// lowerings layers that unpack them to 8 bits. Those that can work on the bytes ask for these instead, and the
// optimizer drops the unpacking if nothing else reads it.
#pragma once

#include "formats/common/composer.h"

namespace weft::onnx {

struct Packing {
  int64_t bits;
  bool isSigned;

  int64_t PerByte() const { return 8 / bits; }
  int64_t Lowest() const { return isSigned ? -(1 << (bits - 1)) : 0; }
  int64_t Highest() const { return Lowest() + (1 << bits) - 1; }
  DataType UnpackedType() const { return isSigned ? DataType::Int8 : DataType::Uint8; }
};

/// From ONNX's number for a type, if it is one of these.
std::optional<Packing> PackingOf(int64_t type);

/// What a tensor was unpacked from, and perhaps dequantized with.
struct PackedSource {
  Packing packing;
  /// A constant list.
  Value bytes;
  /// Null for the integers themselves. The rest is as for DequantizeLinear.
  Value scale = nullptr;
  Value zeroPoint = nullptr;
  int64_t axis = 0;
  int64_t blockSize = 0;
  /// Only for blocks along the last axis: what is added after the scale, and what BlockMatMul's `levels` say.
  Value offset = nullptr;
  Reals levels;
};

/// Makes each byte of the last axis into the integers that it holds, less `offset`.
Value Unpack(const common::Composer& composer, Value bytes, Packing packing, DataType type, int64_t offset = 0);
/// The tensor of this shape that a list of bytes holds, in 8 bits.
Value UnpackAll(const common::Composer& composer, Value bytes, Packing packing, const Shape& shape);

}  // namespace weft::onnx
