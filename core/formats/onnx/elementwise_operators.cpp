#include <limits>

#include "formats/onnx/exported_atan2.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using Function = ActivationFunction;
using Operation = BinaryOperation;
using enum ComparisonOperation;
using enum UnaryOperation;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Before opset 7, it could be lined up with any axis of the first.
Value SecondOperand(Node& node) {
  if (node.Opset() >= 7) return node.Input(1);
  node.Ignore("broadcast");
  return node.Has("axis") ? node.AlignWith(node.Input(1), node.Input(0), node.GetInt("axis")) : node.Input(1);
}

template <UnaryOperation kOperation>
Value Unary(Node& node) {
  return node.Unary(kOperation, node.Input());
}

template <Operation kOperation>
Value Binary(Node& node) {
  return node.Binary(kOperation, node.Input(), SecondOperand(node));
}

template <ComparisonOperation kOperation>
Value Compare(Node& node) {
  return node.Compare(kOperation, node.Input(), SecondOperand(node));
}

template <Function kFunction>
Value Activate(Node& node) {
  return node.Activate(kFunction, node.Input());
}

Value Fold(const Node& node, Operation operation) {
  Value result = node.Input();
  for (size_t i = 1; i < node.inputs.size(); ++i) result = node.Binary(operation, result, node.Input(i));
  return result;
}

Value Mod(Node& node) {
  if (node.GetFlag("fmod")) return Fold(node, Operation::Remainder);
  Value rest = Fold(node, Operation::Modulo);
  if (!IsFloat(TypeOf(rest))) return rest;
  // Even a zero has the sign of the divisor.
  return node.Select(node.Compare(Equal, rest, 0), node.Over(0, node.Input(1)), rest);
}

Value Pow(Node& node) {
  const DataType type = TypeOf(node.Input());
  Value exponent = SecondOperand(node);
  DataType common = type;
  if (!IsFloat(type) && TypeOf(exponent) != type)
    common = IsFloat(TypeOf(exponent)) ? DataType::Float64 : DataType::Int64;
  if (type == DataType::Float16 && TypeOf(exponent) != type) common = DataType::Float32;
  return node.Cast(node.Binary(Operation::Power, node.Cast(node.Input(), common), node.Cast(exponent, common)), type);
}

Value Clip(Node& node) {
  Value result = node.Input();
  if (node.Opset() < 11) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return node.Clamp(result, node.GetReal("min", -kLargest), node.GetReal("max", kLargest));
  }
  Value low = node.NonEmptyInput(1);
  Value high = node.NonEmptyInput(2);
  const std::optional<double> knownLow = low != nullptr ? KnownScalar(low) : -kInfinity;
  const std::optional<double> knownHigh = high != nullptr ? KnownScalar(high) : kInfinity;
  if (knownLow && knownHigh && IsFloat(TypeOf(result))) return node.Clamp(result, *knownLow, *knownHigh);
  if (low != nullptr) result = node.Binary(Operation::Maximum, result, low);
  return high != nullptr ? node.Binary(Operation::Minimum, result, high) : result;
}

Value Cast(Node& node, DataType type) {
  // They only bear on 8-bit floats.
  node.Ignore("saturate, round_mode");
  return node.Cast(node.Input(), type);
}

Value IsInf(Node& node) {
  Value x = node.Input();
  const bool negative = node.GetFlag("detect_negative", true);
  const bool positive = node.GetFlag("detect_positive", true);
  if (!negative && !positive) return node.Compare(Less, x, x);
  return node.Compare(Equal, negative && positive ? node.Unary(Abs, x) : x, positive ? kInfinity : -kInfinity);
}

Value PRelu(Node& node) {
  const bool isPerChannel = node.Opset() < 7 && RankOf(node.Input()) > 1;
  return node.Binary(Operation::Prelu, node.Input(),
                     isPerChannel ? node.AlignWith(node.Input(1), node.Input(), 1) : node.Input(1));
}

Value Celu(Node& node) {
  const double alpha = node.GetReal("alpha", 1);
  Value x = node.Input();
  return node.Select(node.Compare(Greater, x, 0), x,
                     node.Times(node.Minus(node.Unary(Exp, node.Over(x, alpha)), 1), alpha));
}

Value Selu(Node& node) {
  return node.Times(node.Activate(Function::Elu, node.Input(), node.GetReal("alpha", 1.67326319217681884765625)),
                    node.GetReal("gamma", 1.05070102214813232421875));
}

Value Shrink(Node& node) {
  const DataType type = TypeOf(node.Input());
  Value x = node.Cast(node.Input(), IsFloat(type) ? type : DataType::Float64);
  const double bias = node.GetReal("bias", 0);
  const double bound = node.GetReal("lambd", 0.5);
  Value above = node.Select(node.Compare(Greater, x, bound), node.Minus(x, bias), 0);
  return node.Cast(node.Select(node.Compare(Less, x, -bound), node.Plus(x, bias), above), type);
}

Value Swish(Node& node) {
  const double alpha = node.GetReal("alpha", 1);
  Value x = node.Input();
  return alpha == 1 ? node.Activate(Function::Silu, x)
                    : node.Times(x, node.Activate(Function::Sigmoid, node.Times(x, alpha)));
}

