#include "layers/roi_align.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/indexing.h"

namespace weft {
namespace {

constexpr int64_t kMaxSamples = 256;
/// Kernels count pixels in floats.
constexpr int64_t kMaxSide = 1 << 20;

struct Tap {
  size_t pixel;
  double weight;
};

void InferTypes(Operation& operation) {
  Require(IsFloat(operation.InputType()) && operation.InputType(1) == operation.InputType(),
          "the input and the boxes must hold floats of one type");
  RequireIntegers(operation, 2);
}

void InferShapes(Operation& operation) {
  const auto& align = operation.As<RoiAlignDescriptor>();
  const Shape& image = operation.InputShape(0);
  const Shape& boxes = operation.InputShape(1);
  const Shape& images = operation.InputShape(2);
  Require(image.size() == 4 && boxes.size() == 2 && MayBeEqual(boxes[1], 4) && images.size() == 1 &&
              MayBeEqual(boxes[0], images[0]),
          "the input must have 4 axes, the boxes must be [count, 4] and their images [count], but they are ",
          operation.Input(0).info, ", ", operation.Input(1).info, " and ", operation.Input(2).info);
  Require(align.height > 0 && align.width > 0 && align.samples >= 0, "a box needs at least one bin and one sample");
  if (align.samples > kMaxSamples || std::max({image[1], image[2], align.height, align.width}) > kMaxSide) {
    Fail(ErrorCode::LimitExceeded, "along an axis, there can be at most ", kMaxSide, " pixels or bins, and ",
         kMaxSamples, " samples in a bin");
  }
  operation.SetShape({MergeSizes(boxes[0], images[0]), align.height, align.width, image[3]});
}

/// The pixels that one bin reads along an axis, 1 or 2.
std::vector<Tap> ListTaps(const Operation& operation, const double* box, size_t axis, int64_t bin) {
  const auto& align = operation.As<RoiAlignDescriptor>();
  // Rounding decides how many samples a bin takes and which of them are outside, so it is that of the boxes' type.
  const bool isWide = operation.InputType() == DataType::Float64;
  const auto rounded = [&](double x) { return isWide ? x : static_cast<float>(x); };
  const auto edge = [&](size_t i) {
    return rounded(rounded(box[i - axis] * rounded(align.scale)) - (align.halfPixel ? 0.5 : 0));
  };
  const double length = rounded(edge(4) - edge(2));
  const double span =
      rounded((align.halfPixel ? length : Maximum(length, 1.0)) / static_cast<double>(operation.OutputShape()[axis]));
  const double start = rounded(edge(2) + rounded(static_cast<double>(bin) * span));
  const auto size = static_cast<double>(operation.InputShape()[axis]);
  const bool isAdaptive = align.samples == 0;
  const double samples = isAdaptive ? std::ceil(span) : static_cast<double>(align.samples);
  const double skipped =
      isAdaptive ? Maximum(rounded(Minimum(std::floor(rounded(-kRoiMargin - start)), samples - 1)), 0.0) : 0;
  const int64_t count = TruncateToInteger(isAdaptive ? Minimum(samples - skipped, size + (3 * kRoiMargin)) : samples);

  std::vector<Tap> taps;
  const bool isMax = align.function == PoolingFunction::Max;
  const auto add = [&](double pixel, double weight) {
    if (isMax || weight != 0) taps.push_back({static_cast<size_t>(pixel), isMax ? weight : weight / samples});
  };
  for (int64_t i = 0; i < count && size > 0; ++i) {
    const double place =
        rounded(start + rounded(rounded(rounded(skipped + static_cast<double>(i) + 0.5) * span) / samples));
    const bool isInside = place >= -1 && place <= size;
    const double center = isInside ? std::clamp(place, 0.0, size - 1) : 0;
    const double before = align.nearest ? std::nearbyint(center) : std::floor(center);
    const double fraction = align.nearest ? 0 : center - before;
    add(before, isInside ? 1 - fraction : 0);
    if (!align.nearest) add(std::min(before + 1, size - 1), fraction);
  }
  return taps;
}

void Compute(Operation& operation) {
  const Shape& shape = operation.InputShape();
  const Reals input = Read<double>(operation.Input(0));
  const Reals boxes = Read<double>(operation.Input(1));
  const Ints images = Read<int64_t>(operation.Input(2));
  const bool isMax = operation.As<RoiAlignDescriptor>().function == PoolingFunction::Max;
  const auto height = static_cast<size_t>(shape[1]);
  const auto width = static_cast<size_t>(shape[2]);
  const auto channels = static_cast<size_t>(shape[3]);
  Reals output(operation.Output().info.ElementCount());
  double* results = output.data();
  Shape bins = operation.OutputShape();
  bins.pop_back();
  for (Indexer at(bins); at; ++at, results += channels) {
    const auto box = static_cast<size_t>(at[0]);
    if (images[box] < 0 || images[box] >= shape[0]) FailForIndex(images[box], shape[0]);
    const auto image = static_cast<size_t>(images[box]);
    const std::vector<Tap> columns = ListTaps(operation, &boxes[4 * box], 2, at[2]);
    bool isFirst = true;
    for (const Tap& row : ListTaps(operation, &boxes[4 * box], 1, at[1])) {
      for (const Tap& column : columns) {
        const double* pixel = &input[((((image * height) + row.pixel) * width) + column.pixel) * channels];
        for (size_t c = 0; c < channels; ++c) {
          const double term = row.weight * column.weight * pixel[c];
          results[c] = isMax && !isFirst ? Maximum(results[c], term) : results[c] + term;
        }
        isFirst = false;
      }
    }
  }
  Write(operation.Output(), output);
}

int64_t CountTaps(const Operation& operation) {
  return Volume(operation.OutputShape()) * std::min<int64_t>(MostRoiTaps(operation, 1), 1 << 15) *
         std::min<int64_t>(MostRoiTaps(operation, 2), 1 << 15);
}

}  // namespace

int64_t MostRoiTaps(const Operation& operation, size_t axis) {
  const int64_t samples = operation.As<RoiAlignDescriptor>().samples;
  return 2 * (samples > 0 ? samples : operation.InputShape()[axis] + (int64_t{3} * kRoiMargin));
}

const LayerDefinition kRoiAlignLayer = {.inputs = "input, boxes, images",
                                        .inferTypes = InferTypes,
                                        .inferShapes = InferShapes,
                                        .compute = Compute,
                                        .countExtraWork = CountTaps};

}  // namespace weft
