#include "codegen/wasm/expression.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace weft::codegen {
namespace {

Int Combine(const Int& a, const Int& b, Op op) {
  Code code;
  a.AppendTo(code);
  b.AppendTo(code);
  Append(code, op);
  return Int(code);
}

template <class Fold>
Int CombineOrFold(const Int& a, const Int& b, Op op, Fold fold) {
  const auto x = a.AsConstant();
  const auto y = b.AsConstant();
  return x && y ? Int(fold(*x, *y)) : Combine(a, b, op);
}

Int Choose(const Int& condition, const Int& ifTrue, const Int& ifFalse) {
  if (const auto known = condition.AsConstant()) return *known != 0 ? ifTrue : ifFalse;
  Code code;
  for (const Int* operand : {&ifTrue, &ifFalse, &condition}) operand->AppendTo(code);
  Append(code, Op::Select);
  return Int(code);
}

/// Addresses above 2 GB are negative as int32_t, so constants wrap as the generated code does.
int32_t Wrap(int64_t value) { return static_cast<int32_t>(value); }

template <class Opcode>
Code MemoryRead(const Int& address, Opcode op) {
  Code code;
  const uint32_t offset = address.AppendAsAddress(code);
  Append(code, op);
  AppendUnsigned(code, /* promising no alignment */ 0);
  AppendUnsigned(code, offset);
  return code;
}

Vec ApplyWith(SimdOp op, std::initializer_list<const Vec*> operands, std::string_view immediates) {
  int width = 1;
  for (const Vec* operand : operands) width = std::max(width, operand->Width());
  const std::span<Snippet> parts = NewSnippets(width);
  Code code;
  for (int index = 0; Snippet& part : parts) {
    code.clear();
    for (const Vec* operand : operands) code += operand->PartCode(index);
    Append(code, op);
    part = Keep(code += immediates);
    ++index;
  }
  return Vec(parts);
}

Vec LoadEvery(int bytes, SimdOp op, const Int& address, int width) {
  const std::span<Snippet> parts = NewSnippets(width);
  for (int index = 0; Snippet& part : parts) part = Keep(MemoryRead(address + (index++ * bytes), op));
  return Vec(parts);
}

}  // namespace

Int::Int(std::string_view computed, int32_t constant) : computed_(Keep(computed)), constant_(constant) {}

void Int::AppendTo(Code& code) const {
  code += computed_;
  if (constant_ == 0 && !computed_.empty()) return;
  Append(code, Op::Const);
  AppendSigned(code, constant_);
  if (!computed_.empty()) Append(code, Op::Add);
}

uint32_t Int::AppendAsAddress(Code& code) const {
  if (constant_ < 0 || computed_.empty()) {
    AppendTo(code);
    return 0;
  }
  code += computed_;
  return static_cast<uint32_t>(constant_);
}

Int operator+(const Int& a, const Int& b) {
  Int sum = a.computed_.empty() ? b : a;
  if (!a.computed_.empty() && !b.computed_.empty()) {
    Code code(a.computed_);
    Append(code += b.computed_, Op::Add);
    sum.computed_ = Keep(code);
  }
  sum.constant_ = Wrap(int64_t{a.constant_} + b.constant_);
  return sum;
}

Int operator*(const Int& a, const Int& b) {
  if (!b.computed_.empty()) return a.computed_.empty() ? b * a : Combine(a, b, Op::Mul);
  const int32_t constant = Wrap(int64_t{a.constant_} * b.constant_);
  if (a.computed_.empty() || b.constant_ == 0) return constant;
  return b.constant_ == 1 ? a : Combine(Int(a.computed_), b, Op::Mul) + constant;
}

Int operator-(const Int& a, const Int& b) { return b.AsConstant() ? a + (b * -1) : Combine(a, b, Op::Sub); }
Int operator&(const Int& a, const Int& b) { return CombineOrFold(a, b, Op::And, std::bit_and()); }
Int operator|(const Int& a, const Int& b) { return Combine(a, b, Op::Or); }
Int operator<(const Int& a, const Int& b) { return CombineOrFold(a, b, Op::LessThan, std::less()); }
Int operator>=(const Int& a, const Int& b) { return CombineOrFold(a, b, Op::AtLeast, std::greater_equal()); }
Int Differs(const Int& a, const Int& b) { return CombineOrFold(a, b, Op::NotEqual, std::not_equal_to()); }
Int Min(const Int& a, const Int& b) { return Choose(a < b, a, b); }
Int Max(const Int& a, const Int& b) { return Choose(a < b, b, a); }
Int LoadInt(const Int& address) { return Int(MemoryRead(address, Op::Load)); }

