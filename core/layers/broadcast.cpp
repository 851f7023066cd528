#include "graph/operation.h"

namespace weft {
namespace {

void InferShapes(Operation& operation) {
  Shape target = operation.As<BroadcastDescriptor>().shape;
  for (int64_t& size : target) {
    Require(size >= 0 || size == kUnknown, "the shape ", target, " has a negative size");
    if (size == kUnknown) size = kOpen;
  }
  operation.SetShape(BroadcastShapes(operation.InputShape(), target));
}

std::vector<Move> ListMoves(const Operation& operation) {
  const Shape& shape = operation.OutputShape();
  return {{.sizes = shape,
           .from = {.tensor = &operation.Input(), .strides = BroadcastStrides(operation.InputShape(), shape.size())},
           .to = Whole(operation.Output())}};
}

}  // namespace

const LayerDefinition kBroadcastLayer = {.inputs = "input, shape?", .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
