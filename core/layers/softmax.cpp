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
    // The largest element's 1 is left out of the sum, where it would round a small rest away.
    double rest = 0;
    double ties = -1;
    for (double& x : line) {
      x -= largest;
      (x == 0 ? ties : rest) += std::exp(x);
    }
    rest += ties;
    for (double& x : line) x = softmax.logarithm ? x - std::log1p(rest) : std::exp(x) / (1 + rest);
  });
  Write(operation.Output(), values);
}

}  // namespace

const LayerDefinition kSoftmaxLayer = {
    .inferTypes = RequireSameFloatTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
