#include "backends/accelerated/image.h"

#include <algorithm>

#include "backends/accelerated/heads.h"
#include "backends/accelerated/moves.h"

namespace weft::accelerated {

WindowedImage::TapRows WindowedImage::TapRowsAt(int64_t image, int64_t outputRow) const {
  const int64_t top = y.Position(outputRow, 0);
  const int64_t first = std::clamp<int64_t>(DivideRoundingUp(-top, y.dilation), 0, y.kernel);
  const int64_t end = std::clamp(DivideRoundingUp(y.input - top, y.dilation), first, y.kernel);
  const int64_t row = (image * y.input) + (first < end ? y.Position(outputRow, first) : 0);
  return {first, end - first, Skip(address, row * x.input * channels)};
}

WindowedImage ImageOf(const Operation& operation) {
  const Window window = WindowOf(operation);
  const Shape& shape = operation.InputShape();
  const size_t last = shape.size() - 1;
  return {.address = AddressOf(operation.Input()),
          .batch = shape.front(),
          .y = window.size() == 2 ? window.front() : WindowAxis{},
          .x = window.back(),
          .channels = shape.back(),
          .isWidthFixed = IsFixed(operation, 0, last - 1, last),
          .areChannelsFixed = IsFixed(operation, 0, last)};
}

namespace {

int64_t CountPaddingAfter(const WindowAxis& x) {
  return std::max<int64_t>(x.Position(x.output - 1, x.kernel - 1) + 1 - x.input, 0);
}

}  // namespace

bool HasWideEdges(const WindowAxis& x) {
  constexpr int64_t kMostClippedTaps = 80;
  const int64_t clippedOutputs = DivideRoundingUp(std::max<int64_t>(x.before, 0) + CountPaddingAfter(x), x.stride);
  return clippedOutputs * x.kernel > kMostClippedTaps;
}

void PadWideEdges(Schedule& schedule, WindowedImage& image, float value) {
  WindowAxis& x = image.x;
  if (!HasWideEdges(x)) return;
  const int64_t before = std::max<int64_t>(x.before, 0);
  const int64_t width = before + x.input + CountPaddingAfter(x);
  const int64_t rows = image.batch * image.y.input;
  const auto floats = static_cast<int64_t>(TensorInfo{.shape = {rows, width, image.channels}}.ElementCount());
  const Address padded = schedule.Scratch(floats);
  ScheduleFill(schedule, value, padded, floats);
  const int64_t rowFloats = x.input * image.channels;
  ScheduleCopy(schedule, image.address, Skip(padded, before * image.channels),
               {.sizes = {rows, rowFloats}, .strides = {{rowFloats, 1}, {width * image.channels, 1}}},
               /*isFixed=*/false);
  image.address = padded;
  x.input = width;
  x.before -= before;
}

}  // namespace weft::accelerated
