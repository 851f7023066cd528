#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum ReduceOperation;
using enum UnaryOperation;

double EpsilonOf(Node& node) { return node.GetReal("epsilon", 1e-5); }

/// Multiplies and adds along axis 1.
Value ScaleChannels(const Node& node, Value x, Value scale, Value bias) {
  const auto aligned = [&](Value value) {
    return node.AlignWith(node.Cast(value, TypeOf(x)), x, RankOf(x) > 1 ? 1 : 0);
  };
  return node.Plus(node.Times(x, aligned(scale)), aligned(bias));
}

Value Variance(const Node& node, Value x, Value mean, const Ints& axes) {
  return node.Reduce(Mean, node.Unary(Square, node.Minus(x, mean)), axes);
}

Value BatchNormalization(Node& node) {
  // The shapes of the parameters say all that `spatial` does.
  node.Ignore("is_test, spatial");
  if (node.Opset() < 14 && node.WantsOutput(1)) Node::Refuse("training before opset 14");
  const double momentum = node.GetReal("momentum", 0.9);
  Value x = node.Input();
  // In float16, a small variance plus epsilon would be lost.
  const DataType type = TypeOf(x) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  Value mean = node.Cast(node.Input(3), type);
  Value variance = node.Cast(node.Input(4), type);
  if (node.GetFlag("training_mode")) {
    Value channels = node.Flatten(node.MoveAxis(node.Cast(x, type), 1, 0), 1);
    const auto update = [&](size_t output, Value running, Value current) {
      current = node.Squeeze(current, 1);
      node.SetOutput(output, node.Cast(node.Plus(node.Times(running, momentum), node.Times(current, 1 - momentum)),
                                       TypeOf(node.Input(3))));
      return current;
    };
    Value currentMean = node.Reduce(Mean, channels, {1});
    mean = update(1, mean, currentMean);
    variance = update(2, variance, Variance(node, channels, currentMean, {1}));
  }
  Value scale = node.Over(node.Cast(node.Input(1), type), node.Unary(Sqrt, node.Plus(variance, EpsilonOf(node))));
  return ScaleChannels(node, x, scale, node.Minus(node.Cast(node.Input(2), type), node.Times(mean, scale)));
}

Value InstanceNormalization(Node& node) {
  return ScaleChannels(node, node.Add(LayerNormalizationDescriptor{2, EpsilonOf(node)}, node.Input()), node.Input(1),
                       node.Input(2));
}

Value GroupNormalization(Node& node) {
  node.Ignore("stash_type");
  const bool isScaledByGroup = node.Opset() < 21;
  Value x = node.ReshapeTail(node.Input(), 1, {node.GetInt("num_groups"), -1});
  x = node.Add(LayerNormalizationDescriptor{2, EpsilonOf(node)}, x);
  if (isScaledByGroup) x = ScaleChannels(node, x, node.Input(1), node.Input(2));
  x = node.Reshape(x, node.Sizes(node.Input()));
  return isScaledByGroup ? x : ScaleChannels(node, x, node.Input(1), node.Input(2));
}

Value LayerNormalization(Node& node) {
  const LayerNormalizationDescriptor normalization{node.GetInt("axis", -1), EpsilonOf(node)};
  const DataType statisticsType = node.GetType("stash_type", DataType::Float32);
  if (node.WantsOutput(1) || node.WantsOutput(2)) {
    Value x = node.Cast(node.Input(), statisticsType);
    Ints axes;
    for (int64_t axis = PositionOf(x, normalization.axis); axis < RankOf(x); ++axis) axes.push_back(axis);
    Value mean = node.Reduce(Mean, x, axes);
    node.SetOutput(1, mean);
    node.SetOutput(2, node.Unary(Rsqrt, node.Plus(Variance(node, x, mean, axes), normalization.epsilon)));
  }
  return node.Add(normalization, node.Input(), node.Input(1), node.OptionalInput(2));
}

