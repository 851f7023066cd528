#include "codegen/wasm/conversions.h"

#include <algorithm>

namespace weft::codegen {
namespace {

/// Adding this leaves a number's whole part in the low bits, in one instruction where a saturating conversion takes
/// six.
constexpr float kWholeNumberShift = 0x1.8p23F;

bool IsSigned(DataType type) { return type == DataType::Int8 || type == DataType::Int16; }

/// The least float that is too large for float16, and which has the bits of its infinity if it is narrowed like others.
constexpr float kHalfOverflow = 0x1p16F;
constexpr int kHalfShift = 13;

Vec WidenHalves(Function& f, const Vec& lanes) {
  const Vec x = f.Let(HalfSpreader(f).Spread(lanes, 0) * f.Constant(kSpreadHalfFactor));
  return x | Without(f.Bits(kExponentBits), IsLess(Abs(x), f.Constant(kHalfOverflow)));
}

/// Gives the bits as int16. Adding a power of two whose last bit is worth float16's leaves the significand in the low
/// bits.
Vec NarrowToHalves(Function& f, const Vec& x) {
  const Vec size = f.Let(AtMost(Abs(x), f.Constant(kHalfOverflow)));
  const Vec power = f.Let(AtLeast(size & f.Bits(kExponentBits), f.Constant(0x1p-14F)));
  const Vec shift = f.Let(power * f.Constant(1 << kHalfShift));
  const Vec exponent = ShiftRight(SubtractIntegers(power, f.Constant(0x1p-14F)), kHalfShift);
  const Vec bits = f.Select(IsNaN(x), f.Bits(0x7e00), AddIntegers(SubtractIntegers(size + shift, shift), exponent));
  return bits | ShiftRight(x & f.Bits(0x80000000), 16);
}

}  // namespace

Vec NarrowPairs(Function& f, const Vec& wide, SimdOp op) {
  Vec narrow;
  for (int i = 0; i < wide.Width(); i += 2) {
    const Vec low = wide.Part(i);
    const Vec high = wide.Part(std::min(i + 1, wide.Width() - 1));
    narrow.Extend(Apply(op, {&low, &high}));
  }
  return f.Let(narrow);
}

HalfSpreader::HalfSpreader(Function& f) : mask_(f.Bits(0x8fffe000)), lowerShift_(f.Bits(1 << kHalfShift)) {}

// A product of int16 picks the lower half, extends its sign and shifts it, all at once.
Vec HalfSpreader::Spread(const Vec& lanes, int half) const {
  return (half == 0 ? DotOfPairs(lanes, lowerShift_) : ShiftRight(lanes, 16 - kHalfShift)) & mask_;
}

Vec RoundToHalves(Function& f, const Vec& x) { return WidenHalves(f, NarrowToHalves(f, x)); }

Vec AsFloats(const Vec& lanes, DataType type) { return type == DataType::Float32 ? lanes : ToFloats(lanes); }

Vec LoadAs(Function& f, const Int& address, int width, DataType type) {
  if (type == DataType::Float16) return WidenHalves(f, LoadExtended(SimdOp::Load16x4Unsigned, address, width));
  const auto size = static_cast<int>(SizeOf(type));
  if (size == kFloatBytes) return AsFloats(Load(address, width), type);
  const SimdOp fromBytes = IsSigned(type) ? SimdOp::Load8x8Signed : SimdOp::Load8x8Unsigned;
  const SimdOp fromHalves = IsSigned(type) ? SimdOp::Load16x4Signed : SimdOp::Load16x4Unsigned;
  Vec lanes;
  for (int i = 0; i < width; ++i) {
    lanes.Extend(LoadWith(size == 1 ? fromBytes : fromHalves, address + (i * kLanes * size)));
  }
  return ToFloats(size == 1 ? Apply(SimdOp::WidenLow16, {&lanes}) : lanes);
}

Vec LoadOneAs(Function& f, const Int& address, DataType type) {
  if (SizeOf(type) == kFloatBytes) return AsFloats(LoadSplat(address), type);
  const Vec lanes = LoadAs(f, address, 1, type);
  return Shuffle(lanes, lanes, {0, 0, 0, 0});
}

Vec RoundSmall(Function& f, const Vec& x) {
  const Vec shift = f.Constant(kWholeNumberShift);
  return (x + shift) - shift;
}

Vec ToIntegers(Function& f, const Vec& x) {
  const Vec shift = f.Constant(kWholeNumberShift);
  return SubtractIntegers(x + shift, shift);
}

void StoreAs(Function& f, const Int& address, const Vec& values, const Int& lanes, DataType type) {
  const auto size = static_cast<int>(SizeOf(type));
  if (size == kFloatBytes) return f.Store(address, values, lanes);
  const SimdOp toHalves = type == DataType::Uint16 ? SimdOp::NarrowTo16Unsigned : SimdOp::NarrowTo16Signed;
  Vec packed = NarrowPairs(f, f.Let((type == DataType::Float16 ? NarrowToHalves : ToIntegers)(f, values)), toHalves);
  if (size == 1) packed = NarrowPairs(f, packed, IsSigned(type) ? SimdOp::NarrowTo8Signed : SimdOp::NarrowTo8Unsigned);
  f.Store(address, packed, lanes, size);
}

}  // namespace weft::codegen
