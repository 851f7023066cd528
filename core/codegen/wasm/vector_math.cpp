#include "codegen/wasm/vector_math.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>
#include <span>

namespace weft::codegen {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// By Horner's rule, with the highest power's coefficient first.
Vec Polynomial(Function& f, const Vec& x, std::span<const float> coefficients, float scale = 1) {
  const VecVariable sum = f.Let(f.Constant(coefficients.front() * scale), x.Width());
  for (const float coefficient : coefficients.subspan(1)) sum.Set(f.MulAdd(sum, x, f.Constant(coefficient * scale)));
  return sum;
}

/// x * P(x^2) / Q(x^2), for a function that has reached -1 and 1 at the limit.
Vec OddRational(Function& f, const Vec& input, float limit, std::span<const float> p, std::span<const float> q) {
  // Aiming a hair high makes the tails exactly -1 and 1, which GELU needs to vanish for negative inputs.
  constexpr float kOvershoot = 1 + 0x1p-21F;
  const Vec x = f.Let(Clamp(f, input, -limit, limit));
  const Vec square = f.Let(x * x);
  const Vec numerator = f.Let(x * Polynomial(f, square, p, kOvershoot));
  return Clamp(f, f.Let(numerator / Polynomial(f, square, q)), -1, 1);
}

/// log((1 + s) / (1 - s)), for s within a third of 0.
Vec LogOfRatio(Function& f, const Vec& s) {
  constexpr std::array kSeries = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F};
  return s * Polynomial(f, f.Let(s * s), kSeries);
}

/// An inverse hyperbolic function. From 4096 on it grows as the logarithm does, and a square could overflow.
Vec WithLogarithmicTail(Function& f, const Vec& x, Callback<Vec(const Vec&)> exponentialMinusOne) {
  const Vec limit = f.Constant(0x1p12F);
  const Vec head = f.Let(LogOnePlus(f, exponentialMinusOne(f.Let(AtMost(x, limit)))));
  return head + Log(f, f.Let(AtLeast(x, limit) / limit));
}

}  // namespace

// A mask of all ones is itself a NaN.
Vec Maximum(const Vec& a, const Vec& b) { return AtLeast(a, b) | IsNaN(b); }
Vec Minimum(const Vec& a, const Vec& b) { return AtMost(a, b) | IsNaN(b); }

Vec Clamp(Function& f, const Vec& x, float low, float high) {
  const Vec raised = low == -kInfinity ? x : AtLeast(x, f.Constant(low));
  return high == kInfinity ? raised : AtMost(raised, f.Constant(high));
}

Vec SignOf(Function& f, const Vec& x) { return x & f.Constant(-0.0F); }

Vec Prelu(Function& f, const Vec& x, const Vec& slope) {
  // The shift runs beside the multiplies of a convolution, where a comparison would compete with them.
  return f.Select(ShiftRight(x, 31), x * slope, x);
}

Vec JoinLanes(Function& f, const Vec& values, SimdOp op) {
  const auto join = [&](const Vec& a, const Vec& b) { return Apply(op, {&a, &b}); };
  Vec all = values.Part(0);
  for (int i = 1; i < values.Width(); ++i) all = join(all, values.Part(i));
  all = f.Let(all);
  all = f.Let(join(all, Shuffle(all, all, {2, 3, 0, 1})));
  return f.Let(join(all, Shuffle(all, all, {1, 0, 3, 2})));
}

std::vector<Vec> Transposed(Function& f, const std::vector<Vec>& rows, int count, int elementBytes) {
  constexpr int kHalfBytes = kVectorBytes / 2;
  const auto row = [&](size_t index) { return rows[std::min(index, rows.size() - 1)]; };
  const int pairBytes = 2 * elementBytes;
  std::vector<Vec> columns;
  Vec upper;
  Vec lower;
  Vec joined;
  // Where a column starts, among two rows that are interleaved.
  for (int start = 0; start < count * pairBytes; start += pairBytes) {
    if (start % kVectorBytes == 0) {
      upper = f.Let(Interleave(row(0), row(1), elementBytes, start / kVectorBytes));
      lower = f.Let(Interleave(row(2), row(3), elementBytes, start / kVectorBytes));
    }
    if (start % kHalfBytes == 0) joined = Interleave(upper, lower, pairBytes, start / kHalfBytes % 2);
    const int lane = start % kHalfBytes / 2;
    columns.push_back(lane == 0 ? joined : Shuffle(joined, joined, {lane, 3, 3, 3}));
  }
  return columns;
}

