// Rounding is spelled in arithmetic that is exact on every backend, and fuses into one chain.
#include "formats/onnx/rare/narrow_floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace weft::onnx {
namespace {

using enum ComparisonOperation;
using enum DataType;
using enum NarrowFloat::Specials;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

constexpr NarrowFloat kFormats[] = {
    {16, 16, 7, 127, AsInIeee},      // bfloat16
    {17, 8, 3, 7, NaNIsAllOnes},     // float8e4m3fn
    {18, 8, 3, 8, NaNIsMinusZero},   // float8e4m3fnuz
    {19, 8, 2, 15, AsInIeee},        // float8e5m2
    {20, 8, 2, 16, NaNIsMinusZero},  // float8e5m2fnuz
    {23, 4, 1, 1, None},             // float4e2m1
    {24, 8, 0, 127, NaNIsAllOnes},   // float8e8m0
    {27, 6, 3, 1, None},             // float6e2m3
    {28, 6, 2, 3, None},             // float6e3m2
};

bool IsPowersOnly(const NarrowFloat& format) { return format.fractionBits == 0; }

/// The number of codes for a sign, which is also the sign's bit.
int CountSizes(const NarrowFloat& format) { return 1 << (IsPowersOnly(format) ? format.bits : format.bits - 1); }

int CodeOfLargest(const NarrowFloat& format) {
  const int reserved = format.specials == AsInIeee ? 1 << format.fractionBits : format.specials == NaNIsAllOnes ? 1 : 0;
  return CountSizes(format) - 1 - reserved;
}

int CodeOfNaN(const NarrowFloat& format) {
  return CodeOfLargest(format) + 1 + (format.specials == AsInIeee ? 1 << (format.fractionBits - 1) : 0);
}

bool Saturates(const NarrowFloat& format, bool isAsked) { return format.bits < 8 || (format.bits == 8 && isAsked); }

/// The power of 2 at or below each size, kept to the format's exponents, and how far its exponent is above the least.
struct Binade {
  Binade(const Composer& c, const NarrowFloat& format, Value size) {
    const int least = 1 - format.bias;
    power = c.Scalar(std::ldexp(1, least), TypeOf(size));
    height = c.Scalar(0, TypeOf(size));
    // A binary search.
    for (int span = std::ilogb(format.ValueOf(CodeOfLargest(format))) - least; span > 0; span /= 2) {
      const int step = (span + 1) / 2;
      Value higher = c.Times(power, std::ldexp(1, step));
      Value reaches = c.Compare(GreaterOrEqual, size, higher);
      power = c.Select(reaches, higher, power);
      height = c.Select(reaches, c.Plus(height, step), height);
    }
    if (!IsPowersOnly(format)) return;
    // Its least power is a subnormal float32, which a GPU would spoil the search with by taking it for 0.
    Value isLeast = c.Compare(Less, size, std::ldexp(1, least));
    power = c.Select(isLeast, format.ValueOf(0), power);
    height = c.Select(isLeast, 0, c.Plus(height, 1));
  }

  Value power;
  Value height;
};

/// How many of the steps between the binade's numbers make each number, to the nearest.
Value CountSteps(const Composer& c, const NarrowFloat& format, Value x, const Binade& binade) {
  return c.Unary(UnaryOperation::Round, c.Times(c.Over(x, binade.power), 1 << format.fractionBits));
}

Value RoundToPower(const Composer& c, const NarrowFloat& format, Value size, bool saturates, PowerRounding rounding) {
  const double least = format.ValueOf(0);
  const double largest = format.ValueOf(CodeOfLargest(format));
  Value bounded = c.Clamp(size, least, largest);
  Value power = Binade(c, format, bounded).power;
  if (rounding != PowerRounding::Down) {
    Value rises = rounding == PowerRounding::Up ? c.Compare(Greater, bounded, power)
                                                : c.Compare(GreaterOrEqual, c.Over(bounded, power), 1.5);
    power = c.Select(rises, c.Times(power, 2), power);
  }
  return c.Select(c.Compare(Equal, bounded, saturates ? bounded : size), power, kNaN);
}

}  // namespace

const NarrowFloat* NarrowFloat::Of(int64_t type) {
  const auto* found = std::ranges::find(kFormats, type, &NarrowFloat::type);
  return found != std::end(kFormats) ? found : nullptr;
}

