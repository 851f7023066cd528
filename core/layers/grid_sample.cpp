#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/resize.h"

namespace weft {
namespace {

constexpr double kCubicCoefficient = -0.75;

struct Tap {
  int64_t pixel;
  double weight;
};

void InferShapes(Operation& operation) {
  const Shape& image = operation.InputShape(0);
  Shape shape = operation.InputShape(1);
  Require(image.size() >= 3 && shape.size() == image.size() && MayBeEqual(shape[0], image[0]) &&
              MayBeEqual(shape.back(), std::ssize(image) - 2),
          "the input must be [batch, ...space, channels] and the grid [batch, ...outputs, axes], but they are ",
          operation.Input(0).info, " and ", operation.Input(1).info);
  shape.back() = image.back();
  operation.SetShape(std::move(shape));
}

/// Moves a position that lies outside the image to the one that stands in for it.
double ApplyPadding(const GridSampleDescriptor& sample, double position, double size) {
  if (sample.padding == GridPadding::Zeros) return position;
  const double margin = sample.alignCorners ? 0 : 0.5;
  const double span = size - 1 + (2 * margin);
  if (sample.padding == GridPadding::Reflect && span > 0) {
    position = std::abs(std::remainder(position + margin, 2 * span)) - margin;
  }
  return std::min(std::max(position, 0.0), size - 1);
}

/// Extends the taps over the outer axes by those of one more.
void AddAxis(const GridSampleDescriptor& sample, double coordinate, int64_t pixels, std::vector<Tap>& taps) {
  const auto size = static_cast<double>(pixels);
  double center = sample.alignCorners ? (coordinate + 1) / 2 * (size - 1) : (((coordinate + 1) * size) - 1) / 2;
  if (sample.asIndices) center = coordinate;
  const int radius = sample.method == ResizeMethod::Cubic ? 2 : 1;
  if (radius == 1) center = ApplyPadding(sample, center, size);
  if (sample.method == ResizeMethod::Nearest) center = std::nearbyint(center);
  const size_t outer = taps.size();
  for (int offset = 1 - radius; offset <= radius; ++offset) {
    const double position = std::floor(center) + offset;
    const double weight = FilterWeight(sample.method, position - center, kCubicCoefficient);
    const double source = ApplyPadding(sample, position, size);
    const bool isInside = source >= 0 && source < size;
    for (size_t i = 0; i < outer && isInside && weight != 0; ++i) {
      taps.push_back({(taps[i].pixel * pixels) + TruncateToInteger(std::nearbyint(source)), taps[i].weight * weight});
    }
  }
  taps.erase(taps.begin(), taps.begin() + static_cast<ptrdiff_t>(outer));
}

void Compute(Operation& operation) {
  const auto& sample = operation.As<GridSampleDescriptor>();
  const Shape& shape = operation.InputShape();
  const Reals image = Read<double>(operation.Input(0));
  const Reals grid = Read<double>(operation.Input(1));
  Reals output(operation.Output().info.ElementCount());
  const size_t axes = shape.size() - 2;
  const auto channels = static_cast<size_t>(shape.back());
  const auto perBatch = static_cast<size_t>(Volume(operation.OutputShape(), 1, axes + 1));
  std::vector<Tap> taps;
  for (size_t point = 0; point < grid.size() / axes; ++point) {
    taps.assign(1, {static_cast<int64_t>(point / perBatch), 1});
    for (size_t axis = 1; axis <= axes; ++axis) {
      AddAxis(sample, grid[(point * axes) + (sample.asIndices ? axis - 1 : axes - axis)], shape[axis], taps);
    }
    for (const Tap& tap : taps) {
      for (size_t c = 0; c < channels; ++c) {
        output[(point * channels) + c] += tap.weight * image[(static_cast<size_t>(tap.pixel) * channels) + c];
      }
    }
  }
  Write(operation.Output(), output);
}

void InferTypes(Operation& operation) {
  Require(IsFloat(operation.InputType(1)), "the grid must hold floats, but is ", operation.Input(1).info);
}

int64_t CountTaps(const Operation& operation) {
  const size_t axes = operation.InputShape().size() - 2;
  const bool isCubic = operation.As<GridSampleDescriptor>().method == ResizeMethod::Cubic;
  return Volume(operation.OutputShape()) << (isCubic ? 2 * axes : axes);
}

}  // namespace

const LayerDefinition kGridSampleLayer = {.inputs = "input, grid",
                                          .inferTypes = InferTypes,
                                          .inferShapes = InferShapes,
                                          .compute = Compute,
                                          .countExtraWork = CountTaps};

}  // namespace weft
