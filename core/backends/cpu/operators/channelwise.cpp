#include <algorithm>

#include "backends/cpu/operators/convolution.h"
#include "backends/cpu/operators/image.h"
#include "backends/cpu/operators/moves.h"
#include "backends/cpu/weights/panels.h"
#include "codegen/wasm/kernels/channelwise.h"
#include "codegen/wasm/kernels/product.h"
#include "layers/pooling.h"

namespace weft::cpu {
namespace {

using codegen::WindowFunction;

struct Channelwise {
  WindowFunction function;
  bool countsPadding = false;
  Address weights = Address::None;
  Address bias = Address::None;
  /// Whether the kernel's channels are a panel's worth of neighbouring pixels, in an image of one channel.
  bool spansPixels = false;
  DataType type = DataType::Float32;
};

void ScheduleChannelwise(Schedule& schedule, const WindowedImage& image, const Channelwise& work, const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  const int tilePixels = codegen::ChannelwiseTilePixels(schedule.GetTarget());
  const codegen::RowPlan row = codegen::PlanRow(image.x, tilePixels, image.isWidthFixed);
  const int32_t inputStride = SpecSize(image.channels, image.areChannelsFixed);
  const codegen::ChannelwiseSpec spec{
      .row = row.spec,
      .function = work.function,
      .channels = work.spansPixels ? codegen::kPanelColumns : inputStride,
      .inputStride = inputStride,
      .outputStride = sink.SpecStride(),
      .tapRows = work.weights != Address::None ? Narrow(image.z.kernel * image.y.kernel) : 0,
      .tapPlanes = SpecSize(1, AlwaysHasOneTap(image.z)),
      .countsPadding = work.countsPadding ? 1 : 0,
      .paddingAfter = work.countsPadding ? Narrow(image.x.after) : 0,
      .type = static_cast<int32_t>(work.type)};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  const auto countAveraged = [&](const WindowAxis& axis, int64_t output) {
    return work.function == WindowFunction::Average ? CountAveragedCells(axis, output % axis.output, work.countsPadding)
                                                    : 1;
  };
  for (int64_t line = 0; line < image.CountLines(); ++line) {
    const WindowedImage::TapRows taps = image.TapRowsAt(line, image.x.kernel * codegen::kPanelStepBytes);
    const int64_t averagedRows = countAveraged(image.z, line / image.y.output) * countAveraged(image.y, line);
    schedule.Call(kernel, codegen::ChannelwiseArguments{
                              .input = taps.input,
                              .weights = Skip(work.weights, taps.first * image.x.kernel * codegen::kPanelColumns),
                              .bias = work.bias,
                              .middlePixels = row.middlePixels,
                              .channels = Narrow(image.channels),
                              .tapRows = taps.arguments,
                              .averagedRows = static_cast<float>(std::max<int64_t>(averagedRows, 1)),
                              .destination = sink.At(line * image.x.output)});
  }
  schedule.Barrier(image.CountLines() * image.x.output * std::max<int64_t>(image.channels, spec.channels) *
                   image.CountTaps() / 6);
}

/// A large window's maximum is that of its columns' maxima, which neighbouring windows share.
void TakeColumnMaximaFirst(Schedule& schedule, WindowedImage& image, const Channelwise& work) {
  constexpr int64_t kLeastSharing = 4;
  if (image.y.kernel < kLeastSharing || image.x.kernel < kLeastSharing * image.x.stride) return;
  WindowedImage columns = image;
  columns.x = {.input = image.x.input, .output = image.x.input};
  image.address = schedule.Scratch(image.CountLines() * image.x.input * image.channels);
  image.batch = image.CountLines();
  image.z = image.y = {};
  ScheduleChannelwise(schedule, columns, work,
                      {.address = image.address, .stride = image.channels, .isStrideFixed = image.areChannelsFixed});
}

class DepthwiseConvolution final : public Head {
 public:
  DepthwiseConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation), matrix_{filter.Taps(), filter.outputs, 1, filter.Taps()} {
    if (filter.isConstant) weights_ = Pack(*filter.weights, matrix_);
    if (!operation.Has(2)) zeroBias_ = Tensor::Zeros({.shape = {filter.outputs}});
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageOf(*operation_);
    image.areChannelsFixed = true;
    const int64_t outputs = operation_->OutputShape().back();
    if (outputs != image.channels) RepeatChannels(schedule, image, outputs / image.channels);
    PadWideEdges(schedule, image, 0);
    const Channelwise work{.function = WindowFunction::WeightedSum,
                           .weights = weights_.HasMemory() ? AddressOf(weights_)
                                                           : SchedulePack(schedule, operation_->Input(1), 0, matrix_),
                           .bias = operation_->Has(2) ? BiasOf(*operation_) : AddressOf(zeroBias_)};
    ScheduleChannelwise(schedule, image, work, outlet.Open(outputs, /*areColumnsFixed=*/true));
  }

