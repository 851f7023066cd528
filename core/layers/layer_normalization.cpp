#include <cmath>
#include <numeric>

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/lines.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<LayerNormalizationDescriptor>().axis, operation.InputShape().size());
}

void InferShapes(Operation& operation) {
  AxisOf(operation);
  KeepShape(operation);
  RequireFitsOutput(operation, 1);
  RequireFitsOutput(operation, 2);
}

void Compute(Operation& operation) {
  const auto& normalization = operation.As<LayerNormalizationDescriptor>();
  const Shape& shape = operation.InputShape();
  Reals values = Read<double>(operation.Input());
  TransformLines(values, Lines(shape, AxisOf(operation), shape.size()), [&](Reals& line) {
    const auto count = static_cast<double>(line.size());
    const double mean = normalization.subtractMean ? std::reduce(line.begin(), line.end()) / count : 0;
    double squares = 0;
    for (const double x : line) squares += (x - mean) * (x - mean);
    for (double& x : line) x = (x - mean) / std::sqrt((squares / count) + normalization.epsilon);
  });
  for (const size_t input : {1, 2}) {
    if (!operation.Has(input)) continue;
    const Reals terms = ReadBroadcast<double>(operation.Input(input), shape);
    for (size_t i = 0; i < values.size(); ++i) values[i] = input == 1 ? values[i] * terms[i] : values[i] + terms[i];
  }
  Write(operation.Output(), values);
}

}  // namespace

const LayerDefinition kLayerNormalizationLayer = {.inputs = "input, scale?, bias?",
                                                  .inferTypes = RequireSameFloatTypes,
                                                  .inferShapes = InferShapes,
                                                  .compute = Compute};

}  // namespace weft
