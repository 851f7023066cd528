#include <cmath>
#include <limits>

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/lines.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<SoftmaxDescriptor>().axis, operation.InputShape().size());
}

void InferShapes(Operation& operation) {
  AxisOf(operation);
  KeepShape(operation);
}

void Compute(Operation& operation) {
  const auto& softmax = operation.As<SoftmaxDescriptor>();
  const size_t axis = AxisOf(operation);
  Reals values = Read<double>(operation.Input());
  TransformLines(values, Lines(operation.InputShape(), axis, axis + 1), [&](Reals& line) {
    double largest = -std::numeric_limits<double>::infinity();
    for (double& x : line) largest = Maximum(largest, x *= softmax.beta);
    double sum = 0;
    for (double& x : line) sum += std::exp(x -= largest);
    for (double& x : line) x = softmax.logarithm ? x - std::log(sum) : std::exp(x) / sum;
  });
  Write(operation.Output(), values);
}

}  // namespace

const LayerDefinition kSoftmaxLayer = {
    .inferTypes = RequireSameFloatTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