double NarrowFloat::ValueOf(int64_t code) const {
  const int sizes = CountSizes(*this);
  if (code >= 1 << bits || (specials == NaNIsMinusZero && code == sizes)) return kNaN;
  const int size = static_cast<int>(code) % sizes;
  const double sign = code >= sizes ? -1 : 1;
  const int excess = size - CodeOfLargest(*this);
  if (excess > 0) return specials == AsInIeee && excess == 1 ? sign * kInfinity : kNaN;
  if (IsPowersOnly(*this)) return std::ldexp(1, size - bias);
  const int exponent = std::max(size >> fractionBits, 1);
  return sign * std::ldexp(size - ((exponent - 1) << fractionBits), exponent - bias - fractionBits);
}

uint16_t NarrowFloat::CodeOf(float x, bool saturates) const {
  constexpr int kFloatFractionBits = 23;
  constexpr int kFloatBias = 127;
  if (std::isnan(x)) return static_cast<uint16_t>(CodeOfNaN(*this));
  const auto size = std::bit_cast<int32_t>(std::abs(x));
  const int exponent = std::max(size >> kFloatFractionBits, 1);
  const int height = exponent - kFloatBias - (1 - bias);
  const int digits = size - ((exponent - 1) << kFloatFractionBits);
  const int dropped = std::min(kFloatFractionBits - fractionBits + std::max(-height, 0), kFloatFractionBits + 2);
  // Halves go to the even neighbour.
  const int steps = (digits + (1 << (dropped - 1)) - 1 + ((digits >> dropped) & 1)) >> dropped;
  const int code = std::min((std::max(height, 0) << fractionBits) + steps,
                            CodeOfLargest(*this) + (Saturates(*this, saturates) ? 0 : 1));
  const bool hasSign = std::signbit(x) && (specials != NaNIsMinusZero || code != 0);
  return static_cast<uint16_t>(hasSign ? code | CountSizes(*this) : code);
}

Value NarrowFloat::Decode(const Composer& c, Value codes) const {
  codes = c.Cast(codes, Int32);
  if (bits > 8) return c.Add(BitCastDescriptor{Float32}, c.Times(codes, 1 << bits));
  Reals values;
  for (int64_t code = 0; code <= UINT8_MAX; ++code) values.push_back(ValueOf(code));
  return c.Gather(c.Constant(MakeTensor({.shape = {std::ssize(values)}}, values)), codes);
}

Value NarrowFloat::Encode(const Composer& c, Value x) const {
  Value size = c.Unary(UnaryOperation::Abs, x);
  const Binade binade(c, *this, size);
  const int pastLargest = CodeOfLargest(*this) + 1;
  Value code = binade.height;
  if (!IsPowersOnly(*this)) {
    code = c.Clamp(c.Plus(c.Times(code, 1 << fractionBits), CountSteps(c, *this, size, binade)), 0, pastLargest);
    // The reciprocal shows the sign of a zero.
    Value isNegative = c.Compare(Less, specials == NaNIsMinusZero ? x : c.Plus(x, c.Over(1, x)), 0);
    code = c.Select(isNegative, c.Plus(code, CountSizes(*this)), code);
  }
  return c.Cast(c.Select(c.Compare(Equal, x, x), code, CodeOfNaN(*this)), CodeType());
}

Value NarrowFloat::Round(const Composer& c, Value x, bool saturates, PowerRounding rounding) const {
  // What float32 can't hold would be rounded twice.
  x = c.Cast(x, TypeOf(x) == Float32 || SizeOf(TypeOf(x)) <= 2 ? Float32 : Float64);
  Value size = c.Unary(UnaryOperation::Abs, x);
  if (IsPowersOnly(*this)) return c.Cast(RoundToPower(c, *this, size, saturates, rounding), Float32);
  const double largest = ValueOf(CodeOfLargest(*this));
  const Binade binade(c, *this, size);
  Value result = c.Times(c.Over(CountSteps(c, *this, x, binade), 1 << fractionBits), binade.power);
  if (Saturates(*this, saturates)) {
    result = c.Clamp(result, -largest, largest);
  } else {
    Value overflows = c.Compare(Greater, c.Unary(UnaryOperation::Abs, result), largest);
    result = c.Select(overflows, c.Times(result, specials == AsInIeee ? kInfinity : kNaN), result);
  }
  if (specials == NaNIsMinusZero) result = c.Select(c.Compare(Equal, result, 0), 0, result);
  // As in ONNX's reference.
  if (specials == None) result = c.Select(c.Compare(Equal, x, x), result, -0.0);
  return c.Cast(result, Float32);
}

}  // namespace weft::onnx