 private:
  void RepeatChannels(Schedule& schedule, WindowedImage& image, int64_t times) const {
    const int64_t count = Volume(operation_->InputShape());
    const Address repeated = schedule.Scratch(count * times);
    ScheduleCopy(schedule, image.address, repeated, {.sizes = {count, times}, .strides = {{1, 0}, {times, 1}}},
                 /*isFixed=*/true);
    image.address = repeated;
    image.channels *= times;
  }

  const Operation* operation_;
  StridedMatrix matrix_;
  Tensor weights_;
  Tensor zeroBias_;
};

/// With one channel in and out, vectors run along the row. It is padded to whole panels, and so are the results.
class OneChannelConvolution final : public Head {
 public:
  OneChannelConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation), weights_(Pack(*filter.weights, {filter.Taps(), kSpan, 1, 0})) {}

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageOf(*operation_);
    image.areChannelsFixed = true;
    const int64_t width = image.x.output;
    const int64_t paddedWidth = image.x.output = RoundUp(width, kSpan);
    PadEdges(schedule, image, 0);
    image.x.stride = kSpan;
    image.x.output /= kSpan;

    const Address bias = schedule.Scratch(kSpan);
    if (operation_->Has(2)) {
      ScheduleCopy(schedule, BiasOf(*operation_), bias, {.sizes = {kSpan}, .strides = {{0}, {1}}}, /*isFixed=*/true);
    } else {
      ScheduleFill(schedule, 0, bias, kSpan);
    }
    const Address results = schedule.Scratch(image.CountLines() * paddedWidth);
    ScheduleChannelwise(
        schedule, image,
        {.function = WindowFunction::WeightedSum, .weights = AddressOf(weights_), .bias = bias, .spansPixels = true},
        {.address = results, .stride = kSpan, .isStrideFixed = true});
    ScheduleCopy(schedule, results, outlet.OpenPlain(),
                 {.sizes = {image.CountLines(), width}, .strides = {{paddedWidth, 1}, {width, 1}}}, /*isFixed=*/false);
  }

 private:
  static constexpr int64_t kSpan = codegen::kPanelColumns;

  const Operation* operation_;
  Tensor weights_;
};

}  // namespace

std::unique_ptr<Head> CreateOneChannelConvolution(const Operation& operation, const Filter& filter) {
  return std::make_unique<OneChannelConvolution>(operation, filter);
}

std::unique_ptr<Head> CreateDepthwiseConvolution(const Operation& operation, const Filter& filter) {
  return std::make_unique<DepthwiseConvolution>(operation, filter);
}

void PlanPooling(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const auto& pooling = operation.As<PoolingDescriptor>();
  const bool isMax = pooling.function == PoolingFunction::Max;
  WindowedImage image = ImageOf(operation);
  // Narrow integers go in words, as if each of those were a float.
  image.channels = image.PixelBytes() / kFloatBytes;
  image.elementBytes = kFloatBytes;
  const Channelwise work{.function = isMax ? WindowFunction::Maximum : WindowFunction::Average,
                         .countsPadding = !isMax && pooling.countPadding,
                         .type = operation.InputType()};
  // An average has to know where the edges were.
  if (isMax) PadWideEdges(schedule, image, codegen::LowestWordOf(work.type));
  if (isMax) TakeColumnMaximaFirst(schedule, image, work);
  ScheduleChannelwise(schedule, image, work, outlet.Open(image.channels, image.areChannelsFixed));
}

}  // namespace weft::cpu
