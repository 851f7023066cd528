#include <algorithm>
#include <cstring>

#include "formats/tflite/quantization.h"

namespace weft::tflite {
namespace {

weft::Padding PaddingOf(Padding padding) {
  Require(padding == Padding::Same || padding == Padding::Valid, "the padding is neither SAME nor VALID");
  return padding == Padding::Same ? weft::Padding::Same : weft::Padding::Explicit;
}

template <class T>
Value Convolve2D(const Node& node, Value input, Value weights) {
  const T& options = node.GetOptions<T>();
  const int64_t groupChannels = std::max<int64_t>(weights->GetTensorInfo().shape.back(), 1);
  const ConvolutionDescriptor convolution{.strides = {options.stride_h(), options.stride_w()},
                                          .dilations = {options.dilation_h(), options.dilation_w()},
                                          .padding = PaddingOf(options.padding()),
                                          .groups = SizeAt(input, 3) / groupChannels};
  return node.Activate(options.activation(), node.Add(convolution, {input, weights, node.Bias(2)}));
}

Value Conv2D(const Node& node) {
  node.InputShape(1, 4);
  return Convolve2D<Conv2DOptions>(node, MatchWeights(node, node.Input(), 1), node.Input(1));
}

Value DepthwiseConv2D(const Node& node) {
  Require(node.InputShape(1, 4).front() == 1, "the weights must be [1, height, width, outputs]");
  return Convolve2D<DepthwiseOptions>(node, node.Input(), node.Transpose(node.Input(1), {3, 1, 2, 0}));
}

Value Conv3D(const Node& node) {
  const auto& options = node.GetOptions<Conv3DOptions>();
  const ConvolutionDescriptor convolution{
      .strides = {options.stride_d(), options.stride_h(), options.stride_w()},
      .dilations = {options.dilation_d(), options.dilation_h(), options.dilation_w()},
      .padding = PaddingOf(options.padding())};
  Value weights = node.Transpose(node.Input(1), {4, 0, 1, 2, 3});
  return node.Activate(options.activation(), node.Add(convolution, {node.Input(), weights, node.Bias(2)}));
}

Value SpreadImage(const Node& node, size_t input, size_t bias, const Shape& output, const Ints& strides, bool isSame) {
  return SpreadTo(node, {.strides = strides, .dilations = {1, 1}}, {node.Input(input), node.Input(1), node.Bias(bias)},
                  output, isSame);
}

Value TransposeConv(const Node& node) {
  const auto& options = node.GetOptions<TransposeConvOptions>();
  const bool isSame = PaddingOf(options.padding()) == weft::Padding::Same;
  return node.Activate(options.activation(),
                       SpreadImage(node, 2, 3, node.InputInts(0), {options.stride_h(), options.stride_w()}, isSame));
}

/// MediaPipe's own operator, whose options are a C structure.
Value Convolution2DTransposeBias(const Node& node) {
  constexpr int32_t kSame = 1;
  constexpr int32_t kValid = 2;
  struct {
    int32_t padding, strideWidth, strideHeight;
  } options{};
  Require(node.customOptions.size() >= sizeof(options), "its options are cut short");
  std::memcpy(&options, node.customOptions.data(), sizeof(options));
  Require(options.padding == kSame || options.padding == kValid, "the padding is neither SAME nor VALID");
  const Ints strides = {options.strideHeight, options.strideWidth};
  // The file's output shape may add a few cells, but holds only for the input that it was saved with.
  Shape output = node.outputInfos[0].shape;
  output.resize(4);
  for (size_t axis = 1; axis <= 2; ++axis) {
    const int64_t stride = strides[axis - 1];
    const int64_t start = (node.InputShape(0, 4)[axis] - 1) * stride;
    const int64_t least = start + (options.padding == kSame ? 1 : node.InputShape(1, 4)[axis]);
    const Ints saved = ToInts(node.inputTensors[0]->shape());
    if (saved.size() == 4) output[axis] += (node.InputShape(0)[axis] - saved[axis]) * stride;
    if (output[axis] < least || output[axis] >= least + stride)
      output[axis] = options.padding == kSame ? start + stride : least;
  }
  return SpreadImage(node, 0, 2, output, strides, options.padding == kSame);
}

Value Pool(const Node& node, PoolingFunction function, bool ofSquares = false) {
  const auto& options = node.GetOptions<PoolOptions>();
  const PoolingDescriptor pooling{.function = function,
                                  .window = {options.height(), options.width()},
                                  .strides = {options.stride_h(), options.stride_w()},
                                  .padding = PaddingOf(options.padding())};
  Value result = node.Add(pooling, ofSquares ? node.Unary(UnaryOperation::Square, node.Input()) : node.Input());
  return node.Activate(options.activation(), ofSquares ? node.Unary(UnaryOperation::Sqrt, result) : result);
}

Value Resize(const Node& node, ResizeMethod method, bool alignCorners, bool halfPixel) {
  return common::Resize(node, node.Input(), node.InputInts(1), method, alignCorners, halfPixel);
}

Value ResizeBilinear(const Node& node) {
  const auto& options = node.GetOptions<ResizeBilinearOptions>();
  return Resize(node, ResizeMethod::Linear, options.align_corners(), options.half_pixel());
}

Value ResizeNearest(const Node& node) {
  const auto& options = node.GetOptions<ResizeNearestOptions>();
  return Resize(node, ResizeMethod::Nearest, options.align_corners(), options.half_pixel());
}

Value LocalResponseNormalization(const Node& node) {
  const auto& options = node.GetOptions<LocalResponseOptions>();
  const int64_t size = (2 * int64_t{options.radius()}) + 1;
  return node.Add(NormalizationDescriptor{size, options.alpha(), options.beta(), options.bias()}, node.Input());
}

Value DepthToSpace(const Node& node) {
  return common::DepthToSpace(node, node.Input(), node.GetOptions<DepthToSpaceOptions>().block());
}

Value SpaceToDepth(const Node& node) {
  return common::SpaceToDepth(node, node.Input(), node.GetOptions<SpaceToDepthOptions>().block());
}

Value SpaceToBatch(const Node& node) {
  return common::SpaceToBatch(node, node.Input(), node.InputInts(1), node.InputInts(2));
}

Value BatchToSpace(const Node& node) {
  return common::BatchToSpace(node, node.Input(), node.InputInts(1), node.InputInts(2));
}

constexpr Lowering kLowerings[] = {
    {"AVERAGE_POOL_2D", [](const Node& node) { return Pool(node, PoolingFunction::Average); }},
    {"BATCH_TO_SPACE_ND", BatchToSpace},
    {"CONV_2D", Conv2D},
    {"CONV_3D", Conv3D},
    {"Convolution2DTransposeBias", Convolution2DTransposeBias},
    {"DEPTHWISE_CONV_2D", DepthwiseConv2D},
    {"DEPTH_TO_SPACE", DepthToSpace},
    {"L2_POOL_2D", [](const Node& node) { return Pool(node, PoolingFunction::Average, true); }},
    {"LOCAL_RESPONSE_NORMALIZATION", LocalResponseNormalization},
    {"MAX_POOL_2D", [](const Node& node) { return Pool(node, PoolingFunction::Max); }},
    {"RESIZE_BILINEAR", ResizeBilinear},
    {"RESIZE_NEAREST_NEIGHBOR", ResizeNearest},
    {"SPACE_TO_BATCH_ND", SpaceToBatch},
    {"SPACE_TO_DEPTH", SpaceToDepth},
    {"TRANSPOSE_CONV", TransposeConv},
};

}  // namespace

Value SpreadTo(const Node& node, TransposeConvolutionDescriptor descriptor, const Producers& inputs,
               const Shape& output, bool isSame) {
  const Ints& strides = descriptor.strides;
  const size_t rank = strides.size() + 2;
  Require(output.size() == rank && std::ranges::min(strides) > 0, "the output ", output, " or the strides ", strides,
          " are not valid");
  for (size_t axis = 1; axis + 1 < rank; ++axis) {
    const int64_t stride = strides[axis - 1];
    const int64_t kernel = ((common::FixedShape(inputs[1].slot, rank)[axis] - 1) * descriptor.dilations[axis - 1]) + 1;
    const int64_t covered = RoundUp(output[axis], stride) - stride + kernel;
    const int64_t before = isSame ? std::max<int64_t>(covered - output[axis], 0) / 2 : 0;
    const int64_t spare =
        ((common::FixedShape(inputs[0].slot, rank)[axis] - 1) * stride) + kernel - before - output[axis];
    descriptor.padBefore.push_back(before);
    descriptor.padAfter.push_back(std::max<int64_t>(spare, 0));
    descriptor.outputPadding.push_back(std::max<int64_t>(-spare, 0));
  }
  return node.Add(descriptor, inputs);
}

std::span<const Lowering> ImageLowerings() { return kLowerings; }

}  // namespace weft::tflite
