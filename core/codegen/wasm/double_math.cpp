#include "codegen/wasm/double_math.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <span>

#include "codegen/wasm/doubles.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Each vector of floats as two of doubles.
Doubles Widen(Function& f, const Vec& x) {
  const Vec low = f.Let(x);
  const Vec high = Shuffle(low, low, {2, 3, 2, 3});
  Vec halves;
  for (int i = 0; i < low.Width(); ++i) {
    halves.Extend(low.Part(i));
    halves.Extend(high.Part(i));
  }
  return Let(f, WidenLow(halves));
}

Vec Narrow(const Doubles& x) {
  std::array<Vec, 2> halves;
  const Vec narrow = NarrowLow(x);
  for (int i = 0; i < narrow.Width(); ++i) halves.at(static_cast<size_t>(i % 2)).Extend(narrow.Part(i));
  return Shuffle(halves[0], halves[1], {0, 1, 4, 5});
}

/// Two vectors at a time, as their doubles take twice the registers.
Vec InPairs(Function& f, const Vec& a, const Vec& b, Callback<Vec(const Vec&, const Vec&)> compute) {
  const VecVariable results = f.Let(a, b.Width());
  const VecVariable seconds = f.Let(b, a.Width());
  for (int i = 0; i < results.Width(); i += 2) {
    const int width = std::min(results.Width() - i, 2);
    f.Scope([&] { results.Slice(i, width).Set(compute(results.Slice(i, width), seconds.Slice(i, width))); });
  }
  return results;
}

/// The sum of x^i times `coefficient(i)`, for i below `terms`.
Doubles Series(Function& f, const Doubles& x, int terms, double (*coefficient)(int)) {
  const VecVariable sum = f.Let(Constant(f, coefficient(terms - 1)).bits, x.bits.Width());
  for (int i = terms - 1; i-- > 0;) sum.Set(MulAdd(f, {sum}, x, Constant(f, coefficient(i))).bits);
  return {sum};
}

double Factorial(int n) { return n > 1 ? n * Factorial(n - 1) : 1; }

/// An angle in turns, less some whole turns.
Doubles TurnsOf(Function& f, const Vec& angle) {
  // 1 / (2 pi) in pieces of 29 bits, so that each product with a float is exact.
  constexpr std::array kPieces = {0x1.45f306dp-3,  0x1.9391054p-32,  0x1.4fe13abp-61,
                                  0x1.d1f534dp-90, 0x1.b81b6c5p-119, 0x1.5993c4p-150};
  const VecVariable turns = f.Let(Zero(), 2 * angle.Width());
  const auto add = [&](const Vec& x, std::span<const double> pieces) {
    const Doubles wide = Widen(f, x);
    for (const double piece : pieces) {
      const Doubles product = Let(f, wide * Constant(f, piece));
      turns.Set((Doubles{turns} + (product - Nearest(product))).bits);
    }
  };
  add(angle, std::span(kPieces).first(2));
  const Vec isLarge = f.Let(IsLess(f.Constant(0x1p20F), Abs(angle)));
  f.If(AnyOf(isLarge), [&] { add(angle & isLarge, std::span(kPieces).subspan(2)); });
  return {turns};
}

Doubles SineOfTurns(Function& f, const Doubles& turns) {
  const Doubles withinHalf = Let(f, turns - Nearest(turns));
  const Doubles upToQuarter = AtMost(withinHalf, Constant(f, 0.5) - withinHalf);
  const Doubles withinQuarter = AtLeast(upToQuarter, Constant(f, -0.5) - withinHalf);
  const Doubles x = Let(f, withinQuarter * Constant(f, 2 * std::numbers::pi));
  return x * Series(f, Let(f, x * x), 7, [](int i) { return (i % 2 == 0 ? 1 : -1) / Factorial((2 * i) + 1); });
}

Doubles CosineOfTurns(Function& f, const Doubles& turns) { return SineOfTurns(f, Let(f, turns + Constant(f, 0.25))); }

