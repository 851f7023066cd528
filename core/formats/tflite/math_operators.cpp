#include <algorithm>

#include "formats/tflite/quantization.h"
#include "layers/quantize.h"

namespace weft::tflite {
namespace {

template <UnaryOperation kOperation>
Value Unary(const Node& node) {
  return node.Unary(kOperation, node.Input());
}

template <BinaryOperation kOperation>
Value Binary(const Node& node) {
  return node.Binary(kOperation, node.Input(0), node.Input(1));
}

template <BinaryOperation kOperation, class T>
Value Arithmetic(const Node& node) {
  return node.Activate(node.GetOptions<T>().activation(), Binary<kOperation>(node));
}

Value Activate(const Node& node, const ActivationDescriptor& activation) { return node.Add(activation, node.Input()); }

template <ActivationFunction kFunction>
Value Activate(const Node& node) {
  return Activate(node, {kFunction});
}

Value LeakyRelu(const Node& node) {
  return Activate(node, {ActivationFunction::LeakyRelu, node.GetOptions<LeakyReluOptions>().alpha()});
}

Value Gelu(const Node& node) {
  const bool isApproximate = node.GetOptions<GeluOptions>().approximate();
  return Activate(node, {isApproximate ? ActivationFunction::GeluTanh : ActivationFunction::Gelu});
}

/// A float beyond an integer type's range gives its nearer end.
Value Cast(const Node& node) {
  const DataType type = node.outputInfos[0].type;
  Value input = node.Input();
  if (IsFloat(common::TypeOf(input)) && !IsFloat(type) && type != DataType::Bool && type != DataType::Int64) {
    const auto [min, max] = BoundsOf(type);
    input = node.Clamp(node.Cast(input, SizeOf(type) > 2 ? DataType::Float64 : DataType::Float32), min, max);
  }
  return node.Add(CastDescriptor{type}, input);
}

Value BitCast(const Node& node) {
  const DataType type = node.outputInfos[0].type;
  if (SizeOf(type) != SizeOf(common::TypeOf(node.Input())))
    Fail(ErrorCode::Unsupported, "a type of another size is not supported");
  return node.Add(BitCastDescriptor{type}, node.Input());
}

Value RightShift(const Node& node) {
  return node.Binary(BinaryOperation::ShiftRight, node.Input(0),
                     node.Binary(BinaryOperation::Maximum, node.Input(1), 0));
}

Value Dequantize(const Node& node) {
  const TensorInfo& input = node.Input()->GetTensorInfo();
  Require(IsFloat(input.type), "the input, ", input, ", has no scale");
  return node.Add(CastDescriptor{node.outputInfos[0].type}, node.Input());
}

Value Cumsum(const Node& node) {
  const auto& options = node.GetOptions<CumsumOptions>();
  return node.Add(
      CumulativeDescriptor{
          .axis = node.InputInts(1, 1)[0], .exclusive = options.exclusive(), .reverse = options.reverse()},
      node.Input());
}

Value AddN(const Node& node) {
  Value sum = node.Input();
  for (size_t i = 1; i < node.inputs.size(); ++i) sum = node.Binary(BinaryOperation::Add, sum, node.Input(i));
  return sum;
}

Value Reduce(const Node& node, ReduceOperation operation) {
  const Ints axes = node.InputRank() > 0 ? node.DistinctAxes(node.InputInts(1)) : Ints();
  if (axes.empty()) return node.Input();
  return node.Add(ReduceDescriptor{operation, axes, node.GetOptions<ReduceOptions>().keep_dims()}, node.Input());
}

template <ReduceOperation kOperation>
Value Reduce(const Node& node) {
  return Reduce(node, kOperation);
}

Value L2Normalization(const Node& node) {
  constexpr double kLeastNorm = 1e-6;
  Value squares = node.Unary(UnaryOperation::Square, node.Input());
  Value norm = node.Unary(UnaryOperation::Sqrt, node.Add(ReduceDescriptor{ReduceOperation::Sum, {-1}, true}, squares));
  Value divisor = node.Binary(BinaryOperation::Maximum, norm, node.Scalar(kLeastNorm));
  return node.Activate(node.GetOptions<L2NormOptions>().activation(),
                       node.Binary(BinaryOperation::Div, node.Input(), divisor));
}

Value Softmax(const Node& node) {
  return node.Add(SoftmaxDescriptor{.beta = node.GetOptions<SoftmaxOptions>().beta()}, node.Input());
}

Value FullyConnected(const Node& node) {
  const auto& options = node.GetOptions<FullyConnectedOptions>();
  if (options.weights_format() != 0) Fail(ErrorCode::Unsupported, "shuffled weights are not supported");
  if (options.quantization_spec() != nullptr && !options.quantization_spec()->empty())
    Fail(ErrorCode::Unsupported, "quant_spec is not supported");
  const int64_t features = node.InputShape(1, 2)[1];
  Value input = options.keep_dims() ? node.Input() : node.Reshape(node.Input(), {-1, features});
  input = MatchWeights(node, input, -1);
  return node.Activate(options.activation(),
                       node.Add(MatMulDescriptor{.transposeB = true}, {input, node.Input(1), node.OptionalInput(2)}));
}

Value BatchMatMul(const Node& node) {
  const auto& options = node.GetOptions<BatchMatMulOptions>();
  Value a = options.transpose_a() ? node.Input() : MatchWeights(node, node.Input(), -1);
  return node.Add(MatMulDescriptor{options.transpose_a(), options.transpose_b()}, {a, node.Input(1)});
}

constexpr Lowering kLowerings[] = {
    {"ABS", Unary<UnaryOperation::Abs>},
    {"ADD", Arithmetic<BinaryOperation::Add, AddOptions>},
    {"ADD_N", AddN},
    {"ATAN2", Binary<BinaryOperation::Atan2>},
    {"BATCH_MATMUL", BatchMatMul},
    {"BITCAST", BitCast},
    {"BITWISE_XOR", Binary<BinaryOperation::Xor>},
    {"CAST", Cast},
    {"CEIL", Unary<UnaryOperation::Ceil>},
    {"COS", Unary<UnaryOperation::Cos>},
    {"CUMSUM", Cumsum},
    {"DENSIFY", [](const Node& node) { return node.Input(); }},
    {"DEQUANTIZE", Dequantize},
    {"DIV", Arithmetic<BinaryOperation::Div, DivOptions>},
    {"ELU", Activate<ActivationFunction::Elu>},
    {"EXP", Unary<UnaryOperation::Exp>},
    {"FLOOR", Unary<UnaryOperation::Floor>},
    {"FLOOR_DIV", [](const Node& node) { return common::FloorDivide(node, node.Input(0), node.Input(1)); }},
    {"FLOOR_MOD", Binary<BinaryOperation::Modulo>},
    {"FULLY_CONNECTED", FullyConnected},
    {"GELU", Gelu},
    {"HARD_SWISH", Activate<ActivationFunction::HardSwish>},
    {"L2_NORMALIZATION", L2Normalization},
    {"LEAKY_RELU", LeakyRelu},
    {"LOG", Unary<UnaryOperation::Log>},
    {"LOGICAL_AND", Binary<BinaryOperation::And>},
    {"LOGICAL_NOT", Unary<UnaryOperation::Not>},
    {"LOGICAL_OR", Binary<BinaryOperation::Or>},
    {"LOGISTIC", Activate<ActivationFunction::Sigmoid>},
    {"LOG_SOFTMAX", [](const Node& node) { return node.Add(SoftmaxDescriptor{.logarithm = true}, node.Input()); }},
    {"MAXIMUM", Binary<BinaryOperation::Maximum>},
    {"MEAN", Reduce<ReduceOperation::Mean>},
    {"MINIMUM", Binary<BinaryOperation::Minimum>},
    {"MUL", Arithmetic<BinaryOperation::Mul, MulOptions>},
    {"NEG", Unary<UnaryOperation::Neg>},
    {"POW", Binary<BinaryOperation::Power>},
    {"PRELU", Binary<BinaryOperation::Prelu>},
    {"QUANTIZE", Dequantize},
    {"RANGE", [](const Node& node) { return node.Range(node.Input(0), node.Input(1), node.Input(2)); }},
    {"REDUCE_ALL", Reduce<ReduceOperation::Min>},
    {"REDUCE_ANY", Reduce<ReduceOperation::Max>},
    {"REDUCE_MAX", Reduce<ReduceOperation::Max>},
    {"REDUCE_MIN", Reduce<ReduceOperation::Min>},
    {"REDUCE_PROD", Reduce<ReduceOperation::Product>},
    {"RELU", Activate<ActivationFunction::Relu>},
    {"RELU6", [](const Node& node) { return node.Activate(Activation::Relu6, node.Input()); }},
    {"RELU_0_TO_1",
     [](const Node& node) { return Activate(node, {.function = ActivationFunction::BoundedRelu, .max = 1}); }},
    {"RELU_N1_TO_1", [](const Node& node) { return node.Activate(Activation::ReluMinus1To1, node.Input()); }},
    {"RIGHT_SHIFT", RightShift},
    {"ROUND", Unary<UnaryOperation::Round>},
    {"RSQRT", Unary<UnaryOperation::Rsqrt>},
    {"SIGN", Unary<UnaryOperation::Sign>},
    {"SIN", Unary<UnaryOperation::Sin>},
    {"SOFTMAX", Softmax},
    {"SQRT", Unary<UnaryOperation::Sqrt>},
    {"SQUARE", Unary<UnaryOperation::Square>},
    {"SQUARED_DIFFERENCE", Binary<BinaryOperation::SquaredDifference>},
    {"SUB", Arithmetic<BinaryOperation::Sub, SubOptions>},
    {"SUM", Reduce<ReduceOperation::Sum>},
    {"TANH", Activate<ActivationFunction::Tanh>},
};

}  // namespace

std::span<const Lowering> MathLowerings() { return kLowerings; }

}  // namespace weft::tflite
