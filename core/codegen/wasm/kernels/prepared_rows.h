// Prepares the rows that narrow weights are multiplied by.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

/// Writes floats as whole numbers in digits of 8 or 16 bits, for integer dot products. Each group of 16 or 32 floats
/// counts in a unit of its own, which follows its largest.
struct DigitsSpec {
  int32_t groupSize;
  int32_t weightBits;
  int32_t digitBits;
  int32_t count;
  /// What `sums` are multiplied by.
  int32_t sumFactor;

  /// Digits of 8 or 16 bits in all round the floats to that size. More hold 23 bits.
  bool Rounds() const { return digitBits * count <= 16; }
  /// A step of weights is cut into this many planes, each with one weight in every digit's place.
  int Planes() const { return digitBits / weightBits; }
  int BytesPerDigit() const { return groupSize * digitBits / 8; }
};

struct DigitGroup {
  /// The sum of the group's lowest digits, then of the next, and so on.
  std::array<int32_t, 3> sums;
  float unit;
  /// Set if the digits can't stand for the floats, because one is huge or not finite, or would keep under 10 bits.
  int32_t isUneven;
  std::array<int32_t, 3> unused;
  /// [place][step][plane], with the word that multiplies that plane.
  std::array<int32_t, 32> digits;
};

struct PreparingArguments {
  Address floats;
  Address prepared;
  int32_t count;
};

void Emit(Function& f, const DigitsSpec& spec, const Program& program);

/// Multiplies a row by kSpreadHalfFactor, which saves doing so to each float16 weight, or by as much of that as leaves
/// it finite.
struct ScalingSpec {
  int32_t depth;

  /// A row starts with a vector of the factor that is left. With a depth that allows it, a copy follows in which each
  /// eight floats come as the even ones and then the odd ones.
  int RowBytes() const { return (kLanes + (2 * depth)) * kFloatBytes; }
  static constexpr int kFloatsOffset = kVectorBytes;
  int PartedOffset() const { return kFloatsOffset + (depth * kFloatBytes); }
};

/// The count is that of rows.
void Emit(Function& f, const ScalingSpec& spec, const Program& program);

}  // namespace weft::codegen