Vec::Vec(std::string_view single) {
  const std::span<Snippet> parts = NewSnippets(1);
  parts[0] = Keep(single);
  parts_ = parts;
}

Snippet Vec::PartCode(int index) const { return Part(index).parts_.front(); }

Vec Vec::Part(int index) const { return Vec(parts_.subspan(parts_.size() == 1 ? 0 : static_cast<size_t>(index), 1)); }

void Vec::Extend(const Vec& more) {
  const std::span<Snippet> parts = NewSnippets(Width() + more.Width());
  std::ranges::copy(more.parts_, std::ranges::copy(parts_, parts.begin()).out);
  parts_ = parts;
}

Vec Apply(SimdOp op, std::initializer_list<const Vec*> operands) { return ApplyWith(op, operands, {}); }

Vec Zero() {
  Code code;
  Append(code, SimdOp::Const);
  return Vec(code.append(kVectorBytes, 0));
}

Vec Splat(const Int& value) {
  Code code;
  value.AppendTo(code);
  Append(code, SimdOp::Splat);
  return Vec(code);
}

Vec Load(const Int& address, int width) { return LoadEvery(kVectorBytes, SimdOp::Load, address, width); }

Vec LoadSplat(const Int& address, int elementBytes) {
  constexpr std::array kOps = {SimdOp::Load8Splat, SimdOp::Load16Splat, SimdOp::Load32Splat, SimdOp::Load64Splat};
  return Vec(MemoryRead(address, kOps.at(static_cast<size_t>(std::countr_zero(static_cast<unsigned>(elementBytes))))));
}

Vec LoadWith(SimdOp op, const Int& address) { return Vec(MemoryRead(address, op)); }

Vec LoadExtended(SimdOp op, const Int& address, int width) { return LoadEvery(kVectorBytes / 2, op, address, width); }

Vec LoadLanes(const Int& base, std::span<const Int> offsets) {
  Code part = MemoryRead(base + offsets[0], SimdOp::Load32Splat);
  for (uint8_t lane = 1; lane < kLanes; ++lane) {
    Code code;
    (base + offsets[lane]).AppendTo(code);
    Append(code += part, SimdOp::Load32Lane);
    part = code + Code{/* alignment */ 0, /* offset */ 0, static_cast<char>(lane)};
  }
  return Vec(part);
}

Vec LoadEach(const Int& base, const Vec& offsets) {
  Vec result;
  for (int i = 0; i < offsets.Width(); ++i) {
    const Vec part = offsets.Part(i);
    result.Extend(LoadLanes(base, std::array{LaneOf(part, 0), LaneOf(part, 1), LaneOf(part, 2), LaneOf(part, 3)}));
  }
  return result;
}

Vec Shift(const Vec& x, int bits, SimdOp op) {
  Code count;
  Int(bits).AppendTo(count);
  const Vec amount(count);
  return Apply(op, {&x, &amount});
}

Int AnyOf(const Vec& mask) {
  Vec joined = mask.Part(0);
  for (int i = 1; i < mask.Width(); ++i) joined = joined | mask.Part(i);
  return Int(Apply(SimdOp::AnyTrue, {&joined}).PartCode(0));
}

Int LaneOf(const Vec& x, int lane) {
  return Int(ApplyWith(SimdOp::ExtractLane, {&x}, Code{static_cast<char>(lane)}).PartCode(0));
}

Vec ShuffleBytes(const Vec& a, const Vec& b, const std::array<int, kVectorBytes>& bytes) {
  std::array<char, kVectorBytes> lanes{};
  std::ranges::transform(bytes, lanes.begin(), [](int byte) { return static_cast<char>(byte); });
  return ApplyWith(SimdOp::Shuffle, {&a, &b}, {lanes.data(), lanes.size()});
}

Vec Shuffle(const Vec& a, const Vec& b, std::array<int, kLanes> lanes) {
  std::array<int, kVectorBytes> bytes{};
  int* next = bytes.data();
  for (const int lane : lanes) {
    for (int byte = 0; byte < kFloatBytes; ++byte) *next++ = (lane * kFloatBytes) + byte;
  }
  return ShuffleBytes(a, b, bytes);
}

Vec Interleave(const Vec& a, const Vec& b, int elementBytes, int half) {
  std::array<int, kVectorBytes> bytes{};
  int* next = bytes.data();
  for (int start = half * kVectorBytes / 2; next != bytes.data() + kVectorBytes; start += elementBytes) {
    for (const int source : {0, kVectorBytes}) {
      for (int byte = 0; byte < elementBytes; ++byte) *next++ = source + start + byte;
    }
  }
  return ShuffleBytes(a, b, bytes);
}

}  // namespace weft::codegen
