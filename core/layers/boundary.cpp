#include "layers/elementwise.h"

namespace weft {
namespace {

size_t None(const Descriptor& /*descriptor*/) { return 0; }

void InferInput(Operation& operation) {
  const std::optional<TensorInfo>& declared = operation.layer->GetOutputSlot().GetDeclaredTensorInfo();
  if (!declared) Fail(ErrorCode::InvalidNetwork, "its output slot needs a tensor info");
  operation.Output().info = *declared;
}

void InferConstant(Operation& operation) {
  const Tensor& value = operation.As<ConstantDescriptor>().value;
  Require(value.info.IsFixed() && value.HasMemory(), "it has no value");
  operation.Output().info = value.info;
}

std::vector<Move> ListCopy(const Operation& operation) {
  return {{operation.InputShape(), Whole(operation.Input()), Whole(operation.Output())}};
}

}  // namespace

const LayerDefinition kInputLayer = {.inputs = "", .inferTypes = InferInput};
const LayerDefinition kOutputLayer = {.countOutputs = None, .hasEffects = true};
const LayerDefinition kConstantLayer = {.inputs = "", .inferTypes = InferConstant};
const LayerDefinition kDebugLayer = {.countOutputs = None, .hasEffects = true};
const LayerDefinition kMemCopyLayer = {.inferShapes = KeepShape, .listMoves = ListCopy};

}  // namespace weft
