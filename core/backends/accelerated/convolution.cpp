#include "backends/accelerated/convolution.h"

#include <algorithm>

#include "backends/accelerated/products.h"
#include "backends/accelerated/sparse.h"
#include "layers/pad.h"
#include "layers/quantize.h"

namespace weft::accelerated {
namespace {

bool KeepsEveryPixel(const Operation& operation, const Filter& filter) {
  const auto& convolution = operation.As<ConvolutionDescriptor>();

  return filter.Taps() == 1 && filter.strides[0] == 1 && filter.strides[1] == 1 && HasZeroPads(convolution);
}

class DirectConvolution final : public Head {
 public:
  DirectConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation),
        depth_(filter.depth),
        groupOutputs_(filter.outputs / filter.groups),
        isPointwise_(KeepsEveryPixel(operation, filter)) {
    for (int64_t group = 0; group < filter.groups; ++group)
      groups_.push_back(filter.Pack(group * groupOutputs_, groupOutputs_));
    for (Tensor& weights : groups_) packedWeights.push_back(&weights);
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageOf(*operation_);
    image.areChannelsFixed = true;
    if (isPointwise_) {
      const int64_t pixels = image.batch * image.y.input * image.x.input;
      image = {.address = image.address,
               .x = {.input = pixels, .output = pixels},
               .channels = image.channels,
               .isWidthFixed = IsFixed(*operation_, 0),
               .elementBytes = image.elementBytes};
    }
    PadWideEdges(schedule, image, 0);
    const Sink sink = outlet.Open(operation_->OutputShape().back(), /*areColumnsFixed=*/true);
    const int64_t steps = CountSteps(operation_->Input(1), depth_);
    int64_t firstOutput = 0;
    for (const Tensor& weights : groups_) {
      const Panels panels{.address = AddressOf(weights),
                          .columns = groupOutputs_,
                          .depth = image.y.kernel * image.x.kernel * steps,
                          .bias = BiasOf(*operation_, firstOutput),
                          .isInteger = IsIntegerProduct(*operation_)};
      ScheduleConvolution(schedule, image, steps, panels, sink.From(0, firstOutput),
                          {.image = image.y.output * image.x.output, .row = image.x.output});
      image.address = Skip(image.address, depth_, image.elementBytes);
      firstOutput += groupOutputs_;
    }
  }

 private:
  const Operation* operation_;
  int64_t depth_;
  int64_t groupOutputs_;
  bool isPointwise_;
  std::vector<Tensor> groups_;
};

std::unique_ptr<Head> ChooseMethod(const Operation& operation) {
  const Filter filter(operation);
  if (operation.descriptor.Type() == LayerType::TransposeConvolution)
    return CreateTransposeConvolution(operation, filter);
  if (IsIntegerProduct(operation)) return std::make_unique<DirectConvolution>(operation, filter);
  if (filter.depth == 1 && filter.groups > 1 && filter.outputs / filter.groups < codegen::kLanes) {
    return CreateDepthwiseConvolution(operation, filter);
  }
  if (filter.groups == 1 && KeepsEveryPixel(operation, filter)) {
    if (auto sparse = CreateSparseProduct(operation, {filter.depth, filter.outputs, 1, filter.depth})) return sparse;
  }
  if (auto winograd = CreateWinogradConvolution(operation, filter)) return winograd;
  return std::make_unique<DirectConvolution>(operation, filter);
}

}  // namespace

Filter::Filter(const Operation& operation) : weights(&operation.Input(1)) {
  const Shape& shape = operation.InputShape(1);
  outputs = shape.front();
  height = shape.size() == 4 ? shape[1] : 1;
  width = shape.end()[-2];
  depth = shape.back();
  const auto read = [&](const auto& descriptor) {
    groups = descriptor.groups;
    std::ranges::copy_backward(descriptor.strides, strides.end());
    std::ranges::copy_backward(descriptor.dilations, dilations.end());
  };
  if (const auto* convolution = operation.descriptor.If<ConvolutionDescriptor>()) {
    read(*convolution);
  } else {
    read(operation.As<TransposeConvolutionDescriptor>());
  }
  if (!IsOneColumn(operation)) return;
  std::swap(height, width);
  strides = {1, strides[0]};
  dilations = {1, dilations[0]};
}

Tensor Filter::Pack(int64_t first, int64_t count, Ints taps) const {
  if (taps.empty()) taps = AllAxes(static_cast<size_t>(Taps()));
  for (int64_t& tap : taps) tap = ((first * Taps()) + tap) * depth;
  return accelerated::Pack(*weights, {depth, count, 1, Taps() * depth}, taps);
}

Address BiasOf(const Operation& operation, int64_t firstOutput) {
  return operation.Has(2) ? Skip(AddressOf(operation.Input(2)), firstOutput) : 0;
}

std::unique_ptr<Head> CreateConvolution(const Operation& operation) {
  std::unique_ptr<Head> head = ChooseMethod(operation);
  head->copiedConstants.push_back(&operation.Input(1));
  return head;
}

}  // namespace weft::accelerated
