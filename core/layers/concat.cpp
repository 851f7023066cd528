#include "graph/operation.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<ConcatDescriptor>().axis, operation.InputShape().size());
}

void InferShapes(Operation& operation) {
  const size_t joined = AxisOf(operation);
  Shape shape = operation.InputShape();
  for (size_t input = 1; input < operation.inputs.size(); ++input) {
    const Shape& part = operation.InputShape(input);
    bool fits = part.size() == shape.size();
    for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
      if (axis == joined) {
        shape[axis] = shape[axis] == kOpen || part[axis] == kOpen ? kOpen : shape[axis] + part[axis];
      } else {
        fits = MayBeEqual(shape[axis], part[axis]);
        shape[axis] = MergeSizes(shape[axis], part[axis]);
      }
    }
    Require(fits, operation.Input(0).info, " and ", operation.Input(input).info, " can't be joined on axis ", joined);
  }
  operation.SetShape(std::move(shape));
}

std::vector<Move> ListMoves(const Operation& operation) {
  const size_t axis = AxisOf(operation);
  std::vector<Move> moves;
  Move::Side to = Whole(operation.Output());
  for (const Tensor* input : operation.inputs) {
    moves.push_back({.sizes = input->info.shape, .from = Whole(*input), .to = to});
    to.offset += input->info.shape[axis] * to.strides[axis];
  }
  return moves;
}

}  // namespace

const LayerDefinition kConcatLayer = {.inputs = "inputs...", .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