Value RmsNormalization(Node& node) {
  node.Ignore("stash_type");
  const DataType type = TypeOf(node.Input(1));
  const DataType wider = SizeOf(type) > SizeOf(TypeOf(node.Input())) ? type : TypeOf(node.Input());
  const LayerNormalizationDescriptor normalization{node.GetInt("axis", -1), EpsilonOf(node), false};
  return node.Cast(node.Add(normalization, node.Cast(node.Input(), wider), node.Cast(node.Input(1), wider)), type);
}

Value MeanVarianceNormalization(Node& node) {
  const Ints axes = node.Has("axes") ? node.GetInts("axes") : Ints{0, 2, 3};
  Value x = node.Input();
  Value mean = node.Reduce(Mean, x, axes);
  Value deviation = node.Unary(Sqrt, Variance(node, x, mean, axes));
  return node.Over(node.Minus(x, mean), node.Plus(deviation, node.GetReal("epsilon", 1e-9)));
}

Value LpNormalization(Node& node) {
  const int64_t p = node.GetInt("p", 2);
  Require(p == 1 || p == 2, "p must be 1 or 2, but is ", p);
  Value norm = node.Reduce(Sum, node.Unary(p == 1 ? Abs : Square, node.Input()), {node.GetInt("axis", -1)});
  if (p == 2) norm = node.Unary(Sqrt, norm);
  return node.Over(node.Input(), node.Select(node.Compare(ComparisonOperation::Equal, norm, 0), 1, norm));
}

Value Lrn(Node& node) {
  const int64_t size = node.GetInt("size");
  const NormalizationDescriptor normalization{size, node.GetReal("alpha", 1e-4) / static_cast<double>(size),
                                              node.GetReal("beta", 0.75), node.GetReal("bias", 1)};
  const int64_t rank = RankOf(node.Input());
  return node.ChannelsFirst(node.Add(normalization, node.ChannelsLast(node.Input(), rank)), rank);
}

/// Before opset 13, these operators took all the axes from `axis` on as one.
Value ApplyAlongAxis(Node& node, Value (*apply)(const Node&, Value, int64_t axis)) {
  Value x = node.Input();
  const int64_t axis = node.GetInt("axis", node.Opset() < 13 ? 1 : -1);
  const TensorInfo& info = x->GetTensorInfo();
  if (node.Opset() >= 13 || axis == -1 || (info.hasRank && PositionOf(x, axis) == RankOf(x) - 1))
    return apply(node, x, axis);
  return node.Reshape(apply(node, node.Flatten(x, axis), 1), node.Sizes(x));
}

template <bool kLogarithm>
Value Softmax(const Node& node, Value x, int64_t axis) {
  return node.Add(SoftmaxDescriptor{.axis = axis, .logarithm = kLogarithm}, x);
}

Value Hardmax(const Node& node, Value x, int64_t axis) {
  Value best = &node.AddLayer(TopKDescriptor{.axis = axis}, {x}).GetOutputSlot(1);
  return node.Cast(
      node.Compare(ComparisonOperation::Equal, best, node.AlignWith(node.Count(node.Size(x, axis)), x, axis)),
      TypeOf(x));
}

constexpr Lowering kLowerings[] = {
    {"BatchNormalization", BatchNormalization},
    {"GroupNormalization", GroupNormalization},
    {"Hardmax", [](Node& node) { return ApplyAlongAxis(node, Hardmax); }},
    {"InstanceNormalization", InstanceNormalization},
    {"LRN", Lrn},
    {"LayerNormalization", LayerNormalization},
    {"LogSoftmax", [](Node& node) { return ApplyAlongAxis(node, Softmax<true>); }},
    {"LpNormalization", LpNormalization},
    {"MeanVarianceNormalization", MeanVarianceNormalization},
    {"RMSNormalization", RmsNormalization},
    // One of onnxruntime's own, though it is in the standard domain.
    {"SimplifiedLayerNormalization", RmsNormalization},
    {"Softmax", [](Node& node) { return ApplyAlongAxis(node, Softmax<false>); }},
};

}  // namespace

std::span<const Lowering> NormalizationLowerings() { return kLowerings; }

}  // namespace weft::onnx