// exp(x) = 2^(n - 1) * 2 exp(r), where x = n ln 2 + r. Taking out a 2 keeps the largest n a finite power.
Vec ExpOfBounded(Function& f, const Vec& input) {
  // Adding 1.5 * 2^23 rounds to a whole number in the low bits, and the 126 makes that the exponent field of 2^(n - 1).
  constexpr float kRounder = 0x1.8p23F + 126;
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  // A minimax fit to 2 exp(r), within 1e-7.
  constexpr std::array kCoefficients = {0.0165806297F, 0.0837958614F, 0.333352724F, 0.99998299F, 1.99999941F, 2.0F};

  const VecVariable r = f.Let(Clamp(f, input, -87.5F, kInfinity));
  const Vec log2e = f.Constant(std::numbers::log2e_v<float>);
  const Vec rounder = f.Constant(kRounder);
  const Vec rounded = f.Let(f.MulAdd(r, log2e, rounder));
  f.Scope([&] {
    const Vec n = f.Let(rounded - rounder);
    r.Set(f.MulAdd(n, f.Constant(-kLn2High), r));
    r.Set(f.MulAdd(n, f.Constant(-kLn2Low), r));
  });
  return Polynomial(f, r, kCoefficients) * ShiftLeft(rounded, 23);
}

Vec Exp(Function& f, const Vec& x) { return ExpOfBounded(f, f.Let(Clamp(f, x, -kInfinity, 89))); }

Vec ExpMinusOne(Function& f, const Vec& x) {
  const Vec t = f.Let(Tanh(f, x * f.Constant(0.5F)));
  return (t + t) / (f.Constant(1) - t);
}

Decomposition Decompose(Function& f, const Vec& x) {
  const Vec isSubnormal = f.Let(IsLess(x, f.Constant(std::numeric_limits<float>::min())));
  const Vec normal = f.Let(f.Select(isSubnormal, x * f.Constant(0x1p24F), x));
  const Vec rootHalf = f.Constant(std::numbers::sqrt2_v<float> / 2);
  const Vec exponent = f.Let(ShiftRight(SubtractIntegers(normal, rootHalf), 23));
  const Vec m = f.Let(SubtractIntegers(normal, ShiftLeft(exponent, 23)));
  return {f.Let(ToFloats(exponent) - (isSubnormal & f.Constant(24))), m};
}

Vec Log(Function& f, const Vec& x) {
  const auto [n, m] = Decompose(f, x);
  const Vec one = f.Constant(1);
  const VecVariable result = f.Let(LogOfRatio(f, f.Let((m - one) / (m + one))));
  result.Set(f.MulAdd(n, f.Constant(std::numbers::ln2_v<float>), result));

  const Vec zero = f.Constant(0);
  result.Set(f.Select(IsLess(x, f.Constant(kInfinity)), result, x));
  result.Set(f.Select(IsEqual(x, zero), f.Constant(-kInfinity), result));
  return result | IsLess(x, zero);
}

Vec LogOnePlus(Function& f, const Vec& input) {
  const Vec x = f.Let(input);
  const Vec one = f.Constant(1);
  const Vec sum = f.Let(one + x);
  return Log(f, sum) + (((x - (sum - one)) / sum) & IsLess(x, one));
}

Vec Sigmoid(Function& f, const Vec& x) {
  const Vec odds = f.Let(Exp(f, -x));
  const Vec one = f.Constant(1);
  return one / (one + odds);
}

Vec Softplus(Function& f, const Vec& x) {
  const Vec small = f.Let(ExpOfBounded(f, -Abs(x)));
  const Vec logOnePlus = f.Let(LogOfRatio(f, f.Let(small / (small + f.Constant(2)))));
  return AtLeast(x, f.Constant(0)) + logOnePlus;
}