/// For x from 0 up.
Doubles Log2(Function& f, const Vec& x) {
  const auto [exponent, mantissa] = Decompose(f, x);
  const Vec unlessZero = f.Select(IsEqual(x, Zero()), f.Constant(-kInfinity), exponent);
  const Doubles whole = Widen(f, f.Select(IsLess(x, f.Constant(kInfinity)), unlessZero, x));
  const Doubles m = Widen(f, mantissa);
  const Doubles one = Constant(f, 1);
  const Doubles s = Let(f, (m - one) / (m + one));
  return whole + (s * Series(f, Let(f, s * s), 6, [](int i) { return 2 * std::numbers::log2e / ((2 * i) + 1); }));
}

/// For results that a float holds. Others come out beyond its range.
Doubles Exp2(Function& f, const Doubles& input) {
  const Doubles x = Let(f, AtMost(AtLeast(input, Constant(f, -200)), Constant(f, 200)));
  // Adding this leaves the exponent field of 2^round(x) in the low bits.
  const Doubles rounder = Constant(f, 0x1.8p52 + 1023);
  const Doubles rounded = Let(f, x + rounder);
  const Doubles rest = Let(f, (x - (rounded - rounder)) * Constant(f, std::numbers::ln2));
  const Doubles scale = {Shift(rounded.bits, 52, SimdOp::ShiftLeft64)};
  return Series(f, rest, 9, [](int i) { return 1 / Factorial(i); }) * scale;
}

Vec IsWhole(const Vec& x) { return IsEqual(Nearest(x), x); }

}  // namespace

Vec Sine(Function& f, const Vec& x) {
  return InPairs(f, x, x, [&](const Vec& angle, const Vec&) { return Narrow(SineOfTurns(f, TurnsOf(f, angle))); });
}

Vec Cosine(Function& f, const Vec& x) {
  return InPairs(f, x, x, [&](const Vec& angle, const Vec&) { return Narrow(CosineOfTurns(f, TurnsOf(f, angle))); });
}

Vec Tangent(Function& f, const Vec& x) {
  return InPairs(f, x, x, [&](const Vec& angle, const Vec&) {
    const Doubles turns = TurnsOf(f, angle);
    const Doubles sine = Let(f, SineOfTurns(f, turns));
    return Narrow(sine / CosineOfTurns(f, turns));
  });
}

Vec Power(Function& f, const Vec& base, const Vec& exponent) {
  return InPairs(f, base, exponent, [&](const Vec& x, const Vec& y) {
    const Vec size = f.Let(Abs(x));
    const Doubles logarithm = Log2(f, size);
    const Vec magnitude = f.Let(Narrow(Exp2(f, logarithm * Widen(f, y))));
    const Vec one = f.Constant(1);
    const Vec infinity = f.Constant(kInfinity);
    const Vec isOne = IsEqual(y, Zero()) | IsEqual(x, one) | (IsEqual(size, one) & IsEqual(Abs(y), infinity));
    const Vec isOdd = Without(IsWhole(y), IsWhole(y * f.Constant(0.5F)));
    const Vec hasNoRoot = Without(IsLess(x, Zero()) & IsLess(size, infinity), IsWhole(y));
    return f.Select(isOne, one, magnitude) | (SignOf(f, x) & isOdd) | hasNoRoot;
  });
}

Vec Remainder(Function& f, const Vec& dividend, const Vec& divisor) {
  return InPairs(f, dividend, divisor, [&](const Vec& a, const Vec& b) {
    const VecVariable rest = f.Let(Widen(f, Abs(a)).bits);
    const Doubles unit = Widen(f, Abs(b));
    // Exact while the quotient is under 2^24.
    const auto takeAway = [&](const Doubles& step) {
      rest.Set((Doubles{rest} - (Floor(Doubles{rest} / step) * step)).bits);
    };
    f.If(AnyOf(IsLess(Abs(b) * f.Constant(0x1p23F), Abs(a))), [&] {
      constexpr int kSteps = 11;
      const VecVariable step = f.Let((unit * Constant(f, 0x1p264)).bits);
      f.Repeat(kSteps, [&] {
        takeAway({step});
        step.Set((Doubles{step} * Constant(f, 0x1p-24)).bits);
      });
    });
    takeAway(unit);
    return f.Select(IsLess(Abs(a), Abs(b)), a, Narrow({rest}) | SignOf(f, a));
  });
}

}  // namespace weft::codegen
