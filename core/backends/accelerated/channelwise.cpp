#include <algorithm>
#include <limits>

#include "backends/accelerated/convolution.h"
#include "backends/accelerated/image.h"
#include "backends/accelerated/moves.h"
#include "codegen/kernels/channelwise.h"
#include "layers/pooling.h"

namespace weft::accelerated {
namespace {

using codegen::kLanes;
using codegen::WindowFunction;

struct Channelwise {
  WindowFunction function;
  bool countsPadding = false;
  Address weights = 0;
  Address bias = 0;
};

void ScheduleChannelwise(Schedule& schedule, const WindowedImage& image, const Channelwise& work, const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  const int tilePixels = codegen::ChannelwiseTilePixels(schedule.GetTarget());
  const codegen::RowPlan row = codegen::PlanRow(image.x, tilePixels, image.isWidthFixed);
  const codegen::ChannelwiseSpec spec{.row = row.spec,
                                      .function = work.function,
                                      .channels = SpecSize(image.channels, image.areChannelsFixed),
                                      .outputStride = sink.SpecStride(),
                                      .tapRows = work.weights != 0 ? Narrow(image.y.kernel) : 0,
                                      .countsPadding = work.countsPadding ? 1 : 0,
                                      .paddingAfter = work.countsPadding ? Narrow(image.x.after) : 0};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  for (int64_t line = 0; line < image.batch * image.y.output; ++line) {
    const int64_t y = line % image.y.output;
    const WindowedImage::TapRows taps = image.TapRowsAt(line / image.y.output, y);
    const int64_t averagedRows =
        work.function == WindowFunction::Average ? CountAveragedCells(image.y, y, work.countsPadding) : 1;
    schedule.Call(kernel,
                  codegen::ChannelwiseArguments{.input = taps.input,
                                                .weights = Skip(work.weights, taps.first * image.x.kernel * kLanes),
                                                .bias = work.bias,
                                                .middlePixels = row.middlePixels,
                                                .channels = Narrow(image.channels),
                                                .tapRows = Narrow(taps.count),
                                                .tapRowStride = image.TapRowStrideBytes(),
                                                .rowScale = 1 / static_cast<float>(std::max<int64_t>(averagedRows, 1)),
                                                .destination = sink.At(line * image.x.output)});
  }
  schedule.Barrier(image.batch * image.y.output * image.x.output * image.channels * image.y.kernel * image.x.kernel /
                   6);
}

class DepthwiseConvolution final : public Head {
 public:
  DepthwiseConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation), weights_(Tensor::Zeros({.shape = {RoundUp(filter.outputs, kLanes), filter.Taps()}})) {
    const auto taps = static_cast<size_t>(filter.Taps());
    const std::span<const float> given = filter.weights->Elements<float>();
    const std::span<float> packed = weights_.Elements<float>();
    for (size_t channel = 0; std::cmp_less(channel, filter.outputs); ++channel) {
      for (size_t tap = 0; tap < taps; ++tap) {
        packed[(((channel / kLanes * taps) + tap) * kLanes) + (channel % kLanes)] = given[(channel * taps) + tap];
      }
    }
    if (!operation.Has(2)) zeroBias_ = Tensor::Zeros({.shape = {filter.outputs}});
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageOf(*operation_);
    image.areChannelsFixed = true;
    const int64_t outputs = operation_->OutputShape().back();
    if (outputs != image.channels) RepeatChannels(schedule, image, outputs / image.channels);
    PadWideEdges(schedule, image, 0);
    const Channelwise work{.function = WindowFunction::WeightedSum,
                           .weights = AddressOf(weights_),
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
  Tensor weights_;
  Tensor zeroBias_;
};

}  // namespace

std::unique_ptr<Head> CreateDepthwiseConvolution(const Operation& operation, const Filter& filter) {
  return std::make_unique<DepthwiseConvolution>(operation, filter);
}

void PlanPooling(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const auto& pooling = operation.As<PoolingDescriptor>();
  const bool isMax = pooling.function == PoolingFunction::Max;
  WindowedImage image = ImageOf(operation);
  // An average has to know where the edges were.
  if (isMax) PadWideEdges(schedule, image, -std::numeric_limits<float>::infinity());
  const Channelwise work{.function = isMax ? WindowFunction::Maximum : WindowFunction::Average,
                         .countsPadding = !isMax && pooling.countPadding};
  ScheduleChannelwise(schedule, image, work, outlet.Open(image.channels, image.areChannelsFixed));
}

}  // namespace weft::accelerated
