#include "formats/armnn/node.h"
#include "formats/common/flat_buffer.h"

namespace weft::armnn {
namespace {

using common::ToInts;
using enum BinaryOperation;

Value Activate(const Node& node) {
  using enum ActivationFunction;
  constexpr uint8_t kTanh = 1;
  constexpr uint8_t kAbs = 7;
  constexpr uint8_t kSquare = 9;
  const auto& fields = node.Fields<ActivationEntry>();
  const uint8_t number = fields.function();
  Value x = node.Input();
  if (number == kTanh) return node.Times(node.Activate(Tanh, node.Times(x, fields.b())), fields.a());
  if (number >= kAbs && number <= kSquare) {
    return node.Unary(Choose(number - kAbs, {UnaryOperation::Abs, UnaryOperation::Sqrt, UnaryOperation::Square}), x);
  }
  // Those three have been dealt with, and Linear stands in their places.
  const ActivationFunction function = Choose(number, {Sigmoid, Tanh, Linear, Relu, BoundedRelu, Softplus, LeakyRelu,
                                                      Linear, Linear, Linear, Elu, HardSwish, Gelu});
  if (function == BoundedRelu) return node.Clamp(x, fields.b(), fields.a());
  ActivationDescriptor activation{function};
  if (function == Linear || function == LeakyRelu || function == Elu) activation.alpha = fields.a();
  if (function == Linear) activation.beta = fields.b();
  return node.Add(activation, x);
}

/// By Faddeev and LeVerrier's recurrence, which loses digits as the size grows.
Value Adjugate(const Node& node, Value matrix) {
  constexpr int64_t kLargest = 16;
  const int64_t size = SizeAt(matrix, -1);
  Require(size == SizeAt(matrix, -2), "only a square matrix has an adjoint");
  if (size < 1 || size > kLargest) Fail(ErrorCode::Unsupported, "an adjoint's size must be from 1 to ", kLargest);
  matrix = node.Cast(matrix, DataType::Float64);
  Value steps = node.Count(size);
  Value identity =
      node.Cast(node.Compare(ComparisonOperation::Equal, steps, node.Unsqueeze(steps, 1)), DataType::Float64);
  Value result = node.Add(BroadcastDescriptor{}, identity, node.Sizes(matrix));
  for (int64_t k = 1; k < size; ++k) {
    Value product = node.Add(MatMulDescriptor{}, matrix, result);
    Value trace = node.Reduce(ReduceOperation::Sum, node.Times(product, identity), {-2, -1});
    result = node.Minus(node.Times(node.Over(trace, k), identity), product);
  }
  return node.Cast(result, DataType::Float32);
}

Value BatchMatMul(const Node& node) {
  const auto& fields = node.Fields<BatchMatMulEntry>();
  const auto operand = [&](size_t index, Layout layout, bool isAdjoint) {
    Value matrix = IsChannelsFirst(layout) ? node.Input(index) : node.MoveAxis(node.Input(index), -1, -3);
    return isAdjoint ? Adjugate(node, matrix) : matrix;
  };
  Value product =
      node.Add(MatMulDescriptor{fields.transpose_x(), fields.transpose_y()},
               operand(0, fields.layout_x(), fields.adjoint_x()), operand(1, fields.layout_y(), fields.adjoint_y()));
  return IsChannelsFirst(fields.layout_x()) ? product : node.MoveAxis(product, -3, -1);
}

Value FullyConnected(const Node& node) {
  const auto& entry = node.Entry<FullyConnectedEntry>();
  const auto& fields = Present(entry.fields());
  Value weights = node.Parameter(1, entry.weights());
  Value input = node.Reshape(node.Input(), Shape{-1, FixedShape(weights, 2)[fields.is_transposed() ? 1 : 0]});
  return node.Add(MatMulDescriptor{.transposeB = fields.is_transposed()}, input, weights,
                  fields.has_bias() ? node.Parameter(2, entry.bias()) : nullptr);
}

Value Reduce(const Node& node) {
  using enum ReduceOperation;
  if (node.kind == Kind::Mean) {
    const auto& fields = node.Fields<MeanEntry>();
    return node.Reduce(Mean, node.Input(), ToInts(fields.axes()), fields.keep_dims());
  }
  const auto& fields = node.Fields<ReduceEntry>();
  return node.Reduce(Choose(fields.operation(), {Sum, Max, Mean, Min, Product}), node.Input(), ToInts(fields.axes()),
                     fields.keep_dims());
}

Value Scatter(const Node& node) {
  using Operation = ScatterOperation;
  constexpr uint8_t kSubtract = 2;
  const auto& fields = node.Fields<ScatterEntry>();
  if (fields.has_axis()) Fail(ErrorCode::Unsupported, "an axis is not supported");
  Value updates = fields.operation() == kSubtract ? node.Minus(0, node.Input(2)) : node.Input(2);
  Value base = fields.has_input() ? node.Input()
                                  : node.Fill(node.Cast(node.Input(), DataType::Int64), 0, common::TypeOf(updates));
  const Operation operation = Choose(
      fields.operation(), {Operation::Replace, Operation::Add, Operation::Add, Operation::Maximum, Operation::Minimum});
  return node.Add(ScatterDescriptor{.operation = operation}, base, node.Input(1), updates);
}

/// It ignores scales, and rounds and clamps to the narrow integers.
Value Cast(const Node& node) {
  const DataType type = node.outputInfos[0].type;
  Value input = node.RawInput().value;
  return IsQuantized(type) ? node.Add(QuantizeDescriptor{type}, node.Cast(input, DataType::Float32))
                           : node.Cast(input, type);
}

Value Binary(const Node& node, BinaryOperation operation) {
  return node.Binary(operation, node.Input(0), node.Input(1));
}
Value Unary(const Node& node, UnaryOperation operation) { return node.Unary(operation, node.Input()); }
Value Compare(const Node& node, ComparisonOperation operation) {
  return node.Compare(operation, node.Input(0), node.Input(1));
}

}  // namespace

Value LowerMathLayer(const Node& node) {
  using enum ComparisonOperation;
  using enum UnaryOperation;
  constexpr uint8_t kFloorDiv = 8;
  const auto operation = [&] { return node.Fields<OperationEntry>().operation(); };
  // clang-format off
  switch (node.kind) {
    case Kind::Abs: return Unary(node, Abs);
    case Kind::Activation: return Activate(node);
    case Kind::Addition: return Binary(node, BinaryOperation::Add);
    case Kind::BatchMatMul: return BatchMatMul(node);
    case Kind::Cast: return Cast(node);
    case Kind::Dequantize:
    case Kind::Quantize: return node.Input();
    case Kind::Division: return Binary(node, Div);
    case Kind::Equal: return Compare(node, Equal);
    case Kind::Floor: return Unary(node, Floor);
    case Kind::FullyConnected: return FullyConnected(node);
    case Kind::Greater: return Compare(node, Greater);
    case Kind::LogicalBinary: return Binary(node, Choose(operation(), {And, Or}));
    case Kind::Maximum: return Binary(node, BinaryOperation::Maximum);
    case Kind::Mean:
    case Kind::Reduce: return Reduce(node);
    case Kind::Minimum: return Binary(node, BinaryOperation::Minimum);
    case Kind::Multiplication: return Binary(node, Mul);
    case Kind::Prelu: return Binary(node, Prelu);
    case Kind::Rsqrt: return Unary(node, Rsqrt);
    case Kind::ScatterNd: return Scatter(node);
    case Kind::Subtraction: return Binary(node, Sub);
    // clang-format on
    case Kind::ArgMinMax: {
      const auto& fields = node.Fields<ArgMinMaxEntry>();
      return common::PositionOfExtreme(node, node.RawInput().value, fields.axis(), fields.is_max(),
                                       node.outputInfos[0].type);
    }
    case Kind::Comparison:
      return Compare(node, Choose(operation(), {Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual}));
    case Kind::ElementwiseBinary:
      if (operation() == kFloorDiv) return common::FloorDivide(node, node.Input(0), node.Input(1));
      return Binary(node, Choose(operation(), {BinaryOperation::Add, Div, BinaryOperation::Maximum,
                                               BinaryOperation::Minimum, Mul, Sub, SquaredDifference, Power}));
    case Kind::ElementwiseUnary:
      return Unary(node, Choose(operation(), {Abs, Rsqrt, Sqrt, Exp, Neg, Not, Log, Sin, Ceil}));
    case Kind::LogSoftmax: {
      const auto& fields = node.Fields<LogSoftmaxEntry>();
      return node.Add(SoftmaxDescriptor{fields.axis(), fields.beta(), true}, node.Input());
    }
    case Kind::Softmax: {
      const auto& fields = node.Fields<SoftmaxEntry>();
      return node.Add(SoftmaxDescriptor{fields.axis(), fields.beta()}, node.Input());
    }
    default:
      return nullptr;
  }
}

}  // namespace weft::armnn
