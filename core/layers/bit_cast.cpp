#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  const DataType type = operation.As<BitCastDescriptor>().type;
  Require(SizeOf(type) == SizeOf(operation.InputType()), operation.InputType(), " and ", type, " differ in size");
  operation.Output().info.type = type;
}

void Compute(Operation& operation) { CopyTensorContents(operation.Input(), operation.Output()); }

}  // namespace

const LayerDefinition kBitCastLayer = {.inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute};

}  // namespace weft
