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
  return {first, end - first, Skip(address, row * x.input * channels, elementBytes)};
}

bool IsOneColumn(const Operation& operation) {
  const Operation declared(*operation.layer);
  if (declared.OutputShape().size() != 4) return false;
  const WindowAxis x = WindowOf(declared).back();
  return x.input == 1 && x.output == 1 && x.kernel == 1 && x.before == 0;
}

WindowedImage ImageOf(const Operation& operation) {
  Window window = WindowOf(operation);
  if (window.back().input == 1 && IsOneColumn(operation)) window.pop_back();
  const Shape& shape = operation.InputShape();
  const size_t last = shape.size() - 1;
  return {.address = AddressOf(operation.Input()),
          .batch = shape.front(),
          .y = window.size() == 2 ? window.front() : WindowAxis{},
          .x = window.back(),
          .channels = shape.back(),
          .isWidthFixed = IsFixed(operation, 0, window.size(), last),
          .areChannelsFixed = IsFixed(operation, 0, last),
          .elementBytes = SizeOf(operation.InputType())};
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
  const TensorInfo bytes{.shape = {rows, width, image.PixelBytes()}, .type = DataType::Uint8};
  const int64_t floats = DivideRoundingUp(static_cast<int64_t>(bytes.ByteCount()), kFloatBytes);
  const Address padded = schedule.Scratch(floats);
  ScheduleFill(schedule, value, padded, floats);
  const int64_t rowLength = x.input * image.channels;
  ScheduleCopy(schedule, image.address, Skip(padded, before * image.channels, image.elementBytes),
               {.sizes = {rows, rowLength}, .strides = {{rowLength, 1}, {width * image.channels, 1}}},
               /*isFixed=*/false, static_cast<int>(image.elementBytes));
  image.address = padded;
  x.input = width;
  x.before -= before;
}

}  // namespace weft::accelerated
