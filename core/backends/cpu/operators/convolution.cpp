#include "backends/cpu/operators/convolution.h"

#include <algorithm>

#include "backends/cpu/operators/products.h"
#include "backends/cpu/operators/sparse.h"
#include "layers/pad.h"
#include "layers/product_weights.h"
#include "layers/quantize.h"

namespace weft::cpu {
namespace {

class DirectConvolution final : public Head {
 public:
  DirectConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation),
        form_(filter.form),
        depth_(filter.depth),
        groups_(filter.groups),
        groupOutputs_(filter.outputs / filter.groups) {
    for (int64_t group = 0; filter.isConstant && group < groups_; ++group) {
      packed_.push_back(filter.Pack(group * groupOutputs_, groupOutputs_));
      form_.Inspect(packed_.back());
    }
    for (Tensor& weights : packed_) packedWeights.push_back(&weights);
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    WindowedImage image = ImageToConvolve(schedule, *operation_);
    const Sink sink = outlet.Open(operation_->OutputShape().back(), /*areColumnsFixed=*/true);
    const int64_t steps = form_.CountSteps(depth_);
    const int64_t depth = image.CountTaps() * steps;
    for (int64_t group = 0; group < groups_; ++group) {
      const int64_t firstOutput = group * groupOutputs_;
      const Address weights = packed_.empty() ? SchedulePack(schedule, operation_->Input(1), firstOutput * depth,
                                                             {depth, groupOutputs_, 1, depth})
                                              : AddressOf(packed_[static_cast<size_t>(group)]);
      const Panels panels{.address = weights,
                          .columns = groupOutputs_,
                          .depth = depth,
                          .bias = BiasOf(*operation_, firstOutput),
                          .form = form_};
      ScheduleConvolution(schedule, image, steps, panels, sink.From(0, firstOutput));
      image.address = Skip(image.address, depth_, image.elementBytes);
    }
  }

 private:
  const Operation* operation_;
  WeightForm form_;
  int64_t depth_;
  int64_t groups_;
  int64_t groupOutputs_;
  /// For each group, if the weights are constant.
  std::vector<Tensor> packed_;
};

std::unique_ptr<Head> ChooseMethod(const Operation& operation, const Filter& filter) {
  if (operation.descriptor.Type() == LayerType::TransposeConvolution)
    return CreateTransposeConvolution(operation, filter);
  if (IsIntegerProduct(operation)) return std::make_unique<DirectConvolution>(operation, filter);
  if (filter.depth == 1 && filter.groups > 1 && filter.outputs / filter.groups < codegen::kLanes) {
    return CreateDepthwiseConvolution(operation, filter);
  }
  if (!filter.isConstant) return std::make_unique<DirectConvolution>(operation, filter);
  if (filter.depth == 1 && filter.outputs == 1 && filter.strides.back() == 1) {
    return CreateOneChannelConvolution(operation, filter);
  }
  if (filter.groups == 1 && KeepsEveryPixel(operation)) {
    if (auto sparse = CreateSparseProduct(operation, {filter.depth, filter.outputs, 1, filter.depth})) return sparse;
  }
  if (auto winograd = CreateWinogradConvolution(operation, filter)) return winograd;
  return std::make_unique<DirectConvolution>(operation, filter);
}

}  // namespace

Filter::Filter(const Operation& operation)
    : weights(&operation.Input(1)),
      isConstant(operation.layer->GetSource(1)->GetLayer().GetType() == LayerType::Constant),
      form(WeightForm::Of(operation).value()) {
  const Shape& shape = operation.layer->GetSource(1)->GetTensorInfo().shape;
  outputs = shape.front();
  planes = shape.size() > 4 ? shape[1] : 1;
  height = shape.size() > 3 ? shape.end()[-3] : 1;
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
  strides = {1, 1, strides[1]};
  dilations = {1, 1, dilations[1]};
}

Tensor Filter::Pack(int64_t first, int64_t count, Ints taps) const {
  if (taps.empty()) taps = AllAxes(static_cast<size_t>(Taps()));
  for (int64_t& tap : taps) tap = ((first * Taps()) + tap) * depth;
  return cpu::Pack(*weights, {depth, count, 1, Taps() * depth}, taps, form);
}

bool KeepsEveryPixel(const Operation& operation) {
  const Shape& filter = operation.layer->GetSource(1)->GetTensorInfo().shape;
  const auto& convolution = operation.As<ConvolutionDescriptor>();
  return Volume(filter, 1, filter.size() - 1) == 1 && HasZeroPads(convolution) &&
         std::ranges::count(convolution.strides, 1) == std::ssize(convolution.strides);
}

WindowedImage ImageToConvolve(Schedule& schedule, const Operation& operation) {
  WindowedImage image = ImageOf(operation);
  image.areChannelsFixed = true;
  if (KeepsEveryPixel(operation)) {
    const int64_t pixels = image.batch * image.z.input * image.y.input * image.x.input;
    image = {.address = image.address,
             .x = {.input = pixels, .output = pixels},
             .channels = image.channels,
             .isWidthFixed = IsFixed(operation, 0),
             .elementBytes = image.elementBytes};
  }
  PadWideEdges(schedule, image, 0);
  return image;
}

Address BiasOf(const Operation& operation, int64_t firstOutput) {
  return operation.Has(2) ? Skip(AddressOf(operation.Input(2)), firstOutput) : Address::None;
}

std::unique_ptr<Head> CreateConvolution(const Operation& operation) {
  const Filter filter(operation);
  if (WidensToFloats(operation)) {
    std::unique_ptr<Head> winograd = CreateWinogradConvolution(operation, filter);
    return winograd ? std::move(winograd) : CreateBlockProduct(operation);
  }
  std::unique_ptr<Head> head = ChooseMethod(operation, filter);
  if (filter.isConstant) head->copiedConstants.push_back(&operation.Input(1));
  return head;
}

}  // namespace weft::cpu
