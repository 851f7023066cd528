#include "base/numbers.h"
#include "graph/operation.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { operation.Output().info.type = DataType::Int64; }

void InferShapes(Operation& operation) {
  operation.SetShape({operation.Input().info.hasRank ? std::ssize(operation.InputShape()) : kOpen});
}

void Compute(Operation& operation) { Write(operation.Output(), operation.InputShape()); }

}  // namespace

const LayerDefinition kShapeLayer = {
    .inferTypes = InferTypes, .inferShapes = InferShapes, .acceptsUnknownRank = true, .compute = Compute};

}  // namespace weft
