#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

template <WideNumber T>
T Divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) FailForZeroDivisor();
    if (std::cmp_equal(b, -1)) return Subtract(T{0}, a);
  }
  return a / b;
}

template <WideNumber T>
T Raise(T base, T exponent) {
  if constexpr (std::integral<T>) {
    if (std::cmp_less(exponent, 0)) return static_cast<T>(TruncateToInteger(std::pow(base, exponent)));
    T power = 1;
    for (; exponent > 0; exponent /= 2, base = Multiply(base, base)) {
      if (exponent % 2 == 1) power = Multiply(power, base);
    }
    return power;
  } else {
    return std::pow(base, exponent);
  }
}

template <WideNumber T>
T Remainder(T a, T b) {
  if constexpr (std::integral<T>) {
    return Subtract(a, Multiply(Divide(a, b), b));
  } else {
    return std::fmod(a, b);
  }
}

template <WideNumber T>
T Modulo(T a, T b) {
  const T remainder = Remainder(a, b);
  return remainder != 0 && (remainder < T{0}) != (b < T{0}) ? remainder + b : remainder;
}

bool WorksOnBits(BinaryOperation operation) {
  using enum BinaryOperation;
  return operation == And || operation == Or || operation == Xor || operation == ShiftLeft || operation == ShiftRight;
}

template <std::integral T>
T ApplyToBits(BinaryOperation operation, T a, T b) {
  if (operation == BinaryOperation::And) return a & b;
  if (operation == BinaryOperation::Or) return a | b;
  if (operation == BinaryOperation::Xor) return a ^ b;
  const bool isLeft = operation == BinaryOperation::ShiftLeft;
  if (static_cast<uint64_t>(b) >= 64) return isLeft ? 0 : a >> 63 >> 1;
  return isLeft ? a << b : a >> b;
}

template <WideNumber T>
T Apply(BinaryOperation operation, T a, T b) {
  // clang-format off
  switch (operation) {
    case BinaryOperation::Add: return Add(a, b);
    case BinaryOperation::Sub: return Subtract(a, b);
    case BinaryOperation::Mul: return Multiply(a, b);
    case BinaryOperation::Div: return Divide(a, b);
    case BinaryOperation::Maximum: return Maximum(a, b);
    case BinaryOperation::Minimum: return Minimum(a, b);
    case BinaryOperation::Power: return Raise(a, b);
    case BinaryOperation::SquaredDifference: return Multiply(Subtract(a, b), Subtract(a, b));
    case BinaryOperation::Prelu: return a < T{0} ? Multiply(a, b) : a;
    case BinaryOperation::Modulo: return Modulo(a, b);
    case BinaryOperation::Remainder: return Remainder(a, b);
    default: break;
  }
  // clang-format on
  if constexpr (std::integral<T>) return ApplyToBits(operation, a, b);
  if (operation == BinaryOperation::Atan2) return static_cast<T>(std::atan2(a, b));
  Fail(ErrorCode::InvalidArgument, "the operation is not known");
}

void InferTypes(Operation& operation) {
  RequireSameTypes(operation);
  const BinaryOperation function = operation.As<ElementwiseBinaryDescriptor>().operation;
  Require(!WorksOnBits(function) || !IsFloat(operation.InputType()), "the inputs must be integers or bools, but are ",
          operation.InputType());
  if (function == BinaryOperation::Atan2) RequireSameFloatTypes(operation);
}

void Compute(Operation& operation) {
  const BinaryOperation function = operation.As<ElementwiseBinaryDescriptor>().operation;
  WithWideType(operation.InputType(), [&]<class T>(T) {
    std::vector<T> a = ReadBroadcast<T>(operation.Input(0), operation.OutputShape());
    const std::vector<T> b = ReadBroadcast<T>(operation.Input(1), operation.OutputShape());
    for (size_t i = 0; i < a.size(); ++i) a[i] = Apply(function, a[i], b[i]);
    Write(operation.Output(), a);
  });
}

}  // namespace

const LayerDefinition kElementwiseBinaryLayer = {
    .inputs = "a, b", .inferTypes = InferTypes, .inferShapes = BroadcastInputs, .compute = Compute};

}  // namespace weft
