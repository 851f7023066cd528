#include "layers/elementwise.h"

namespace weft {

void KeepShape(Operation& operation) { operation.SetShape(operation.InputShape()); }

void BroadcastInputs(Operation& operation) {
  Shape shape;
  for (const Tensor* input : operation.inputs) shape = BroadcastShapes(shape, input->info.shape);
  operation.SetShape(std::move(shape));
}

void RequireFitsOutput(const Operation& operation, size_t input) {
  if (!operation.Has(input)) return;
  const TensorInfo& output = operation.Output().info;
  const TensorInfo joint{.shape = BroadcastShapes(output.shape, operation.InputShape(input)), .type = output.type};
  Require(MayBeEqual(joint, output), "the ", SignatureOf(operation.descriptor.Type()).At(input).name, ", ",
          operation.Input(input).info, ", must broadcast to the output, ", output);
}

}  // namespace weft
