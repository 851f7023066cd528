#include "layers/resize.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/lines.h"

namespace weft {
namespace {

struct Scaling {
  int64_t input;
  int64_t output;
  double scale;
};

/// One for each axis of the input.
std::vector<Scaling> ScalingsOf(const Operation& operation) {
  const auto& resize = operation.As<ResizeDescriptor>();
  const Shape& shape = operation.InputShape();
  const std::vector<size_t> axes = ResolveAxes(resize.axes.empty() ? AllAxes(shape.size()) : resize.axes, shape.size());
  Require(resize.sizes.size() + resize.scales.size() == axes.size() && (resize.sizes.empty() || resize.scales.empty()),
          "either sizes or scales must have ", axes.size(), " entries, and the other none");
  std::vector<Scaling> scalings;
  for (const int64_t size : shape) scalings.push_back({size, size, 1});
  for (size_t i = 0; i < axes.size(); ++i) {
    auto& [input, output, scale] = scalings[axes[i]];
    if (resize.sizes.empty()) {
      scale = resize.scales[i];
      const bool isPending = std::isnan(scale) && operation.Has(2) && !operation.Input(2).HasMemory();
      Require(isPending || scale > 0, "a scale must be above 0, but is ", scale);
      output = input == kOpen || isPending ? kOpen : TruncateToInteger(static_cast<double>(input) * scale);
    } else {
      Require(resize.sizes[i] >= 0 || resize.sizes[i] == kUnknown, "the sizes ", resize.sizes, " can't be negative");
      output = resize.sizes[i] == kUnknown ? kOpen : resize.sizes[i];
      Require(input != 0 || output <= 0, "an empty axis can't be enlarged");
      scale = input > 0 ? static_cast<double>(output) / static_cast<double>(input) : 1;
    }
  }
  return scalings;
}

void InferShapes(Operation& operation) {
  Shape shape;
  for (const Scaling& scaling : ScalingsOf(operation)) shape.push_back(scaling.output);
  operation.SetShape(std::move(shape));
}

double SourceCoordinate(ResizeCoordinates coordinates, const Scaling& scaling, double output) {
  if (coordinates == ResizeCoordinates::HalfPixel) return ((output + 0.5) / scaling.scale) - 0.5;
  if (coordinates == ResizeCoordinates::Asymmetric) return output / scaling.scale;
  if (scaling.output == 1) return 0;
  return output * static_cast<double>(scaling.input - 1) / static_cast<double>(scaling.output - 1);
}

double RoundCoordinate(ResizeRounding rounding, double coordinate) {
  // Dividing by the scale can land a hair off a whole or half number that it should hit.
  constexpr double kSlack = 1e-9;
  if (rounding == ResizeRounding::HalfUp) return std::floor(coordinate + 0.5 + kSlack);
  if (rounding == ResizeRounding::HalfDown) return std::ceil(coordinate - 0.5 - kSlack);
  return rounding == ResizeRounding::Floor ? std::floor(coordinate + kSlack) : std::ceil(coordinate - kSlack);
}

ResizeAxis ListTaps(const ResizeDescriptor& resize, size_t axis, const Scaling& scaling) {
  const bool isNearest = resize.method == ResizeMethod::Nearest;
  ResizeAxis taps{.axis = axis, .size = scaling.output, .tapsPerOutput = isNearest ? 1U : 2U};
  const auto addTap = [&](double position, double weight) {
    taps.sources.push_back(std::clamp<int64_t>(TruncateToInteger(position), 0, scaling.input - 1));
    taps.weights.push_back(weight);
  };
  for (int64_t output = 0; output < scaling.output; ++output) {
    const double coordinate = SourceCoordinate(resize.coordinates, scaling, static_cast<double>(output));
    if (isNearest) {
      addTap(RoundCoordinate(resize.rounding, coordinate), 1);
    } else {
      const double below = std::floor(coordinate);
      addTap(below, 1 - (coordinate - below));
      addTap(std::ceil(coordinate), coordinate - below);
    }
  }
  return taps;
}

void Compute(Operation& operation) {
  Shape shape = operation.InputShape();
  Reals values = Read<double>(operation.Input());
  for (const ResizeAxis& taps : ResizeAxesOf(operation)) {
    const Lines lines(shape, taps.axis, taps.axis + 1);
    shape[taps.axis] = taps.size;
    Reals resized(TensorInfo{.shape = shape, .type = DataType::Float64}.ElementCount());
    double* next = resized.data();
    for (Indexer at({lines.outer, taps.size}); at; ++at, next += lines.inner) {
      for (size_t i = 0; i < taps.tapsPerOutput; ++i) {
        const size_t tap = (static_cast<size_t>(at[1]) * taps.tapsPerOutput) + i;
        const double* source = values.data() + (((at[0] * lines.length) + taps.sources[tap]) * lines.inner);
        for (int64_t k = 0; k < lines.inner; ++k) next[k] += taps.weights[tap] * source[k];
      }
    }
    values = std::move(resized);
  }
  Write(operation.Output(), values);
}

}  // namespace

std::vector<ResizeAxis> ResizeAxesOf(const Operation& operation) {
  const std::vector<Scaling> scalings = ScalingsOf(operation);
  std::vector<ResizeAxis> axes;
  for (size_t axis = scalings.size(); axis-- > 0;) {
    const Scaling& scaling = scalings[axis];
    if (scaling.output != scaling.input || scaling.scale != 1) {
      axes.push_back(ListTaps(operation.As<ResizeDescriptor>(), axis, scaling));
    }
  }
  return axes;
}

const LayerDefinition kResizeLayer = {
    .inputs = "input, sizes?, scales?", .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
