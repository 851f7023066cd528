#include "layers/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/numbers.h"

namespace weft {
namespace {

// Not std::complex, whose header brings in iostreams.
struct Complex {
  double real = 0;
  double imaginary = 0;
};
using Signal = std::vector<Complex>;

size_t AxisOf(const Operation& operation) {
  const size_t rank = operation.InputShape().size();
  const size_t axis = ResolveAxis(operation.As<FourierDescriptor>().axis, rank);
  Require(axis + 1 < rank, "the last axis holds the parts of a number, and is not a signal");
  return axis;
}

void InferShapes(Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  Shape shape = operation.InputShape();
  Require(shape.size() >= 2 && (MayBeEqual(shape.back(), 1) || shape.back() == 2),
          "the input must be [..., 1] or [..., 2], but is ", operation.Input().info);
  if (fourier.axis == kUnknown) {
    std::ranges::fill(shape, kOpen);
  } else {
    const int64_t length = FourierLength(operation);
    Require(length != 0, "the signal is empty");
    shape[AxisOf(operation)] = length != kOpen && fourier.oneSided && !fourier.inverse ? (length / 2) + 1 : length;
  }
  shape.back() = fourier.oneSided && fourier.inverse ? 1 : 2;
  operation.SetShape(std::move(shape));
}

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Complex operator*(Complex a, Complex b) {
  return {(a.real * b.real) - (a.imaginary * b.imaginary), (a.real * b.imaginary) + (a.imaginary * b.real)};
}

/// Stockham's passes, one for each prime factor of the length. The number of roots is a multiple of the length.
void Transform(Signal& signal, const Signal& roots, Signal& scratch) {
  const size_t spacing = roots.size() / signal.size();
  for (size_t length = signal.size(), stride = 1, factor = 2; length > 1; length /= factor, stride *= factor) {
    while (length % factor != 0) ++factor;
    const size_t part = length / factor * stride;
    for (size_t start = 0; start < part; start += stride) {
      const Complex* from = &signal[start];
      Complex* to = &scratch[start * factor];
      if (factor == 2) {
        const Complex root = roots[start * spacing];
        for (size_t i = 0; i < stride; ++i) {
          const Complex a = from[i];
          const Complex b = from[i + part];
          to[i] = a + b;
          to[i + stride] = (a - b) * root;
        }
        continue;
      }
      for (size_t i = 0; i < stride * factor; ++i) {
        const size_t k = i / stride;
        Complex sum;
        for (size_t j = 0, turn = 0; j < factor; ++j, turn = (turn + k) % factor) {
          sum = sum + (from[(i % stride) + (j * part)] * roots[turn * part * spacing]);
        }
        to[i] = sum * roots[start * k * spacing];
      }
    }
    signal.swap(scratch);
  }
}

/// Frequency k of a real signal, from the transform of its even samples plus i times its odd ones.
Complex Unfold(const Signal& folded, const Signal& roots, size_t k) {
  const size_t half = folded.size();
  const size_t at = k < half ? k : k - half;
  const Complex a = folded[at];
  const Complex b = folded[at == 0 ? 0 : half - at];
  const Complex even = {(a.real + b.real) / 2, (a.imaginary - b.imaginary) / 2};
  const Complex odd = {(a.imaginary + b.imaginary) / 2, (b.real - a.real) / 2};
  return even + (odd * roots[k]);
}

void Compute(Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  const Lines from = SignalsOf(operation, operation.InputShape());
  const Lines to = SignalsOf(operation, operation.OutputShape());
  const auto inputParts = static_cast<size_t>(operation.InputShape().back());
  const auto outputParts = static_cast<size_t>(operation.OutputShape().back());
  const int64_t length = FourierLength(operation);
  const bool isMirrored = fourier.inverse && fourier.oneSided;
  const double scale = fourier.inverse ? 1 / static_cast<double>(length) : 1;

  Signal roots(static_cast<size_t>(length));
  for (int64_t turn = 0; turn < length; ++turn) {
    const auto [cosine, sine] = RootOfUnity(fourier.inverse ? turn : -turn, length);
    roots[static_cast<size_t>(turn)] = {cosine, sine};
  }
  const Reals input = Read<double>(operation.Input());
  Reals output(operation.Output().info.ElementCount());
  const bool isFolded = inputParts == 1 && !fourier.inverse && length % 2 == 0;
  Signal signal(roots.size() / (isFolded ? 2 : 1));
  Signal scratch(signal.size());
  const size_t inputStride = static_cast<size_t>(from.inner) * inputParts;
  const size_t outputStride = static_cast<size_t>(to.inner) * outputParts;
  for (int64_t line = 0; line < to.Count(); ++line) {
    const size_t first = from.At(line, 0) * inputParts;
    const auto sample = [&](size_t i, size_t part) {
      return i < static_cast<size_t>(from.length) && part < inputParts ? input[first + (i * inputStride) + part] : 0;
    };
    for (size_t i = 0; i < signal.size(); ++i) {
      const size_t source = isMirrored ? std::min(i, signal.size() - i) : i;
      signal[i] = isFolded ? Complex{sample(2 * i, 0), sample((2 * i) + 1, 0)}
                           : Complex{sample(source, 0), sample(source, 1) * (source == i ? 1 : -1)};
      if (!std::isfinite(signal[i].real) || !std::isfinite(signal[i].imaginary)) signal[i] = {NAN, NAN};
    }
    Transform(signal, roots, scratch);
    const size_t start = to.At(line, 0) * outputParts;
    for (size_t i = 0; i < static_cast<size_t>(to.length); ++i) {
      const Complex value = isFolded ? Unfold(signal, roots, i) : signal[i];
      // Adding 0 takes the sign off a zero, which would turn its phase by half a circle or a whole one.
      output[start + (i * outputStride)] = (scale * value.real) + 0.0;
      if (outputParts == 2) output[start + (i * outputStride) + 1] = (scale * value.imaginary) + 0.0;
    }
  }
  Write(operation.Output(), output);
}

/// Each prime factor of the length costs that many steps for each element.
int64_t CountButterflies(const Operation& operation) {
  int64_t rest = FourierLength(operation);
  int64_t steps = 0;
  for (int64_t factor = 2; factor * factor <= rest; ++factor) {
    for (; rest % factor == 0; rest /= factor) steps += factor;
  }
  return Volume(operation.OutputShape()) * (steps + rest);
}

}  // namespace

int64_t FourierLength(const Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  if (fourier.length == kUnknown) return kOpen;
  Require(fourier.length >= 0 && fourier.length <= kMaxTensorBytes / 64, "the length can't be ", fourier.length);
  if (fourier.length > 0) return fourier.length;
  const int64_t size = operation.InputShape()[AxisOf(operation)];
  return size > 0 && fourier.inverse && fourier.oneSided ? 2 * (size - 1) : size;
}

Lines SignalsOf(const Operation& operation, const Shape& shape) {
  const size_t axis = AxisOf(operation);
  return {Shape(shape.begin(), shape.end() - 1), axis, axis + 1};
}

std::pair<double, double> RootOfUnity(int64_t turn, int64_t whole) {
  const double angle = 2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(whole);
  if (4 * turn % whole == 0) return {std::round(std::cos(angle)), std::round(std::sin(angle))};
  return {std::cos(angle), std::sin(angle)};
}

const LayerDefinition kFourierLayer = {.inputs = "input, length?, axis?",
                                       .inferTypes = RequireSameFloatTypes,
                                       .inferShapes = InferShapes,
                                       .compute = Compute,
                                       .countExtraWork = CountButterflies};

}  // namespace weft
