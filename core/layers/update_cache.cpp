#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  const size_t axis = ResolveAxis(operation.As<UpdateCacheDescriptor>().axis, operation.InputShape().size());
  Require(axis > 0, "the first axis is the batch, so the cache can't grow along it");
  return axis;
}

void InferShapes(Operation& operation) {
  const auto& update = operation.As<UpdateCacheDescriptor>();
  const size_t grown = AxisOf(operation);
  Shape shape = operation.InputShape();
  const Shape& recent = operation.InputShape(1);
  bool fits = recent.size() == shape.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    if (axis == grown) continue;
    fits = MayBeEqual(shape[axis], recent[axis]);
    shape[axis] = MergeSizes(shape[axis], recent[axis]);
  }
  Require(fits, operation.Input(1).info, " can't be written into ", operation.Input().info, " along axis ", grown);
  Require(update.starts.size() == 1 || MayBeEqual(std::ssize(update.starts), shape[0]), "there are ",
          update.starts.size(), " starts for a batch of ", shape[0]);
  int64_t& length = shape[grown];
  length = length == kOpen || update.length == kUnknown ? kOpen : std::max(length, update.length);
  for (const int64_t start : update.starts) {
    Require(
        start == kUnknown || length == kOpen || (start >= 0 && start <= length - std::max<int64_t>(recent[grown], 0)),
        operation.Input(1).info, " can't start at ", start, " in a cache of length ", length);
  }
  operation.SetShape(std::move(shape));
}

std::vector<Move> ListMoves(const Operation& operation) {
  const Ints& starts = operation.As<UpdateCacheDescriptor>().starts;
  const size_t axis = AxisOf(operation);
  const Move::Side whole = Whole(operation.Output());
  const int64_t past = operation.InputShape()[axis];
  std::vector<Move> moves = {{operation.InputShape(), Whole(operation.Input()), whole}};

  Move recent{operation.InputShape(1), Whole(operation.Input(1)), whole};
  const bool startsAtEnd = std::ranges::count(starts, past) == std::ssize(starts);
  if (!startsAtEnd || past + recent.sizes[axis] < operation.OutputShape()[axis]) {
    const auto zero = std::make_shared<const Tensor>(Tensor::Zeros({.type = operation.InputType()}));
    Move& gap =
        moves.emplace_back(operation.OutputShape(), Move::Side{zero.get(), 0, Ints(whole.strides.size())}, whole, zero);
    gap.sizes[axis] -= past;
    gap.to.offset = past * whole.strides[axis];
  }
  if (starts.size() > 1) recent.sizes[0] = 1;
  for (int64_t batch = 0; const int64_t start : starts) {
    recent.from.offset = batch * recent.from.strides[0];
    recent.to.offset = (batch++ * whole.strides[0]) + (start * whole.strides[axis]);
    moves.push_back(recent);
  }
  return moves;
}

}  // namespace

const LayerDefinition kUpdateCacheLayer = {
    .inputs = "cache, recent, starts?, length?", .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