// The coefficients here and for erf are minimax fits, within 3e-8 of the function.
Vec Tanh(Function& f, const Vec& x) {
  constexpr std::array kP = {1.33546809e-08F, 2.06090972e-05F, 0.00349558913F, 0.133810267F, 1.0F};
  constexpr std::array kQ = {7.7765668e-07F, 0.000328563649F, 0.0258769859F, 0.467143416F, 1.0F};
  return OddRational(f, x, 9, kP, kQ);
}

Vec Erf(Function& f, const Vec& x) {
  constexpr std::array kP = {1.98678254e-06F, 0.000284566835F, 0.0038833695F, 0.0531018227F, 0.19354561F, 1.12837911F};
  constexpr std::array kQ = {3.74202245e-05F, 0.00118557806F, 0.0152073009F, 0.115350232F, 0.504857898F, 1.0F};
  return OddRational(f, x, 4, kP, kQ);
}

// Squaring half of it reaches the largest float, which exp(x) overflows before.
Vec Cosh(Function& f, const Vec& x) {
  const Vec half = f.Constant(0.5F);
  const Vec root = f.Let(Exp(f, Abs(x) * half));
  return (root * half * root) + (half / (root * root));
}

Vec Sinh(Function& f, const Vec& x) {
  const Vec cosh = f.Let(Cosh(f, x));
  return Tanh(f, x) * cosh;
}

Vec Asinh(Function& f, const Vec& x) {
  const Vec one = f.Constant(1);
  const Vec size =
      WithLogarithmicTail(f, f.Let(Abs(x)), [&](const Vec& a) { return a + (a * a / (one + Sqrt(one + (a * a)))); });
  return size | SignOf(f, x);
}

Vec Acosh(Function& f, const Vec& x) {
  const Vec one = f.Constant(1);
  return WithLogarithmicTail(f, x, [&](const Vec& a) { return (a - one) + Sqrt((a - one) * (a + one)); }) |
         IsLess(x, one);
}

Vec Atanh(Function& f, const Vec& x) {
  const Vec a = f.Let(Abs(x));
  const Vec twice = LogOnePlus(f, (a + a) / (f.Constant(1) - a));
  return (twice * f.Constant(0.5F)) | SignOf(f, x);
}

Vec Atan(Function& f, const Vec& x) {
  // A minimax fit up to 1, within 2e-8.
  constexpr std::array kP = {0.00297454312F, -0.016580997F, 0.0435532398F, -0.0758055324F, 0.106789289F, -0.142142063F,
                             0.199941369F,   -0.33333167F,  1.0F};
  const Vec a = f.Let(Abs(x));
  const Vec one = f.Constant(1);
  const Vec t = f.Let(AtMost(a, one / a));
  const Vec angle = f.Let(t * Polynomial(f, f.Let(t * t), kP));
  return f.Select(IsLess(one, a), f.Constant(std::numbers::pi_v<float> / 2) - angle, angle) | SignOf(f, x);
}

Vec Atan2(Function& f, const Vec& y, const Vec& x) {
  const Vec rise = f.Let(Abs(y));
  // Two infinities have a slope of 1, and two zeros one of 0.
  const Vec slope =
      Without(f.Select(IsEqual(rise, Abs(x)), f.Constant(1), rise / Abs(x)), IsEqual(rise + Abs(x), Zero()));
  const Vec angle = f.Let(Atan(f, f.Let(slope)));
  return f.Select(ShiftRight(x, 31), f.Constant(std::numbers::pi_v<float>) - angle, angle) | SignOf(f, y);
}

Vec Asin(Function& f, const Vec& x) {
  const Vec one = f.Constant(1);
  return Atan(f, f.Let(x / Sqrt((one - x) * (one + x))));
}

Vec Acos(Function& f, const Vec& x) {
  const Vec one = f.Constant(1);
  return Atan(f, f.Let(Sqrt((one - x) / (one + x)))) * f.Constant(2);
}

}  // namespace weft::codegen
