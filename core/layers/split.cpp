#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

size_t CountOutputs(const Descriptor& descriptor) {
  const auto& split = descriptor.As<SplitDescriptor>();
  return split.sizes.empty() ? static_cast<size_t>(std::clamp<int64_t>(split.count, 1, INT32_MAX)) : split.sizes.size();
}

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<SplitDescriptor>().axis, operation.InputShape().size());
}

Ints EqualSizes(int64_t whole, size_t count) {
  Ints sizes(count, kUnknown);
  if (whole == kOpen) return sizes;
  const int64_t each = DivideRoundingUp(whole, std::ssize(sizes));
  for (int64_t& size : sizes) {
    size = std::min(each, whole);
    whole -= size;
  }
  return sizes;
}

void InferShapes(Operation& operation) {
  const auto& split = operation.As<SplitDescriptor>();
  const size_t count = operation.outputs.size();
  Require(split.count >= 1, "the count must be at least 1, but is ", split.count);
  Shape shape = operation.InputShape();
  const size_t axis = AxisOf(operation);
  const int64_t whole = shape[axis];
  const Ints sizes = split.sizes.empty() ? EqualSizes(whole, count) : split.sizes;
  Require(sizes.size() == count, "there are ", count, " outputs, but the sizes are ", sizes);
  int64_t total = 0;
  for (size_t i = 0; i < count; ++i) {
    Require(sizes[i] >= 0 || sizes[i] == kUnknown, "the sizes ", sizes, " can't be negative");
    shape[axis] = sizes[i] == kUnknown ? kOpen : sizes[i];
    total = CheckedAdd(total, shape[axis]);
    operation.SetShape(shape, i);
  }
  Require(!IsKnown(sizes) || MayBeEqual(total, whole), "the sizes ", sizes, " don't add up to ", whole);
}

std::vector<Move> ListMoves(const Operation& operation) {
  const size_t axis = AxisOf(operation);
  std::vector<Move> moves;
  Move::Side from = Whole(operation.Input());
  for (const Tensor* output : operation.outputs) {
    moves.push_back({.sizes = output->info.shape, .from = from, .to = Whole(*output)});
    from.offset += output->info.shape[axis] * from.strides[axis];
  }
  return moves;
}

}  // namespace

const LayerDefinition kSplitLayer = {
    .inputs = "input, sizes?", .countOutputs = CountOutputs, .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
