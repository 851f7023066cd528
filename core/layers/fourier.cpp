#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/numbers.h"
#include "layers/lines.h"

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

int64_t LengthOf(const Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  if (fourier.length == kUnknown) return kOpen;
  Require(fourier.length >= 0 && fourier.length <= kMaxTensorBytes / 64, "the length can't be ", fourier.length);
  if (fourier.length > 0) return fourier.length;
  const int64_t size = operation.InputShape()[AxisOf(operation)];
  return size > 0 && fourier.inverse && fourier.oneSided ? 2 * (size - 1) : size;
}

void InferShapes(Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  Shape shape = operation.InputShape();
  Require(shape.size() >= 2 && (MayBeEqual(shape.back(), 1) || shape.back() == 2),
          "the input must be [..., 1] or [..., 2], but is ", operation.Input().info);
  if (fourier.axis == kUnknown) {
    std::ranges::fill(shape, kOpen);
  } else {
    const int64_t length = LengthOf(operation);
    Require(length != 0, "the signal is empty");
    shape[AxisOf(operation)] = length != kOpen && fourier.oneSided && !fourier.inverse ? (length / 2) + 1 : length;
  }
  shape.back() = fourier.oneSided && fourier.inverse ? 1 : 2;
  operation.SetShape(std::move(shape));
}

/// Cooley and Tukey's recursion on the smallest factor of the length, for every `stride`th element of a signal.
void Transform(const Complex* signal, size_t stride, const Signal& roots, Complex* result, Complex* scratch) {
  const size_t length = roots.size() / stride;
  if (length == 1) {
    *result = *signal;
    return;
  }
  size_t factor = 2;
  while (length % factor != 0) ++factor;
  const size_t part = length / factor;
  for (size_t i = 0; i < factor; ++i) {
    Transform(signal + (i * stride), stride * factor, roots, scratch + (i * part), result + (i * part));
  }
  for (size_t k = 0; k < length; ++k) {
    Complex sum;
    for (size_t i = 0, turn = 0; i < factor; ++i, turn = (turn + k) % length) {
      const Complex value = scratch[(i * part) + (k % part)];
      const Complex root = roots[turn * stride];
      sum.real += (value.real * root.real) - (value.imaginary * root.imaginary);
      sum.imaginary += (value.real * root.imaginary) + (value.imaginary * root.real);
    }
    result[k] = sum;
  }
}

void Compute(Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  const size_t axis = AxisOf(operation);
  const auto linesOf = [&](const Shape& shape) { return Lines(Shape(shape.begin(), shape.end() - 1), axis, axis + 1); };
  const Lines from = linesOf(operation.InputShape());
  const Lines to = linesOf(operation.OutputShape());
  const auto inputParts = static_cast<size_t>(operation.InputShape().back());
  const auto outputParts = static_cast<size_t>(operation.OutputShape().back());
  const int64_t length = LengthOf(operation);
  const bool isMirrored = fourier.inverse && fourier.oneSided;
  const double scale = fourier.inverse ? 1 / static_cast<double>(length) : 1;

  Signal roots(static_cast<size_t>(length));
  for (size_t i = 0; i < roots.size(); ++i) {
    const double angle =
        (fourier.inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    roots[i] = {std::cos(angle), std::sin(angle)};
  }
  const Reals input = Read<double>(operation.Input());
  Reals output(operation.Output().info.ElementCount());
  Signal signal(roots.size());
  Signal result(roots.size());
  Signal scratch(roots.size());
  for (int64_t line = 0; line < to.Count(); ++line) {
    for (int64_t i = 0; i < length; ++i) {
      const int64_t source = isMirrored ? std::min(i, length - i) : i;
      if (source >= from.length) continue;
      const double* parts = &input[from.At(line, source) * inputParts];
      signal[static_cast<size_t>(i)] = {parts[0], inputParts == 1 ? 0 : parts[1] * (source == i ? 1 : -1)};
    }
    Transform(signal.data(), 1, roots, result.data(), scratch.data());
    for (int64_t i = 0; i < to.length; ++i) {
      double* parts = &output[to.At(line, i) * outputParts];
      parts[0] = scale * result[static_cast<size_t>(i)].real;
      if (outputParts == 2) parts[1] = scale * result[static_cast<size_t>(i)].imaginary;
    }
  }
  Write(operation.Output(), output);
}

}  // namespace

const LayerDefinition kFourierLayer = {.inputs = "input, length?, axis?",
                                       .inferTypes = RequireSameFloatTypes,
                                       .inferShapes = InferShapes,
                                       .compute = Compute};

}  // namespace weft
