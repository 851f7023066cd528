#include <cmath>
#include <numbers>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Clamp(double x, double low, double high) { return Minimum(Maximum(x, low), high); }

void InferTypes(Operation& operation) {
  const ActivationFunction function = operation.As<ActivationDescriptor>().function;
  if (function != ActivationFunction::Relu) RequireSameFloatTypes(operation);
}

void Compute(Operation& operation) {
  const auto& activation = operation.As<ActivationDescriptor>();
  WithWideType(operation.InputType(), [&]<class T>(T zero) {
    std::vector<T> values = Read<T>(operation.Input());
    for (T& value : values) {
      if constexpr (std::integral<T>) {
        value = Maximum(value, zero);
      } else {
        value = Activate(activation, value);
      }
    }
    Write(operation.Output(), values);
  });
}

}  // namespace

double Activate(const ActivationDescriptor& activation, double x) {
  using enum ActivationFunction;
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const double alpha = AlphaOf(activation);
  const double beta = BetaOf(activation);
  // clang-format off
  switch (activation.function) {
    case Sigmoid: return weft::Sigmoid(x);
    case Tanh: return std::tanh(x);
    case Linear: return (alpha * x) + beta;
    case Relu: return Maximum(x, 0.0);
    case BoundedRelu: return Clamp(x, activation.min, activation.max);
    case LeakyRelu: return x < 0 ? alpha * x : x;
    case Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Softplus: return Maximum(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case HardSigmoid: return Clamp((alpha * x) + beta, 0, 1);
    case HardSwish: return x * Clamp((x / 6) + 0.5, 0, 1);
    case Silu: return x * weft::Sigmoid(x);
    case Gelu: return 0.5 * x * (1 + std::erf(x / sqrt2));
    case GeluTanh: return 0.5 * x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + (0.044715 * x * x * x))));
  }
  // clang-format on
  Fail(ErrorCode::InvalidArgument, "the activation function is not known");
}

double AlphaOf(const ActivationDescriptor& activation) {
  if (activation.function == ActivationFunction::LeakyRelu) return activation.alpha.value_or(0.01);
  return activation.alpha.value_or(activation.function == ActivationFunction::HardSigmoid ? 0.2 : 1);
}

double BetaOf(const ActivationDescriptor& activation) {
  return activation.beta.value_or(activation.function == ActivationFunction::HardSigmoid ? 0.5 : 0);
}

const LayerDefinition kActivationLayer = {.inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute};

}  // namespace weft
