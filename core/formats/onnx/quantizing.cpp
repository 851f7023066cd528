#include "formats/onnx/quantizing.h"

#include <cmath>

#include "graph/quantizing.h"

namespace weft::onnx {

Value PerAxis(const Node& node, Value parameter, Value x, int64_t axis) {
  if (parameter == nullptr) return nullptr;
  const TensorInfo& info = parameter->GetTensorInfo();
  if (info.hasRank && info.shape.empty()) return parameter;
  if (info.IsFixed() && Volume(info.shape) == 1) return node.Reshape(parameter, Shape());
  return RankOf(parameter) == 1 && RankOf(x) != 1 ? node.AlignWith(parameter, x, axis) : parameter;
}

Value Spread(Node& node, Value parameter) {
  const int64_t axis = node.GetInt("axis", 1);
  const int64_t block = node.GetInt("block_size", 0);
  if (block <= 0 || parameter == nullptr) return PerAxis(node, parameter, node.Input(), axis);
  return node.Gather(parameter, node.Over(node.Count(node.Size(node.Input(), axis)), block), axis);
}

Value ScaleAt(const Node& node, size_t input, std::string_view tensor) {
  Value scale = node.Input(input);
  if (scale->known.HasMemory()) {
    for (const double each : Read<double>(scale->known)) {
      Require(each != 0 && std::isfinite(each), "the tensor '", tensor, "' has the scale ", each,
              ", but a scale must be finite and not 0");
    }
  }
  Value real = node.Cast(scale, DataType::Float32);
  if (scale->GetLayer().GetType() == LayerType::Input && !scale->GetLayer().isAuxiliary) {
    const AssertDescriptor rule{Text("the input '", scale->name, "' is a scale, which must be finite and not 0")};
    Value magnitude = node.Unary(UnaryOperation::Abs, real);
    node.AddLayer(rule, {node.Compare(ComparisonOperation::Greater, magnitude, 0)});
    node.AddLayer(rule, {node.Compare(ComparisonOperation::Less, magnitude, std::numeric_limits<double>::infinity())});
  }
  return real;
}

Value DequantizeInput(const Node& node, size_t input) {
  Value x = node.Input(input);
  return node.Add(DequantizeDescriptor{}, x, PerAxis(node, ScaleAt(node, input + 1, x->name), x, -1),
                  PerAxis(node, node.OptionalInput(input + 2), x, -1));
}

Value QuantizeTo(const Node& node, Value real, size_t scale, DataType type) {
  Value zeroPoint = PerAxis(node, node.OptionalInput(scale + 1), real, -1);
  return node.Add(QuantizeDescriptor{zeroPoint != nullptr ? TypeOf(zeroPoint) : type}, real,
                  PerAxis(node, ScaleAt(node, scale, node.OutputName()), real, -1), zeroPoint);
}

Value MultiplyIntegers(const Node& node, Value a, Value zeroOfA, Value b, Value zeroOfB, Value bias) {
  Value input = Center(node, a, PerAxis(node, zeroOfA, a, -2));
  return node.Add(MatMulDescriptor{}, input, CenterWeights(node, b, PerAxis(node, zeroOfB, b, -1)), bias);
}

DynamicallyQuantized QuantizeDynamically(const Node& node, Value input) {
  auto [scale, depth] = FindDynamicRange(node, input);
  Value zeroPoint = node.Add(QuantizeDescriptor{DataType::Uint8}, depth, scale);
  return {node.Add(QuantizeDescriptor{DataType::Uint8}, input, scale, zeroPoint), scale, zeroPoint};
}

}  // namespace weft::onnx
