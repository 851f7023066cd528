#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

template <WideNumber T>
T Divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) Fail(ErrorCode::InvalidInput, "an integer is divided by zero");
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
  }
  // clang-format on
  Fail(ErrorCode::InvalidArgument, "the operation is not known");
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

const LayerDefinition kElementwiseBinaryLayer = {.inputs = "a, b", .inferShapes = BroadcastInputs, .compute = Compute};

}  // namespace weft
