// What onnxruntime's quantizers write besides the standard operators.
#include <algorithm>

#include "formats/onnx/operators.h"
#include "formats/onnx/quantizing.h"
#include "formats/onnx/windows.h"

namespace weft::onnx {
namespace {

using enum DataType;

Value QuantizeLikeInput(const Node& node, Value real, size_t scale = 3) {
  return QuantizeTo(node, real, scale, TypeOf(node.Input()));
}

template <BinaryOperation kOperation>
Value Arithmetic(Node& node) {
  Value a = DequantizeInput(node, 0);
  return QuantizeLikeInput(node, node.Binary(kOperation, a, DequantizeInput(node, 3)), 6);
}

Value Activate(const Node& node, ActivationFunction function, std::optional<double> alpha = {}) {
  return QuantizeLikeInput(node, node.Activate(function, DequantizeInput(node, 0), alpha));
}

template <Value (*kAverage)(Node&, Value)>
Value Pool(Node& node) {
  Value x = DequantizeInput(node, 0);
  if (!node.GetFlag("channels_last")) return QuantizeLikeInput(node, kAverage(node, x));
  return QuantizeLikeInput(node, node.ChannelsLast(kAverage(node, node.ChannelsFirst(x, RankOf(x))), RankOf(x)));
}

Value Concat(Node& node) {
  Producers parts;
  for (size_t i = 2; i < node.inputs.size(); i += 3) parts.emplace_back(DequantizeInput(node, i));
  return QuantizeTo(node, node.Add(ConcatDescriptor{node.GetInt("axis")}, parts), 0, TypeOf(node.Input(2)));
}

Value Softmax(Node& node) {
  Value x = DequantizeInput(node, 0);
  const int64_t axis = node.GetInt("axis", -1);
  if (node.GetInt("opset") >= 13) return QuantizeLikeInput(node, node.Add(SoftmaxDescriptor{axis}, x));
  return node.Reshape(QuantizeLikeInput(node, node.Add(SoftmaxDescriptor{}, node.Flatten(x, axis))), node.Sizes(x));
}

Value ReduceMean(Node& node) {
  const ReduceDescriptor mean{ReduceOperation::Mean, node.GetInts("axes"), node.GetFlag("keepdims", true)};
  return QuantizeLikeInput(node, node.Add(mean, DequantizeInput(node, 0)));
}

Value Where(Node& node) {
  Value a = DequantizeInput(node, 1);
  return QuantizeTo(node, node.Select(node.Input(), a, DequantizeInput(node, 4)), 7, TypeOf(node.Input(1)));
}

Value Gemm(Node& node) {
  Value a = node.GetFlag("transA") ? node.Transpose(node.Input(0), {1, 0}) : node.Input(0);
  Value b = node.GetFlag("transB") ? node.Transpose(node.Input(3), {1, 0}) : node.Input(3);
  Value sums = MultiplyIntegers(node, a, node.OptionalInput(2), b, node.OptionalInput(5), node.OptionalInput(6));
  Value scale = node.Times(ScaleAt(node, 1, node.Input(0)->name), node.GetReal("alpha", 1));
  Value real = node.Add(DequantizeDescriptor{}, sums, node.Times(scale, ScaleAt(node, 4, node.Input(3)->name)));
  return node.OptionalInput(7) != nullptr ? QuantizeLikeInput(node, real, 7) : real;
}

/// The weights are input 1, and have their scale at that input.
Value ScaleSums(const Node& node, Value sums, Value scaleOfA, size_t scaleOfB, Value bias) {
  Value scale = PerAxis(node, ScaleAt(node, scaleOfB, node.Input(1)->name), sums, -1);
  Value real = node.Times(node.Add(DequantizeDescriptor{}, sums, scale), scaleOfA);
  return bias != nullptr ? node.Plus(real, node.Cast(bias, Float32)) : real;
}

Value DynamicQuantizeMatMul(Node& node) {
  auto [a, scale, zeroPoint] = QuantizeDynamically(node, node.Input());
  Value sums = MultiplyIntegers(node, a, zeroPoint, node.Input(1), node.OptionalInput(3));
  return ScaleSums(node, sums, scale, 2, node.OptionalInput(4));
}

Value MatMulIntegerToFloat(Node& node) {
  Value sums = MultiplyIntegers(node, node.Input(0), node.OptionalInput(4), node.Input(1), node.OptionalInput(5));
  Value real = ScaleSums(node, sums, ScaleAt(node, 2, node.Input()->name), 3, node.OptionalInput(6));
  return node.Cast(real, TypeOf(node.Input(2)));
}

// The cell stays float: only its weights are read as integers.
Value DynamicQuantizeLstm(Node& node) {
  for (const size_t input : {1, 2}) {
    Value weights = node.Input(input);
    const auto perGate = [&](Value parameter) {
      return node.Reshape(parameter, node.Join({node.Size(weights, 0), 1, -1}));
    };
    Value scale = perGate(ScaleAt(node, 6 + (2 * input), weights->name));
    Value real = node.Add(DequantizeDescriptor{}, weights, scale, perGate(node.Input(7 + (2 * input))));
    node.inputs[input] = node.Transpose(real, {0, 2, 1});
  }
  node.inputs.resize(8);
  return std::ranges::find(RecurrentLowerings(), "LSTM", &Lowering::name)->lower(node);
}

// Its scales carry the sign of each block's largest weight, so any number will do.
Value MatMulNBits(Node& node) {
  if (node.OptionalInput(4) != nullptr) Node::Refuse("g_idx");
  const BlockMatMulDescriptor product{.bits = node.GetInt("bits", 4),
                                      .blockSize = node.GetInt("block_size"),
                                      .roundsInput = node.GetInt("accuracy_level", 0) == 4};
  if (product.bits != 2 && product.bits != 4 && product.bits != 8)
    Node::Refuse(Text("a weight of ", product.bits, " bits"));
  const int64_t depth = node.GetInt("K");
  const int64_t outputs = node.GetInt("N");
  Require(depth > 0 && outputs > 0 && product.blockSize > 0 && MayBeEqual(SizeAt(node.Input(), -1), depth),
          "K, N and block_size must be positive, and K the last size of ", node.Input()->GetTensorInfo());
  const int64_t blocks = DivideRoundingUp(depth, product.blockSize);
  const auto floats = [&](Value value, const Shape& shape) {
    return value != nullptr ? node.Reshape(node.Cast(value, Float32), shape) : nullptr;
  };
  Value zeroPoints = node.OptionalInput(3);
  if (zeroPoints != nullptr && TypeOf(zeroPoints) == Uint8) {
    Value bytes = node.Reshape(zeroPoints, Shape{outputs, -1, 1});
    Producers parts;
    for (int64_t bit = 0; bit < 8; bit += product.bits) {
      Value shifted = bit == 0 ? bytes : node.Binary(BinaryOperation::ShiftRight, bytes, bit);
      parts.emplace_back(node.Binary(BinaryOperation::And, shifted, (1 << product.bits) - 1));
    }
    zeroPoints = node.Slice(node.Reshape(node.Add(ConcatDescriptor{-1}, parts), Shape{outputs, -1}), 1, 0, blocks);
  } else {
    zeroPoints = floats(zeroPoints, {outputs, blocks});
  }
  const Producers inputs = {node.Cast(node.Input(), Float32), node.Reshape(node.Input(1), Shape{outputs, blocks, -1}),
                            floats(node.Input(2), {outputs, blocks}), zeroPoints,
                            floats(node.OptionalInput(5), {outputs})};
  return node.Cast(node.Add(product, inputs), TypeOf(node.Input()));
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm},
    {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", MatMulNBits},
    {"com.microsoft.QGemm", Gemm},
    {"com.microsoft.QLinearAdd", Arithmetic<BinaryOperation::Add>},
    {"com.microsoft.QLinearAveragePool", Pool<AveragePool>},
    {"com.microsoft.QLinearConcat", Concat},
    {"com.microsoft.QLinearGlobalAveragePool", Pool<GlobalAveragePool>},
    {"com.microsoft.QLinearLeakyRelu",
     [](Node& node) { return Activate(node, ActivationFunction::LeakyRelu, node.GetReal("alpha", 0.01)); }},
    {"com.microsoft.QLinearMul", Arithmetic<BinaryOperation::Mul>},
    {"com.microsoft.QLinearReduceMean", ReduceMean},
    {"com.microsoft.QLinearSigmoid", [](Node& node) { return Activate(node, ActivationFunction::Sigmoid); }},
    {"com.microsoft.QLinearSoftmax", Softmax},
    {"com.microsoft.QLinearWhere", Where},
};

}  // namespace

std::span<const Lowering> QuantizedMicrosoftLowerings() { return kLowerings; }

}  // namespace weft::onnx
