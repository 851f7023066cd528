#include <algorithm>

#include "formats/armnn/node.h"
#include "formats/common/flat_buffer.h"

namespace weft::armnn {
namespace {

using common::ToInts;

Value Convolve2d(const Node& node) {
  const auto& entry = node.Entry<Convolution2dEntry>();
  const auto& f = Present(entry.fields());
  ConvolutionDescriptor convolution{.strides = {f.stride_y(), f.stride_x()},
                                    .dilations = {f.dilation_y(), f.dilation_x()},
                                    .padBefore = {f.top(), f.left()},
                                    .padAfter = {f.bottom(), f.right()}};
  Value input = node.ImageInput(f.layout());
  Value weights = node.Parameter(1, entry.weights());
  const Shape& shape = FixedShape(weights, 4);
  if (node.kind == Kind::DepthwiseConvolution2d) {
    convolution.groups = SizeAt(input, 3);
    weights = node.hasOldDepthwiseWeights
                  ? node.Reshape(node.Transpose(weights, {1, 0, 2, 3}), Shape{-1, shape[2], shape[3], 1})
                  : node.Transpose(weights, {3, 1, 2, 0});
  } else if (IsChannelsFirst(f.layout())) {
    weights = node.MoveAxis(weights, 1, -1);
  }
  return node.ImageOutput(
      f.layout(), node.Add(convolution, input, weights, f.has_bias() ? node.Parameter(2, entry.bias()) : nullptr));
}

Value Convolve3d(const Node& node) {
  const auto& f = node.Fields<Convolution3dEntry>();
  const ConvolutionDescriptor convolution{.strides = {f.stride_z(), f.stride_y(), f.stride_x()},
                                          .dilations = {f.dilation_z(), f.dilation_y(), f.dilation_x()},
                                          .padBefore = {f.front(), f.top(), f.left()},
                                          .padAfter = {f.back(), f.bottom(), f.right()}};
  return node.ImageOutput(f.layout(),
                          node.Add(convolution, node.ImageInput(f.layout()), node.MoveAxis(node.Input(1), -1, 0),
                                   f.has_bias() ? node.Parameter(2, nullptr) : nullptr));
}

Value TransposeConvolve(const Node& node) {
  const auto& entry = node.Entry<TransposeConvolutionEntry>();
  const auto& f = Present(entry.fields());
  const bool isChannelsFirst = IsChannelsFirst(f.layout());
  TransposeConvolutionDescriptor convolution{.strides = {f.stride_y(), f.stride_x()},
                                             .padBefore = {f.top(), f.left()},
                                             .padAfter = {f.bottom(), f.right()},
                                             .outputPadding = {0, 0}};
  Value input = node.ImageInput(f.layout());
  Value weights = node.Parameter(1, entry.weights());
  if (isChannelsFirst) weights = node.MoveAxis(weights, 1, -1);
  // An explicit output shape is in the file only as that of the slot.
  const TensorInfo& declared = node.outputInfos[0];
  for (size_t i = 0; i < 2 && declared.IsFixed() && declared.shape.size() == 4; ++i) {
    const int64_t spare = ((FixedShape(input, 4)[i + 1] - 1) * convolution.strides[i]) + FixedShape(weights, 4)[i + 1] -
                          convolution.padBefore[i] - declared.shape[i + (isChannelsFirst ? 2 : 1)];
    convolution.padAfter[i] = std::max<int64_t>(spare, 0);
    convolution.outputPadding[i] = std::max<int64_t>(-spare, 0);
  }
  return node.ImageOutput(
      f.layout(), node.Add(convolution, input, weights, f.has_bias() ? node.Parameter(2, entry.bias()) : nullptr));
}

Value Pool(const Node& node, PoolingDescriptor pooling, uint8_t function, Layout layout) {
  constexpr uint8_t kL2 = 2;
  pooling.function = Choose(function, {PoolingFunction::Max, PoolingFunction::Average, PoolingFunction::Average});
  pooling.countPadding = pooling.countPadding && pooling.function == PoolingFunction::Average;
  Value input = node.ImageInput(layout);
  const bool isGlobal = pooling.strides == Ints(pooling.strides.size());
  for (size_t i = 0; i < pooling.window.size(); ++i) {
    if (!pooling.countPadding && std::max(pooling.padBefore[i], pooling.padAfter[i]) >= pooling.window[i]) {
      Fail(ErrorCode::Unsupported, "the window ", pooling.window, " must be larger than its padding");
    }
    if (!isGlobal) continue;
    pooling.strides[i] =
        FixedShape(input, pooling.window.size() + 2)[i + 1] + pooling.padBefore[i] + pooling.padAfter[i];
    pooling.window[i] = std::min(pooling.window[i], pooling.strides[i]);
    pooling.roundUp = false;
  }
  Value result = node.Add(pooling, function == kL2 ? node.Unary(UnaryOperation::Square, input) : input);
  return node.ImageOutput(layout, function == kL2 ? node.Unary(UnaryOperation::Sqrt, result) : result);
}

Value Pool2d(const Node& node) {
  const auto& f = node.Fields<Pooling2dEntry>();
  return Pool(node,
              {.window = {f.height(), f.width()},
               .strides = {f.stride_y(), f.stride_x()},
               .padBefore = {f.top(), f.left()},
               .padAfter = {f.bottom(), f.right()},
               .roundUp = f.rounds_up(),
               .countPadding = !f.excludes_padding()},
              f.function(), f.layout());
}

Value Pool3d(const Node& node) {
  const auto& f = node.Fields<Pooling3dEntry>();
  return Pool(node,
              {.window = {f.depth(), f.height(), f.width()},
               .strides = {f.stride_z(), f.stride_y(), f.stride_x()},
               .padBefore = {f.front(), f.top(), f.left()},
               .padAfter = {f.back(), f.bottom(), f.right()},
               .roundUp = f.rounds_up(),
               .countPadding = !f.excludes_padding()},
              f.function(), f.layout());
}

Value NormalizeLocally(const Node& node) {
  const auto& f = node.Fields<NormalizationEntry>();
  if (f.is_local_contrast()) Fail(ErrorCode::Unsupported, "local contrast is not supported");
  const int64_t radius = f.size() / 2;
  const int64_t size = (2 * radius) + 1;
  Value x = node.ImageInput(f.layout());
  if (!f.is_within_channel())
    return node.ImageOutput(f.layout(), node.Add(NormalizationDescriptor{size, f.alpha(), f.beta(), f.k()}, x));
  const PoolingDescriptor mean{.function = PoolingFunction::Average,
                               .window = {size, size},
                               .strides = {1, 1},
                               .padBefore = {radius, radius},
                               .padAfter = {radius, radius},
                               .countPadding = true};
  const auto width = static_cast<double>(size);
  Value sum = node.Times(node.Add(mean, node.Unary(UnaryOperation::Square, x)), f.alpha() * width * width);
  return node.ImageOutput(f.layout(),
                          node.Times(x, node.Binary(BinaryOperation::Power, node.Plus(sum, f.k()), -f.beta())));
}

Value NormalizeBatch(const Node& node) {
  const auto& entry = node.Entry<BatchNormalizationEntry>();
  const auto& f = Present(entry.fields());
  const auto load = [&](const ConstTensor* tensor) { return node.ToFloat(node.Load(tensor)); };
  Value deviation = node.Unary(UnaryOperation::Sqrt, node.Plus(load(entry.variance()), f.epsilon()));
  Value scale = node.Over(load(entry.gamma()), deviation);
  Value shift = node.Minus(load(entry.beta()), node.Times(load(entry.mean()), scale));
  return node.ImageOutput(f.layout(), node.Plus(node.Times(node.ImageInput(f.layout()), scale), shift));
}

Value NormalizeInstance(const Node& node) {
  const auto& f = node.Fields<InstanceNormalizationEntry>();
  Value x = node.ImageInput(f.layout());
  x = node.Minus(x, node.Reduce(ReduceOperation::Mean, x, {1, 2}));
  Value variance = node.Reduce(ReduceOperation::Mean, node.Unary(UnaryOperation::Square, x), {1, 2});
  Value scale = node.Times(node.Unary(UnaryOperation::Rsqrt, node.Plus(variance, f.epsilon())), f.gamma());
  return node.ImageOutput(f.layout(), node.Plus(node.Times(x, scale), f.beta()));
}

Value NormalizeL2(const Node& node) {
  const auto& f = node.Fields<L2NormalizationEntry>();
  Value x = node.Input();
  const int64_t axis = IsChannelsFirst(f.layout()) ? -3 : -1;
  // A tensor that lacks the axis has one channel.
  Value sum = node.Unary(UnaryOperation::Square, x);
  if (RankOf(x) >= -axis) sum = node.Reduce(ReduceOperation::Sum, sum, {axis});
  return node.Times(x, node.Unary(UnaryOperation::Rsqrt, node.Binary(BinaryOperation::Maximum, sum, f.epsilon())));
}

template <class Fields>
Value Resize(const Node& node, const Fields& f, bool isBilinear) {
  return node.ImageOutput(f.layout(), common::Resize(node, node.ImageInput(f.layout()), {f.height(), f.width()},
                                                     isBilinear ? ResizeMethod::Linear : ResizeMethod::Nearest,
                                                     f.align_corners(), f.half_pixel()));
}

Value MoveBlocks(const Node& node) {
  const auto& f = node.Fields<BlocksEntry>();
  Value input = node.ImageInput(f.layout());
  return node.ImageOutput(f.layout(), node.kind == Kind::DepthToSpace ? common::DepthToSpace(node, input, f.size())
                                                                      : common::SpaceToDepth(node, input, f.size()));
}

Value MoveBatches(const Node& node) {
  const auto& f = node.Fields<BatchesEntry>();
  const auto move = node.kind == Kind::BatchToSpaceNd ? common::BatchToSpace : common::SpaceToBatch;
  return node.ImageOutput(f.layout(), move(node, node.ImageInput(f.layout()), ToInts(f.block()), ToInts(f.margins())));
}

}  // namespace

Value LowerImageLayer(const Node& node) {
  // clang-format off
  switch (node.kind) {
    case Kind::BatchNormalization: return NormalizeBatch(node);
    case Kind::BatchToSpaceNd:
    case Kind::SpaceToBatchNd: return MoveBatches(node);
    case Kind::Convolution2d:
    case Kind::DepthwiseConvolution2d: return Convolve2d(node);
    case Kind::Convolution3d: return Convolve3d(node);
    case Kind::DepthToSpace:
    case Kind::SpaceToDepth: return MoveBlocks(node);
    case Kind::InstanceNormalization: return NormalizeInstance(node);
    case Kind::L2Normalization: return NormalizeL2(node);
    case Kind::Normalization: return NormalizeLocally(node);
    case Kind::Pooling2d: return Pool2d(node);
    case Kind::Pooling3d: return Pool3d(node);
    case Kind::Resize: return Resize(node, node.Fields<ResizeEntry>(), node.Fields<ResizeEntry>().is_bilinear());
    case Kind::ResizeBilinear: return Resize(node, node.Fields<ResizeBilinearEntry>(), true);
    case Kind::TransposeConvolution2d: return TransposeConvolve(node);
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace weft::armnn
