// Expressions in generated code. Building one emits nothing: it is evaluated by each statement that uses it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codegen/wasm/encoding.h"
#include "codegen/wasm/snippets.h"

namespace weft::codegen {

inline constexpr int kLanes = 4;
inline constexpr int kFloatBytes = 4;
inline constexpr int kVectorBytes = kLanes * kFloatBytes;

/// A 32-bit integer or address: a part that is computed, plus a constant. Constants fold, so an emitter is written once
/// for a size that the model fixes and for one that comes as an argument.
class Int {
 public:
  Int(int32_t constant) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  explicit Int(std::string_view computed, int32_t constant = 0);

  std::optional<int32_t> AsConstant() const { return computed_.empty() ? std::optional(constant_) : std::nullopt; }
  void AppendTo(Code& code) const;
  /// Leaves out what a load or store can add by itself, and returns that offset.
  uint32_t AppendAsAddress(Code& code) const;

  friend Int operator+(const Int& a, const Int& b);
  friend Int operator*(const Int& a, const Int& b);

 private:
  Snippet computed_;
  int32_t constant_;
};

Int operator-(const Int& a, const Int& b);
Int operator&(const Int& a, const Int& b);
Int operator|(const Int& a, const Int& b);
Int operator<(const Int& a, const Int& b);
Int operator>=(const Int& a, const Int& b);
Int Differs(const Int& a, const Int& b);
Int Min(const Int& a, const Int& b);
Int Max(const Int& a, const Int& b);
Int LoadInt(const Int& address);

/// A few vectors of four floats that go through the same operations, so that their latencies overlap.
/// Where one operand has a single vector, it is used with each of the other's.
class Vec {
 public:
  Vec() = default;
  explicit Vec(std::string_view single);
  explicit Vec(std::span<const Snippet> parts) : parts_(parts) {}

  int Width() const { return static_cast<int>(parts_.size()); }
  Snippet PartCode(int index) const;
  /// One of its vectors.
  Vec Part(int index) const;
  /// Puts another's vectors after its own.
  void Extend(const Vec& more);

 protected:
  std::span<const Snippet> parts_;
};

Vec Apply(SimdOp op, std::initializer_list<const Vec*> operands);

Vec Zero();
/// An integer in every lane.
Vec Splat(const Int& value);
/// `width` vectors that follow one another in memory.
Vec Load(const Int& address, int width = 1);
/// One vector, by any instruction that reads memory.
Vec LoadWith(SimdOp op, const Int& address);
/// `width` vectors, by an instruction that reads 8 bytes for each.
Vec LoadExtended(SimdOp op, const Int& address, int width);
/// One element of 1, 2, 4 or 8 bytes, repeated to fill a vector.
Vec LoadSplat(const Int& address, int elementBytes = kFloatBytes);

inline Vec operator+(const Vec& a, const Vec& b) { return Apply(SimdOp::Add, {&a, &b}); }
inline Vec operator-(const Vec& a, const Vec& b) { return Apply(SimdOp::Sub, {&a, &b}); }
inline Vec operator*(const Vec& a, const Vec& b) { return Apply(SimdOp::Mul, {&a, &b}); }
inline Vec operator/(const Vec& a, const Vec& b) { return Apply(SimdOp::Div, {&a, &b}); }
inline Vec operator-(const Vec& x) { return Apply(SimdOp::Neg, {&x}); }
inline Vec operator&(const Vec& a, const Vec& b) { return Apply(SimdOp::And, {&a, &b}); }
inline Vec operator|(const Vec& a, const Vec& b) { return Apply(SimdOp::Or, {&a, &b}); }
inline Vec Without(const Vec& x, const Vec& bits) { return Apply(SimdOp::AndNot, {&x, &bits}); }
/// Halves go to the even neighbour.
inline Vec Nearest(const Vec& x) { return Apply(SimdOp::Nearest, {&x}); }
inline Vec Abs(const Vec& x) { return Apply(SimdOp::Abs, {&x}); }
inline Vec Sqrt(const Vec& x) { return Apply(SimdOp::Sqrt, {&x}); }

/// One instruction each on x86, unlike min and max. They keep a NaN in `x`, and pass over one in `bound`.
inline Vec AtLeast(const Vec& x, const Vec& bound) { return Apply(SimdOp::PseudoMax, {&x, &bound}); }
inline Vec AtMost(const Vec& x, const Vec& bound) { return Apply(SimdOp::PseudoMin, {&x, &bound}); }

/// Masks: all ones in the lanes where the comparison holds.
inline Vec IsLess(const Vec& a, const Vec& b) { return Apply(SimdOp::LessThan, {&a, &b}); }
inline Vec IsEqual(const Vec& a, const Vec& b) { return Apply(SimdOp::Equal, {&a, &b}); }
inline Vec IsNaN(const Vec& x) { return Apply(SimdOp::NotEqual, {&x, &x}); }

/// On the lanes as signed integers.
inline Vec AddIntegers(const Vec& a, const Vec& b) { return Apply(SimdOp::IntegerAdd, {&a, &b}); }
inline Vec SubtractIntegers(const Vec& a, const Vec& b) { return Apply(SimdOp::IntegerSub, {&a, &b}); }
inline Vec MultiplyIntegers(const Vec& a, const Vec& b) { return Apply(SimdOp::IntegerMul, {&a, &b}); }
inline Vec ToFloats(const Vec& x) { return Apply(SimdOp::IntegerToFloat, {&x}); }
/// Each lane holds two int16, and gets the sum of their two products.
inline Vec DotOfPairs(const Vec& a, const Vec& b) { return Apply(SimdOp::DotOfPairs, {&a, &b}); }
Vec Shift(const Vec& x, int bits, SimdOp op);
inline Vec ShiftLeft(const Vec& x, int bits) { return Shift(x, bits, SimdOp::ShiftLeft); }
inline Vec ShiftRight(const Vec& x, int bits) { return Shift(x, bits, SimdOp::ShiftRight); }
Int AnyOf(const Vec& mask);
/// Of one vector.
Int LaneOf(const Vec& x, int lane);

/// Each lane is read from `base` plus its own lane of `offsets`.
Vec LoadEach(const Int& base, const Vec& offsets);
/// The same for one vector, by the first four offsets.
Vec LoadLanes(const Int& base, std::span<const Int> offsets);

/// Lanes 0 to 3 are a's, and 4 to 7 are b's.
Vec Shuffle(const Vec& a, const Vec& b, std::array<int, kLanes> lanes);
/// Bytes 0 to 15 are a's, and 16 to 31 are b's.
Vec ShuffleBytes(const Vec& a, const Vec& b, const std::array<int, kVectorBytes>& bytes);
/// Elements of a and b in turn, from their first or second half.
Vec Interleave(const Vec& a, const Vec& b, int elementBytes, int half);

}  // namespace weft::codegen
