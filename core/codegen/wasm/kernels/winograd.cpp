#include "codegen/wasm/kernels/winograd.h"

#include <cmath>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {
namespace {

using Arguments = WinogradArguments;

constexpr std::array<double, kMostWinogradPoints - 1> kPoints = {0, 1, -1, 2, -2, 0.5, -0.5};

double PointAt(int index) { return kPoints.at(static_cast<size_t>(index)); }

/// The coefficients, from the constant up, of the product of (x^2 - p^2) over the positive points but one.
Reals EvenPolynomial(int points, int leftOut) {
  Reals coefficients = {1};
  for (int point = 1; point < points - 1; point += 2) {
    if (point == leftOut) continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t i = 0; i + 1 < coefficients.size(); ++i)
      coefficients[i] -= std::pow(PointAt(point), 2) * coefficients[i + 1];
  }
  return coefficients;
}

/// Adds multiples, with no multiply for a factor of 1 or -1.
class Adder {
 public:
  explicit Adder(Function& f) : f_(f) {}

  Vec Add(const Vec& sum, double factor, const Vec& x) const {
    if (std::abs(factor) == 1) return factor > 0 ? sum + x : sum - x;
    return f_.MulAdd(x, f_.Constant(static_cast<float>(factor)), sum);
  }

  /// The sum of coefficient i times value `first` + 2i. The last coefficient is 1.
  Vec EveryOther(const Reals& coefficients, const std::vector<Vec>& values, size_t first) const {
    Vec sum = values[first + (2 * (coefficients.size() - 1))];
    for (size_t i = 0; i + 1 < coefficients.size(); ++i)
      sum = f_.Let(Add(sum, coefficients[i], values[first + (2 * i)]));
    return sum;
  }

 private:
  Function& f_;
};

/// Each point's row holds the polynomial that vanishes at all the others. Those of p and -p share their two halves.
std::vector<Vec> ToPoints(Function& f, const std::vector<Vec>& inputs) {
  const auto points = static_cast<int>(inputs.size());
  const Adder adder(f);
  const Reals all = EvenPolynomial(points, 0);
  std::vector<Vec> results = {adder.EveryOther(all, inputs, 0)};
  for (int point = 1; point < points - 1; point += 2) {
    const Reals others = EvenPolynomial(points, point);
    const Vec odd = adder.EveryOther(others, inputs, 1);
    const Vec even = adder.EveryOther(others, inputs, 2);
    for (const double p : {PointAt(point), -PointAt(point)}) results.push_back(f.Let(adder.Add(even, p, odd)));
  }
  results.push_back(adder.EveryOther(all, inputs, 1));
  return results;
}

std::vector<Vec> FilterToPoints(Function& f, const WinogradSpec& spec, const std::vector<Vec>& taps) {
  std::vector<Vec> results;
  for (int point = 0; point < spec.points; ++point) {
    Vec sum;
    int tap = 0;
    for (const Vec& weights : taps) {
      const double factor = WinogradFilterFactor(spec.points, spec.taps, point, tap++);
      if (factor == 0) continue;
      sum = sum.Width() > 0 ? Adder(f).Add(sum, factor, weights) : weights * f.Constant(static_cast<float>(factor));
    }
    results.push_back(f.Let(sum.Width() > 0 ? sum : Zero(), taps.front().Width()));
  }
  return results;
}

/// Output i is the sum of each point's value times the point to the power i.
std::vector<Vec> FromPoints(Function& f, const std::vector<Vec>& values, int outputs, int stored) {
  const Adder adder(f);
  std::array<std::vector<Vec>, 2> sumsAndDifferences;
  for (size_t point = 1; point + 1 < values.size(); point += 2) {
    sumsAndDifferences[0].push_back(f.Let(values[point] + values[point + 1]));
    sumsAndDifferences[1].push_back(f.Let(values[point] - values[point + 1]));
  }
  std::vector<Vec> results;
  for (int i = 0; i < stored; ++i) {
    const std::vector<Vec>& pairs = sumsAndDifferences.at(static_cast<size_t>(i % 2));
    const VecVariable sum = f.Let(i == 0 ? pairs[0] + values.front() : pairs[0]);
    for (size_t pair = 1; pair < pairs.size(); ++pair)
      sum.Set(adder.Add(sum, std::pow(kPoints.at((2 * pair) + 1), i), pairs[pair]));
    if (i == outputs - 1) sum.Set(sum + values.back());
    results.push_back(sum);
  }
  return results;
}

}  // namespace

double WinogradFilterFactor(int points, int taps, int point, int tap) {
  if (point == points - 1) return tap == taps - 1 ? 1 : 0;
  double factor = std::pow(PointAt(point), tap);
  for (int other = 0; other < points - 1; ++other) {
    if (other != point) factor /= PointAt(point) - PointAt(other);
  }
  return factor;
}

void Emit(Function& f, const WinogradSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.outputStride);
  const Int sources = Function::AddressOfArgument(&Arguments::sources);
  const IntVariable offset = f.Let(0);
  const IntVariable row = f.Let(0);
  const IntVariable column = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::count), [&] {
    ForEachChunk(f, Function::FixedOr(spec.columns, &Arguments::columns), 1, [&](const Chunk& chunk) {
      const Int place = f.Let(offset + chunk.ByteOffset());
      const Int first = f.Let(LoadInt(sources) + place);
      std::vector<Vec> values;
      for (int i = 0; i < (spec.taps > 0 ? spec.stored : spec.points); ++i) {
        const bool isListed = spec.sourceStride == kArgument;
        values.push_back(f.Let(
            Load(isListed ? LoadInt(sources + (i * int{sizeof(Address)})) + place : first + (i * spec.sourceStride))));
      }
      if (spec.taps > 0) {
        values = FilterToPoints(f, spec, values);
      } else if (spec.points > 1) {
        values = spec.outputs == 0 ? ToPoints(f, values) : FromPoints(f, values, spec.outputs, spec.stored);
      }
      epilogue.Finish(values, row, column + chunk.column, chunk.lanes, spec.rowSpacing);
    });
    offset.Advance(Function::Argument(&Arguments::sourceStep));
    row.Advance(Function::Argument(&Arguments::rowStep));
    column.Advance(Function::Argument(&Arguments::columnStep));
  });
}

}  // namespace weft::codegen
