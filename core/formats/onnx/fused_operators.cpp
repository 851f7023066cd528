// What onnxruntime's optimizer makes of a product and the activation after it. Ours fuses the parts again.
#include "formats/onnx/operators.h"
#include "formats/onnx/windows.h"

namespace weft::onnx {
namespace {

Value FusedConv(Node& node) {
  using enum ActivationFunction;
  Value sum = Convolve(node, node.Input(0), node.Input(1), node.OptionalInput(2));
  if (Value addend = node.OptionalInput(3)) sum = node.Plus(sum, addend);
  constexpr ActivationFunction kFunctions[] = {Linear, Relu, Sigmoid, Tanh, LeakyRelu, HardSigmoid, BoundedRelu};
  constexpr size_t kParameterCounts[] = {0, 0, 0, 0, 1, 2, 2};
  const size_t choice = node.GetChoice("activation", "Identity, Relu, Sigmoid, Tanh, LeakyRelu, HardSigmoid, Clip");
  const Reals parameters = node.GetReals("activation_params");
  Require(parameters.size() == kParameterCounts[choice], "activation_params must have ", kParameterCounts[choice],
          " entries");
  ActivationDescriptor activation{kFunctions[choice]};
  if (activation.function == Linear) return sum;
  if (activation.function == BoundedRelu) return node.Clamp(sum, parameters[0], parameters[1]);
  if (!parameters.empty()) activation.alpha = parameters[0];
  if (parameters.size() > 1) activation.beta = parameters[1];
  return node.Add(activation, sum);
}

// The node is read as a Gemm, and then as the activation, whose own attributes it holds under a prefix.
Value FusedGemm(Node& node) {
  constexpr std::string_view kPrefix = "activation_";
  Value product = FindLowering("Gemm")->lower(node);
  node.GetChoice("activation",
                 "Relu, Elu, HardSigmoid, LeakyRelu, Selu, Sigmoid, Softplus, Softsign, Tanh, ThresholdedRelu");
  const Lowering* activation = FindLowering(node.GetText("activation"));
  Require(activation != nullptr, "the attribute 'activation' is missing");
  for (Node::Attribute& attribute : node.attributes) {
    if (attribute.isRead) attribute.name = "";
    if (attribute.name.starts_with(kPrefix)) attribute.name.remove_prefix(kPrefix.size());
  }
  node.inputs = {product};
  return activation->lower(node);
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.FusedConv", FusedConv},
    {"com.microsoft.FusedGemm", FusedGemm},
};

}  // namespace

std::span<const Lowering> FusedLowerings() { return kLowerings; }

}  // namespace weft::onnx
