// The fused normalizations, activations and products of onnxruntime's com.microsoft domain.
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

Value WithBias(const Node& node, Value input, size_t bias) {
  return node.OptionalInput(bias) != nullptr ? node.Plus(input, node.Input(bias)) : input;
}

Value Normalize(Node& node, Value input, Value scale, Value bias, bool subtractMean = true) {
  return node.Add(LayerNormalizationDescriptor{-1, node.GetReal("epsilon", 1e-12), subtractMean}, input, scale, bias);
}

Value SkipNormalization(Node& node, bool subtractMean) {
  // The bias comes first, so that it can join the product before it.
  Value sum = node.Plus(WithBias(node, node.Input(0), subtractMean ? 4 : 3), node.Input(1));
  node.SetOutput(3, sum);
  return Normalize(node, sum, node.Input(2), subtractMean ? node.OptionalInput(3) : nullptr, subtractMean);
}

Value EmbedLayerNormalization(Node& node) {
  node.Ignore("mask_index_type");
  Value ids = node.Input(0);
  Value positions = node.OptionalInput(8) != nullptr ? node.Input(8) : node.Count(node.Size(ids, 1));
  Value sum = node.Plus(node.Gather(node.Input(2), ids), node.Gather(node.Input(3), positions));
  if (Value segments = node.OptionalInput(1)) sum = node.Plus(sum, node.Gather(node.Input(4), segments));
  Value mask = node.OptionalInput(7);
  node.SetOutput(1, mask != nullptr ? node.Reduce(ReduceOperation::Sum, mask, {1}, false)
                                    : node.Fill(node.Size(ids, 0), 0, DataType::Int32));
  node.SetOutput(2, sum);
  return Normalize(node, sum, node.Input(5), node.Input(6));
}

Value Gelu(Node& node) { return node.Activate(ActivationFunction::Gelu, WithBias(node, node.Input(), 1)); }

Value FastGelu(Node& node) { return node.Activate(ActivationFunction::GeluTanh, WithBias(node, node.Input(), 1)); }

Value QuickGelu(Node& node) {
  Value x = node.Input();
  return node.Times(x, node.Activate(ActivationFunction::Sigmoid, node.Times(x, node.GetReal("alpha", 1.702))));
}

Value FusedMatMul(Node& node) {
  const auto operand = [&](size_t index, std::string_view movesBatch) {
    return node.GetFlag(movesBatch) ? node.MoveAxis(node.Input(index), 0, -2) : node.Input(index);
  };
  const MatMulDescriptor product{node.GetFlag("transA"), node.GetFlag("transB")};
  return node.Times(node.Add(product, operand(0, "transBatchA"), operand(1, "transBatchB")), node.GetReal("alpha", 1));
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.BiasGelu", Gelu},
    {"com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization},
    {"com.microsoft.FastGelu", FastGelu},
    {"com.microsoft.FusedMatMul", FusedMatMul},
    {"com.microsoft.Gelu", Gelu},
    {"com.microsoft.QuickGelu", QuickGelu},
    {"com.microsoft.SkipLayerNormalization", [](Node& node) { return SkipNormalization(node, true); }},
    {"com.microsoft.SkipSimplifiedLayerNormalization", [](Node& node) { return SkipNormalization(node, false); }},
};

}  // namespace

std::span<const Lowering> MicrosoftLowerings() { return kLowerings; }

}  // namespace weft::onnx
