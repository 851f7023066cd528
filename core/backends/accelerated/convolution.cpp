#include "backends/accelerated/convolution.h"

#include <algorithm>

#include "backends/accelerated/products.h"

namespace weft::accelerated {
namespace {

bool IsPointwise(const WindowAxis& axis) { return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input; }

class DirectConvolution final : public Head {
 public:
  DirectConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation), depth_(filter.depth), groupOutputs_(filter.outputs / filter.groups) {
    const int64_t panelDepth = filter.Taps() * filter.depth;
    for (int64_t group = 0; group < filter.groups; ++group) {
      groups_.push_back(
          Pack(filter.weights + (group * groupOutputs_ * panelDepth), {panelDepth, groupOutputs_, 1, panelDepth}));
    }
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageOf(*operation_);
    image.areChannelsFixed = true;
    if (IsPointwise(image.y) && IsPointwise(image.x)) {
      const int64_t pixels = image.batch * image.y.input * image.x.input;
      image = {.address = image.address,
               .x = {.input = pixels, .output = pixels},
               .channels = image.channels,
               .isWidthFixed = IsFixed(*operation_, 0)};
    }
    PadWideEdges(schedule, image, 0);
    const Sink sink = outlet.Open(operation_->OutputShape().back(), /*areColumnsFixed=*/true);
    int64_t firstOutput = 0;
    for (const Tensor& weights : groups_) {
      const Panels panels{.address = AddressOf(weights),
                          .columns = groupOutputs_,
                          .depth = image.y.kernel * image.x.kernel * depth_,
                          .bias = BiasOf(*operation_, firstOutput)};
      ScheduleConvolution(schedule, image, depth_, panels, sink.From(0, firstOutput),
                          {.image = image.y.output * image.x.output, .row = image.x.output});
      image.address = Skip(image.address, depth_);
      firstOutput += groupOutputs_;
    }
  }

 private:
  const Operation* operation_;
  int64_t depth_;
  int64_t groupOutputs_;
  std::vector<Tensor> groups_;
};

std::unique_ptr<Head> ChooseMethod(const Operation& operation) {
  const Filter filter(operation);
  if (operation.descriptor.Type() == LayerType::TransposeConvolution)
    return CreateTransposeConvolution(operation, filter);
  if (filter.depth == 1 && filter.groups > 1 && filter.outputs / filter.groups < codegen::kLanes) {
    return CreateDepthwiseConvolution(operation, filter);
  }
  if (auto winograd = CreateWinogradConvolution(operation, filter)) return winograd;
  return std::make_unique<DirectConvolution>(operation, filter);
}

}  // namespace

Filter::Filter(const Operation& operation) : weights(operation.Input(1).Elements<float>().data()) {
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
