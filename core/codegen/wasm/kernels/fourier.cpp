#include "codegen/wasm/kernels/fourier.h"

#include "layers/fourier.h"

namespace weft::codegen {
namespace {

using Arguments = FourierArguments;

constexpr int kRootBytes = 2 * kFloatBytes;

struct Complex {
  Vec real;
  Vec imaginary;
};
using Points = std::vector<Complex>;

Complex Multiply(Function& f, const Complex& a, const Complex& b) {
  return {f.Let((a.real * b.real) - (a.imaginary * b.imaginary)),
          f.Let(f.MulAdd(a.real, b.imaginary, a.imaginary * b.real))};
}

/// `sum`, plus `x` rotated by `turn` parts in `whole` of a circle. Quarter turns need no multiplies.
Complex AddRotated(Function& f, const Complex& sum, const Complex& x, int turn, int whole) {
  const auto hold = [&](const Vec& real, const Vec& imaginary) { return Complex{f.Let(real), f.Let(imaginary)}; };
  turn = ((turn % whole) + whole) % whole;
  if (turn == 0) return hold(sum.real + x.real, sum.imaginary + x.imaginary);
  if (4 * turn == whole) return hold(sum.real - x.imaginary, sum.imaginary + x.real);
  if (2 * turn == whole) return hold(sum.real - x.real, sum.imaginary - x.imaginary);
  if (4 * turn == 3 * whole) return hold(sum.real + x.imaginary, sum.imaginary - x.real);
  const auto [cosine, sine] = RootOfUnity(turn, whole);
  const auto add = [&](const Vec& start, const Vec& a, double aFactor, const Vec& b, double bFactor) {
    const Vec partial = f.MulAdd(a, f.Constant(static_cast<float>(aFactor)), start);
    return f.MulAdd(b, f.Constant(static_cast<float>(bFactor)), partial);
  };
  const Vec real = add(sum.real, x.real, cosine, x.imaginary, -sine);
  return hold(real, add(sum.imaginary, x.real, sine, x.imaginary, cosine));
}

/// The transform of a few points, in registers. `direction` is 1 for the inverse, and otherwise -1.
Points Transform(Function& f, const Points& points, int direction) {
  const size_t count = points.size();
  const auto addRotated = [&](const Complex& sum, const Complex& x, size_t turn) {
    return AddRotated(f, sum, x, direction * static_cast<int>(turn), static_cast<int>(count));
  };
  Points results(count, points.front());
  if (count == 4) {
    const Points even = Transform(f, {points[0], points[2]}, direction);
    const Points odd = Transform(f, {points[1], points[3]}, direction);
    for (size_t k = 0; k < count; ++k) results[k] = addRotated(even[k % 2], odd[k % 2], k);
    return results;
  }
  for (size_t k = 0; k < count; ++k) {
    for (size_t j = 1; j < count; ++j) results[k] = addRotated(results[k], points[j], j * k);
  }
  return results;
}

Complex SpreadNonFinite(Function& f, const Complex& x) {
  const Vec zeroOrNaN = f.Let(Abs(f.MulAdd(x.real, Zero(), x.imaginary * Zero())));
  return {f.Let(x.real - zeroOrNaN), f.Let(x.imaginary - zeroOrNaN)};
}

/// Distances in bytes.
struct Layout {
  Int toImaginary;
  Int betweenInputs;
  Int betweenOutputs;
};

/// Output k is multiplied by the root that is k times `rootOffset` bytes into the table.
void EmitButterfly(Function& f, const FourierSpec& spec, const Layout& layout, const Int& from, const Int& to,
                   const Int& rootOffset) {
  Points points;
  const IntVariable input = f.Let(from);
  for (int j = 0; j < spec.radix; ++j) {
    const Complex point{f.Let(Load(input)), f.Let(Load(input + layout.toImaginary))};
    points.push_back(spec.isFirstPass != 0 ? SpreadNonFinite(f, point) : point);
    input.Advance(layout.betweenInputs);
  }
  int k = 0;
  const IntVariable output = f.Let(to);
  for (Complex& result : Transform(f, points, spec.isInverse != 0 ? 1 : -1)) {
    if (k > 0 && spec.isLastPass == 0) {
      const Int root = f.Let(Function::Argument(&Arguments::roots) + (rootOffset * k));
      result = Multiply(f, result, {f.Let(LoadSplat(root)), f.Let(LoadSplat(root + kFloatBytes))});
    }
    // A zero with a sign would have another phase.
    if (spec.isLastPass != 0) result = {result.real + Zero(), result.imaginary + Zero()};
    f.Store(output, result.real);
    f.Store(output + layout.toImaginary, result.imaginary);
    output.Advance(layout.betweenOutputs);
    ++k;
  }
}

}  // namespace

void Emit(Function& f, const FourierSpec& spec, const Program& /*program*/) {
  const Int length = Function::Argument(&Arguments::length);
  const Int stride = Function::Argument(&Arguments::stride);
  const Int partBytes = f.Let(Function::Argument(&Arguments::signals) * kFloatBytes);
  const Int strideBytes = f.Let(stride * partBytes * 2);
  const Layout layout{partBytes, f.Let(length * strideBytes), strideBytes};
  const IntVariable from = f.Let(Function::Argument(&Arguments::from));
  const IntVariable to = f.Let(Function::Argument(&Arguments::to));
  const IntVariable rootOffset = f.Let(0);
  const auto advance = [&](const Int& bytes) {
    from.Advance(bytes);
    to.Advance(bytes);
  };
  f.Repeat(length, [&] {
    f.Repeat(stride, [&] {
      const Int end = f.Let(from + partBytes);
      f.DoWhile(
          [&] {
            EmitButterfly(f, spec, layout, from, to, rootOffset);
            advance(kVectorBytes);
          },
          Differs(from, end));
      advance(partBytes);
    });
    to.Advance(strideBytes * (spec.radix - 1));
    rootOffset.Advance(stride * kRootBytes);
  });
}

}  // namespace weft::codegen
