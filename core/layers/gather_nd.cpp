#include "layers/elementwise.h"
#include "layers/indexing.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { RequireIntegers(operation, 1); }

void InferShapes(Operation& operation) {
  const auto& gather = operation.As<GatherNdDescriptor>();
  operation.Output().info = IndexedInfo(operation, gather.indexing, gather.axis);
}

void Compute(Operation& operation) {
  const auto& gather = operation.As<GatherNdDescriptor>();
  const IndexedSlices slices = FindIndexedSlices(operation, gather.indexing, gather.axis);
  GatherSlices(slices, SizeOf(operation.InputType()), operation.Input().Data(), operation.Output().Data());
}

}  // namespace

const LayerDefinition kGatherNdLayer = {
    .inputs = "input, indices", .inferTypes = InferTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