Value Dropout(Node& node) {
  node.Ignore("is_test, ratio, seed");
  if (Value isTraining = node.OptionalInput(2)) {
    Value drops = node.OptionalInput(1) != nullptr
                      ? node.Binary(Operation::And, isTraining, node.Cast(node.Input(1), DataType::Bool))
                      : isTraining;
    const std::optional<double> known = KnownScalar(isTraining) == 0 ? 0 : KnownScalar(drops);
    if (known == 1) Node::Refuse("training_mode");
    if (!known) node.AddLayer(AssertDescriptor{"Dropout's training_mode is not supported"}, {node.Unary(Not, drops)});
  }
  if (node.WantsOutput(1)) {
    node.SetOutput(1,
                   node.Fill(node.Sizes(node.Input()), 1, node.Opset() < 10 ? TypeOf(node.Input()) : DataType::Bool));
  }
  return node.Input();
}

Value Where(Node& node) {
  Value angle = RecognizeAtan2(node);
  return angle != nullptr ? angle : node.Select(node.Input(0), node.Input(1), node.Input(2));
}

constexpr Lowering kLowerings[] = {
    {"Abs", Unary<Abs>},
    {"Acos", Unary<Acos>},
    {"Acosh", Unary<Acosh>},
    {"Add", Binary<Operation::Add>},
    {"And", Binary<Operation::And>},
    {"Asin", Unary<Asin>},
    {"Asinh", Unary<Asinh>},
    {"Atan", Unary<Atan>},
    {"Atanh", Unary<Atanh>},
    {"BitCast", [](Node& node) { return node.Add(BitCastDescriptor{node.GetType("to")}, node.Input()); }},
    {"BitShift",
     [](Node& node) {
       return Fold(node,
                   node.GetChoice("direction", "LEFT, RIGHT") == 0 ? Operation::ShiftLeft : Operation::ShiftRight);
     }},
    {"BitwiseAnd", Binary<Operation::And>},
    {"BitwiseNot", Unary<Not>},
    {"BitwiseOr", Binary<Operation::Or>},
    {"BitwiseXor", Binary<Operation::Xor>},
    {"Cast", [](Node& node) { return Cast(node, node.GetType("to")); }},
    {"CastLike", [](Node& node) { return Cast(node, TypeOf(node.Input(1))); }},
    {"Ceil", Unary<Ceil>},
    {"Celu", Celu},
    {"Clip", Clip},
    {"Cos", Unary<Cos>},
    {"Cosh", Unary<Cosh>},
    {"Div", Binary<Operation::Div>},
    {"Dropout", Dropout},
    {"Elu", [](Node& node) { return node.Activate(Function::Elu, node.Input(), node.GetReal("alpha", 1)); }},
    {"Equal", Compare<Equal>},
    {"Erf", Unary<Erf>},
    {"Exp", Unary<Exp>},
    {"Floor", Unary<Floor>},
    {"Gelu",
     [](Node& node) {
       return node.Activate(node.GetChoice("approximate", "none, tanh") == 0 ? Function::Gelu : Function::GeluTanh,
                            node.Input());
     }},
    {"Greater", Compare<Greater>},
    {"GreaterOrEqual", Compare<GreaterOrEqual>},
    {"HardSigmoid",
     [](Node& node) {
       return node.Add(
           ActivationDescriptor{Function::HardSigmoid, node.GetReal("alpha", 0.2), node.GetReal("beta", 0.5)},
           node.Input());
     }},
    {"HardSwish", Activate<Function::HardSwish>},
    {"Identity", [](Node& node) { return node.Input(); }},
    {"IsInf", IsInf},
    {"IsNaN", [](Node& node) { return node.Compare(NotEqual, node.Input(), node.Input()); }},
    {"LeakyRelu",
     [](Node& node) { return node.Activate(Function::LeakyRelu, node.Input(), node.GetReal("alpha", 0.01)); }},
    {"Less", Compare<Less>},
    {"LessOrEqual", Compare<LessOrEqual>},
    {"Log", Unary<Log>},
    {"Max", [](Node& node) { return Fold(node, Operation::Maximum); }},
    {"Mean", [](Node& node) { return node.Over(Fold(node, Operation::Add), node.inputs.size()); }},
    {"Min", [](Node& node) { return Fold(node, Operation::Minimum); }},
    {"Mish",
     [](Node& node) {
       return node.Times(node.Input(), node.Activate(Function::Tanh, Activate<Function::Softplus>(node)));
     }},
    {"Mod", Mod},
    {"Mul", Binary<Operation::Mul>},
    {"Neg", Unary<Neg>},
    {"Not", Unary<Not>},
    {"Or", Binary<Operation::Or>},
    {"PRelu", PRelu},
    {"Pow", Pow},
    {"Reciprocal", Unary<Reciprocal>},
    {"Relu", Activate<Function::Relu>},
    {"Round", Unary<Round>},
    {"Selu", Selu},
    {"Shrink", Shrink},
    {"Sigmoid", Activate<Function::Sigmoid>},
    {"Sign", Unary<Sign>},
    {"Sin", Unary<Sin>},
    {"Sinh", Unary<Sinh>},
    {"Softplus", Activate<Function::Softplus>},
    {"Softsign", [](Node& node) { return node.Over(node.Input(), node.Plus(Unary<Abs>(node), 1)); }},
    {"Sqrt", Unary<Sqrt>},
    {"Sub", Binary<Operation::Sub>},
    {"Sum", [](Node& node) { return Fold(node, Operation::Add); }},
    {"Swish", Swish},
    {"Tan", Unary<Tan>},
    {"Tanh", Activate<Function::Tanh>},
    {"ThresholdedRelu",
     [](Node& node) {
       return node.Select(node.Compare(Greater, node.Input(), node.GetReal("alpha", 1)), node.Input(), 0);
     }},
    {"Where", Where},
    {"Xor", Binary<Operation::Xor>},
};

}  // namespace

std::span<const Lowering> ElementwiseLowerings() { return kLowerings; }

}  // namespace weft::onnx
