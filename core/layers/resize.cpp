#include "layers/resize.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/lines.h"

namespace weft {
namespace {

/// onnxruntime takes a coordinate this near to a half for a tie.
constexpr float kTieWidth = 1e-6F;

struct Scaling {
  int64_t input;
  int64_t output;
  double scale;
  double regionStart = 0;
  double regionEnd = 1;
};

void KeepAspect(std::vector<Scaling>& scalings, const std::vector<size_t>& axes, ResizeAspect aspect) {
  double scale = scalings[axes.front()].scale;
  bool isOpen = false;
  for (const size_t axis : axes) {
    scale = aspect == ResizeAspect::Fit ? std::min(scale, scalings[axis].scale) : std::max(scale, scalings[axis].scale);
    isOpen = isOpen || scalings[axis].input == kOpen || scalings[axis].output == kOpen;
  }
  for (const size_t axis : axes) {
    scalings[axis].scale = scale;
    scalings[axis].output =
        isOpen ? kOpen : TruncateToInteger((scale * static_cast<double>(scalings[axis].input)) + 0.5);
  }
}

/// Files hold scales as float32, in which 10 * 0.7 must still give 7.
int64_t ScaledSize(int64_t size, double scale) {
  const double exact = static_cast<double>(size) * scale;
  return TruncateToInteger(exact < 0x1p24 ? static_cast<float>(exact) : exact);
}

/// One for each axis of the input.
std::vector<Scaling> ScalingsOf(const Operation& operation) {
  const auto& resize = operation.As<ResizeDescriptor>();
  const Shape& shape = operation.InputShape();
  const std::vector<size_t> axes = ResolveAxes(resize.axes.empty() ? AllAxes(shape.size()) : resize.axes, shape.size());
  Require(resize.sizes.size() + resize.scales.size() == axes.size() && (resize.sizes.empty() || resize.scales.empty()),
          "either sizes or scales must have ", axes.size(), " entries, and the other none");
  const bool hasRegion = resize.coordinates == ResizeCoordinates::Region;
  Require(!hasRegion || resize.region.size() == 2 * axes.size(), "the region must have ", 2 * axes.size(), " entries");
  std::vector<Scaling> scalings;
  for (const int64_t size : shape) scalings.push_back({size, size, 1});
  for (size_t i = 0; i < axes.size(); ++i) {
    auto& [input, output, scale, regionStart, regionEnd] = scalings[axes[i]];
    if (hasRegion) {
      regionStart = resize.region[i];
      regionEnd = resize.region[axes.size() + i];
    }
    if (resize.sizes.empty()) {
      scale = resize.scales[i];
      const bool isPending = std::isnan(scale) && operation.Has(2) && !operation.Input(2).HasMemory();
      Require(isPending || scale > 0, "a scale must be above 0, but is ", scale);
      output = input == kOpen || isPending ? kOpen : ScaledSize(input, scale);
    } else {
      Require(resize.sizes[i] >= 0 || resize.sizes[i] == kUnknown, "the sizes ", resize.sizes, " can't be negative");
      output = resize.sizes[i] == kUnknown ? kOpen : resize.sizes[i];
      Require(input != 0 || output <= 0, "an empty axis can't be enlarged");
      scale = input > 0 ? static_cast<double>(output) / static_cast<double>(input) : 1;
    }
  }
  if (resize.aspect != ResizeAspect::Stretch && !resize.sizes.empty()) KeepAspect(scalings, axes, resize.aspect);
  // PyTorch and onnxruntime copy an image whose scales are too near 1 to change its size.
  const auto keepsSize = [](const Scaling& scaling) { return scaling.input == scaling.output; };
  if (!hasRegion && (resize.antialias || std::ranges::all_of(scalings, keepsSize))) {
    for (Scaling& scaling : scalings) scaling.scale = keepsSize(scaling) ? 1 : scaling.scale;
  }
  return scalings;
}

void InferShapes(Operation& operation) {
  Shape shape;
  for (const Scaling& scaling : ScalingsOf(operation)) shape.push_back(scaling.output);
  operation.SetShape(std::move(shape));
}

/// Nothing for the kinds of coordinates that have another form.
template <std::floating_point T>
std::optional<ResizeSlope<T>> SlopeOf(ResizeCoordinates coordinates, const Scaling& scaling) {
  using enum ResizeCoordinates;
  if (coordinates == Region || coordinates == HalfPixelSymmetric) return {};
  if (scaling.output == 1 && (coordinates == AlignCorners || coordinates == PytorchHalfPixel)) return {{0, 0, 1, 0}};
  if (coordinates == AlignCorners)
    return {{0, static_cast<T>(scaling.input) - 1, static_cast<T>(scaling.output) - 1, 0}};
  const T shift = coordinates == Asymmetric ? 0 : T{0.5};
  const T offset = coordinates == HalfPixel || coordinates == PytorchHalfPixel ? -shift : 0;
  return {{shift, 1, static_cast<T>(scaling.scale), offset}};
}

template <std::floating_point T>
T SourceCoordinate(ResizeCoordinates coordinates, const Scaling& scaling, T output) {
  if (const auto slope = SlopeOf<T>(coordinates, scaling)) return slope->At(output);
  const auto inputs = static_cast<T>(scaling.input);
  const auto outputs = static_cast<T>(scaling.output);
  const auto scale = static_cast<T>(scaling.scale);
  if (coordinates == ResizeCoordinates::Region) {
    const auto start = static_cast<T>(scaling.regionStart);
    const auto end = static_cast<T>(scaling.regionEnd);
    if (outputs == 1) return T{0.5} * (start + end) * (inputs - 1);
    return (start * (inputs - 1)) + (output * (end - start) * (inputs - 1) / (outputs - 1));
  }
  const T offset = inputs / 2 * (1 - (outputs / (scale * inputs)));
  return static_cast<T>(offset + ((output + 0.5) / scale) - 0.5);
}

/// Where an output pixel lies in the input, as the runtimes that models are checked on work it out for the nearest one.
float NearestCoordinate(const ResizeDescriptor& resize, const Scaling& scaling, float output) {
  using enum ResizeCoordinates;
  const auto inputs = static_cast<float>(scaling.input);
  const auto outputs = static_cast<float>(scaling.output);
  if (resize.multipliesByRatio) {
    if (resize.coordinates == AlignCorners && outputs > 1) return output * ((inputs - 1) / (outputs - 1));
    if (resize.coordinates == Asymmetric) return output * (inputs / outputs);
    if (resize.coordinates == HalfPixel) return ((output + 0.5F) * (inputs / outputs)) - 0.5F;
  }
  return SourceCoordinate(resize.coordinates, scaling, output);
}

double RoundCoordinate(const ResizeDescriptor& resize, double coordinate) {
  const double tieWidth = resize.multipliesByRatio ? 0 : kTieWidth;
  if (resize.rounding == ResizeRounding::HalfUp) return std::floor(coordinate + 0.5 + tieWidth);
  if (resize.rounding == ResizeRounding::HalfDown) return std::ceil(coordinate - 0.5 - tieWidth);
  return resize.rounding == ResizeRounding::Floor ? std::floor(coordinate) : std::ceil(coordinate);
}

/// By how much a filter's reach is divided.
double NarrowingOf(const ResizeDescriptor& resize, const Scaling& scaling) {
  const bool smooths = resize.antialias && resize.method != ResizeMethod::Nearest && scaling.output > 0;
  return smooths ? std::min(scaling.scale, 1.0) : 1;
}

ResizeAxis DescribeAxis(const ResizeDescriptor& resize, size_t axis, const Scaling& scaling) {
  const double narrowing = NarrowingOf(resize, scaling);
  const double radius = std::ceil((resize.method == ResizeMethod::Cubic ? 2 : 1) / narrowing);
  ResizeAxis taps{
      .axis = axis, .size = scaling.output, .tapsPerOutput = OnlyCopies(resize) ? 1 : static_cast<size_t>(2 * radius)};
  if (resize.method == ResizeMethod::Linear && narrowing == 1 && !resize.excludeOutside)
    taps.slope = SlopeOf<double>(resize.coordinates, scaling);
  return taps;
}

/// A cubic filter overshoots, which must not wrap a pixel from white to black.
double RoundToType(double value, DataType type) {
  if (type == DataType::Uint8) value = std::clamp(value, 0.0, 255.0);
  if (type == DataType::Int8) value = std::clamp(value, -128.0, 127.0);
  return std::nearbyint(value);
}

void Compute(Operation& operation) {
  Tensor input = operation.Input();
  Tensor output = operation.Output();
  // A double can't hold every integer of 64 bits, so those that are only copied go as two halves.
  if (operation.As<ResizeDescriptor>().method == ResizeMethod::Nearest && !IsFloat(input.info.type) &&
      SizeOf(input.info.type) == 8) {
    for (Tensor* tensor : {&input, &output}) {
      tensor->info.type = DataType::Uint32;
      tensor->info.shape.push_back(2);
    }
  }
  Shape shape = input.info.shape;
  Reals values = Read<double>(input);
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
  if (!IsFloat(operation.InputType())) {
    for (double& value : values) value = RoundToType(value, operation.InputType());
  }
  Write(output, values);
}

/// One axis may grow before another shrinks.
int64_t CountTaps(const Operation& operation) {
  int64_t taps = 1;
  for (const Scaling& scaling : ScalingsOf(operation)) taps *= std::max(scaling.input, scaling.output);
  return taps;
}

}  // namespace

double FilterWeight(ResizeMethod method, double distance, double cubicCoefficient) {
  const double x = std::abs(distance);
  const double a = cubicCoefficient;
  if (method != ResizeMethod::Cubic) return std::max(1 - x, 0.0);
  if (x <= 1) return ((((a + 2) * x) - (a + 3)) * x * x) + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

void ListResizeTaps(const Operation& operation, ResizeAxis& taps, int64_t first, int64_t end) {
  const auto& resize = operation.As<ResizeDescriptor>();
  const Scaling scaling = ScalingsOf(operation)[taps.axis];
  const bool isNearest = resize.method == ResizeMethod::Nearest;
  const bool hasRegion = resize.coordinates == ResizeCoordinates::Region;
  const double narrowing = NarrowingOf(resize, scaling);
  const auto tapsBelow = static_cast<double>(static_cast<int64_t>((taps.tapsPerOutput - 1) / 2));
  const auto last = static_cast<double>(scaling.input - 1);
  taps.sources.clear();
  taps.weights.clear();
  for (int64_t output = first; output < end; ++output) {
    // The same rounding decides what lies outside a region, whatever the method.
    const float rough = NearestCoordinate(resize, scaling, static_cast<float>(output));
    const bool isInside = !hasRegion || (rough >= 0 && rough <= last);
    double coordinate = isNearest ? rough : SourceCoordinate(resize.coordinates, scaling, static_cast<double>(output));
    if (isNearest) coordinate = std::clamp(RoundCoordinate(resize, coordinate), 0.0, std::max(last, 0.0));
    const double below = std::floor(coordinate);
    double total = 0;
    for (size_t tap = 0; tap < taps.tapsPerOutput; ++tap) {
      const double position = below - tapsBelow + static_cast<double>(tap);
      const bool isLeftOut = !isInside || (resize.excludeOutside && (position < 0 || position > last));
      const double weight =
          isLeftOut ? 0 : FilterWeight(resize.method, (position - coordinate) * narrowing, resize.cubicCoefficient);
      // A tap without weight repeats a pixel that counts, or an infinity beside it would spread.
      taps.sources.push_back(
          std::clamp<int64_t>(TruncateToInteger(weight == 0 ? below : position), 0, scaling.input - 1));
      taps.weights.push_back(weight);
      total += weight;
    }
    for (double& weight : std::span(taps.weights).last(taps.tapsPerOutput)) weight /= total == 0 ? 1 : total;
  }
}

std::vector<ResizeAxis> ResizeAxesOf(const Operation& operation, bool listsTaps) {
  const std::vector<Scaling> scalings = ScalingsOf(operation);
  std::vector<ResizeAxis> axes;
  for (size_t axis = scalings.size(); axis-- > 0;) {
    const Scaling& scaling = scalings[axis];
    if (scaling.output != scaling.input || scaling.scale != 1 || scaling.regionStart != 0 || scaling.regionEnd != 1) {
      axes.push_back(DescribeAxis(operation.As<ResizeDescriptor>(), axis, scaling));
      if (listsTaps) ListResizeTaps(operation, axes.back(), 0, scaling.output);
    }
  }
  return axes;
}

const LayerDefinition kResizeLayer = {.inputs = "input, sizes?, scales?, region?",
                                      .inferShapes = InferShapes,
                                      .compute = Compute,
                                      .countExtraWork = CountTaps};

}  // namespace weft
