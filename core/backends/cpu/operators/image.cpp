#include "backends/cpu/operators/image.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"

namespace weft::cpu {

namespace {

/// The taps of one output that fall inside the input, and where the first of them reads.
struct InsideTaps {
  InsideTaps(const WindowAxis& axis, int64_t output) {
    first = axis.CountTapsBefore(output, 0);
    count = axis.CountTapsBefore(output, axis.input) - first;
    position = count > 0 ? axis.Position(output, first) : 0;
  }

  int64_t first;
  int64_t count;
  int64_t position;
};

int64_t CountPaddingAfter(const WindowAxis& x) {
  return std::max<int64_t>(x.Position(x.output - 1, x.kernel - 1) + 1 - x.input, 0);
}

bool HasWideEdges(const WindowAxis& x) {
  constexpr int64_t kMostClippedTaps = 80;
  const int64_t clippedOutputs = DivideRoundingUp(std::max<int64_t>(x.before, 0) + CountPaddingAfter(x), x.stride);
  return clippedOutputs * x.kernel > kMostClippedTaps;
}

}  // namespace

bool AlwaysHasOneTap(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.before <= 0 && axis.Contains(axis.Position(axis.output - 1, 0));
}

WindowedImage::TapRows WindowedImage::TapRowsAt(int64_t line, int64_t weightBytes) const {
  const int64_t plane = line / y.output;
  const InsideTaps planes(z, plane % z.output);
  const InsideTaps rows(y, line % y.output);
  const int64_t rowBytes = x.input * PixelBytes();
  const int64_t row = ((((plane / z.output) * z.input) + planes.position) * y.input) + rows.position;
  return {.first = (planes.first * y.kernel) + rows.first,
          .input = Skip(address, row * rowBytes, 1),
          .arguments = {.rows = Narrow(rows.count),
                        .rowStride = Narrow(y.dilation * rowBytes),
                        .planes = Narrow(planes.count),
                        .inputGap = Narrow(((z.dilation * y.input) - (rows.count * y.dilation)) * rowBytes),
                        .weightGap = Narrow((y.kernel - rows.count) * weightBytes)}};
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
          .z = window.size() > 2 ? window.front() : WindowAxis{},
          .y = window.size() > 1 ? window.end()[-2] : WindowAxis{},
          .x = window.back(),
          .channels = shape.back(),
          .isWidthFixed = IsFixed(operation, 0, window.size(), last),
          .areChannelsFixed = IsFixed(operation, 0, last),
          .elementBytes = SizeOf(operation.InputType())};
}

void PadWideEdges(Schedule& schedule, WindowedImage& image, float value) {
  if (HasWideEdges(image.x)) PadEdges(schedule, image, value);
}

void PadEdges(Schedule& schedule, WindowedImage& image, float value) {
  WindowAxis& x = image.x;
  const int64_t before = std::max<int64_t>(x.before, 0);
  const int64_t width = before + x.input + CountPaddingAfter(x);
  const int64_t rows = image.batch * image.z.input * image.y.input;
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

}  // namespace weft::cpu
