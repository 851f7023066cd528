#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

using enum UnaryOperation;

double Apply(UnaryOperation operation, double x) {
  // clang-format off
  switch (operation) {
    case Abs: return std::abs(x);
    case Neg: return -x;
    case Sqrt: return std::sqrt(x);
    case Rsqrt: return 1 / std::sqrt(x);
    case Reciprocal: return 1 / x;
    case Square: return x * x;
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Erf: return std::erf(x);
    case Floor: return std::floor(x);
    case Ceil: return std::ceil(x);
    case Round: return std::nearbyint(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Asinh: return std::asinh(x);
    // musl gives a number for some large negative arguments.
    case Acosh: return x < 1 ? std::nan("") : std::acosh(x);
    case Atanh: return std::atanh(x);
    case Sign: return x == 0 || std::isnan(x) ? x : std::copysign(1, x);
    case Not: break;
  }
  // clang-format on
  Fail(ErrorCode::InvalidArgument, "the operation is not known");
}

bool TakesIntegers(UnaryOperation operation) {
  return operation == Abs || operation == Neg || operation == Square || operation == Sign;
}

template <std::integral T>
T Apply(UnaryOperation operation, T x) {
  if (operation == Square) return Multiply(x, x);
  if (operation == Not) return ~x;
  if (operation == Sign) return std::cmp_less(x, 0) ? ~T{0} : T{x != 0};
  return operation == Neg || std::cmp_less(x, 0) ? Subtract(T{0}, x) : x;
}

void InferTypes(Operation& operation) {
  const UnaryOperation function = operation.As<ElementwiseUnaryDescriptor>().operation;
  if (function == Not) {
    Require(!IsFloat(operation.InputType()), "the input must hold integers or bools, but is ", operation.Input().info);
  } else if (!TakesIntegers(function)) {
    RequireSameFloatTypes(operation);
  }
}

void Compute(Operation& operation) {
  const UnaryOperation function = operation.As<ElementwiseUnaryDescriptor>().operation;
  if (function == Not && operation.InputType() == DataType::Bool) {
    std::ranges::transform(operation.Input().Elements<const uint8_t>(), operation.Output().Elements<uint8_t>().begin(),
                           std::logical_not());
    return;
  }
  WithWideType(operation.InputType(), [&]<class T>(T) {
    std::vector<T> values = Read<T>(operation.Input());
    for (T& value : values) value = Apply(function, value);
    Write(operation.Output(), values);
  });
}

}  // namespace

const LayerDefinition kElementwiseUnaryLayer = {.inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute};

}  // namespace weft
