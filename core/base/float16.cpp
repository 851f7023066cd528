#include "base/float16.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft {
namespace {

using Halves [[gnu::aligned(2), gnu::may_alias]] = uint16_t __attribute__((vector_size(8)));
using Words = int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using LooseFloats [[gnu::aligned(4), gnu::may_alias]] = Floats;

// Subnormals go through an integer conversion, since multiplying a subnormal float is slow on some processors.
[[gnu::always_inline]] inline Floats Widen(Halves halves) {
  const Words bits = __builtin_convertvector(halves, Words);
  const Words magnitude = bits & 0x7fff;
  const Words exponentShift = (127 - 15) << 23 | Words{};
  const Words normal = (magnitude << 13) + exponentShift + ((magnitude >= 0x7c00) & exponentShift);
  const auto subnormal = std::bit_cast<Words>(__builtin_convertvector(magnitude, Floats) * 0x1p-24F);
  const Words isSubnormal = magnitude < 0x0400;
  return std::bit_cast<Floats>((subnormal & isSubnormal) | (normal & ~isSubnormal) | ((bits & 0x8000) << 16));
}

}  // namespace

float Float16ToFloat(uint16_t bits) { return Widen(Halves{bits})[0]; }

uint16_t DoubleToFloat16(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return static_cast<uint16_t>(sign | 0x7e00);
  if (magnitude >= 65520) return static_cast<uint16_t>(sign | 0x7c00);
  const int exponent = magnitude == 0 ? -14 : std::max(std::ilogb(magnitude), -14);
  // The leading 1, and any carry from rounding, add themselves to the exponent.
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

bool AreFinite(std::span<const uint16_t> halves) {
  // Whole models' weights pass through here. Adding 1 to an exponent of all ones carries into the sign.
  using Many [[gnu::aligned(2), gnu::may_alias]] = uint16_t __attribute__((vector_size(64)));
  constexpr size_t kCount = sizeof(Many) / sizeof(uint16_t);
  Many carries{};
  size_t i = 0;
  for (; i + kCount <= halves.size(); i += kCount)
    carries |= (*reinterpret_cast<const Many*>(&halves[i]) & 0x7c00) + 0x0400;
  int all = 0;
  for (; i < halves.size(); ++i) all |= (halves[i] & 0x7c00) + 0x0400;
  for (i = 0; i < kCount; ++i) all |= carries[i];
  return all < 0x8000;
}

void WidenFloat16(std::span<const uint16_t> source, float* destination) {
  size_t i = 0;
  for (; i + 4 <= source.size(); i += 4) {
    *reinterpret_cast<LooseFloats*>(destination + i) = Widen(*reinterpret_cast<const Halves*>(&source[i]));
  }
  for (; i < source.size(); ++i) destination[i] = Float16ToFloat(source[i]);
}

}  // namespace weft
