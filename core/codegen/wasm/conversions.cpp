#include "codegen/wasm/conversions.h"

#include <algorithm>

namespace weft::codegen {
namespace {

/// Adding this leaves a number's whole part in the low bits, in one instruction where a saturating conversion takes
/// six.
constexpr float kWholeNumberShift = 0x1.8p23F;

bool IsSigned(DataType type) { return type == DataType::Int8 || type == DataType::Int16; }

/// Joins neighbouring vectors into one of half as wide lanes.
Vec NarrowPairs(Function& f, const Vec& wide, SimdOp op) {
  Vec narrow;
  for (int i = 0; i < wide.Width(); i += 2) {
    const Vec low(wide.PartCode(i));
    const Vec high(wide.PartCode(std::min(i + 1, wide.Width() - 1)));
    narrow.parts.push_back(Apply(op, {&low, &high}).parts.front());
  }
  return f.Let(narrow);
}

}  // namespace

Vec AsFloats(const Vec& lanes, DataType type) { return type == DataType::Float32 ? lanes : ToFloats(lanes); }

Vec LoadAs(const Int& address, int width, DataType type) {
  const auto size = static_cast<int>(SizeOf(type));
  if (size == kFloatBytes) return AsFloats(Load(address, width), type);
  const SimdOp fromBytes = IsSigned(type) ? SimdOp::Load8x8Signed : SimdOp::Load8x8Unsigned;
  const SimdOp fromHalves = IsSigned(type) ? SimdOp::Load16x4Signed : SimdOp::Load16x4Unsigned;
  Vec lanes;
  for (int i = 0; i < width; ++i) {
    lanes.parts.push_back(LoadWith(size == 1 ? fromBytes : fromHalves, address + (i * kLanes * size)).parts.front());
  }
  return ToFloats(size == 1 ? Apply(SimdOp::WidenLow16, {&lanes}) : lanes);
}

Vec LoadOneAs(const Int& address, DataType type) {
  if (SizeOf(type) == kFloatBytes) return AsFloats(LoadSplat(address), type);
  const Vec lanes = LoadAs(address, 1, type);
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
  Vec packed = NarrowPairs(f, f.Let(ToIntegers(f, values)), toHalves);
  if (size == 1) packed = NarrowPairs(f, packed, IsSigned(type) ? SimdOp::NarrowTo8Signed : SimdOp::NarrowTo8Unsigned);
  f.Store(address, packed, lanes, size);
}

}  // namespace weft::codegen
