#include "layers/pad.h"

#include <algorithm>

#include "base/numbers.h"
#include "graph/inference.h"
#include "graph/operation.h"

namespace weft {
namespace {

int64_t KeptSize(int64_t size, PadAmount amount) {
  return size + std::min<int64_t>(amount.before, 0) + std::min<int64_t>(amount.after, 0);
}

void InferShapes(Operation& operation) {
  const auto& pad = operation.As<PadDescriptor>();
  Shape shape = operation.InputShape();
  if (!IsKnown(pad.axes)) return operation.SetShape(Shape(shape.size(), kOpen));
  const std::vector<PadAmount> amounts = ResolvePadAmounts(pad, shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const PadAmount amount = amounts[axis];
    if (shape[axis] == kOpen || !IsKnown({amount.before, amount.after})) {
      shape[axis] = kOpen;
      continue;
    }
    const int64_t padded = CheckedAdd(CheckedAdd(amount.before, amount.after), shape[axis]);
    Require(padded >= 0, "more is cropped than axis ", axis, " of ", operation.Input().info, " has");
    const int64_t kept = KeptSize(shape[axis], amount);
    Require(pad.mode == PadMode::Constant || padded == 0 || kept > 0, "axis ", axis,
            " is empty, so there is nothing to pad it with");
    // Each repeat is a copy of its own.
    if (pad.mode != PadMode::Constant && pad.mode != PadMode::Edge && kept > 1 &&
        std::max(amount.before, amount.after) > kMaxPadRepeats * kept) {
      Fail(ErrorCode::LimitExceeded, "axis ", axis, " can be repeated at most ", kMaxPadRepeats, " times at each end");
    }
    shape[axis] = padded;
  }
  operation.SetShape(std::move(shape));
}

/// Which of `size` cells is repeated at a position outside them.
int64_t SourceOf(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::Edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t mirroredPeriod = mode == PadMode::Reflect ? (2 * size) - 2 : 2 * size;
  const int64_t period = mode == PadMode::Wrap ? size : mirroredPeriod;
  const int64_t phase = ((position % period) + period) % period;
  return phase < size ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
}

/// Fills positions `first` to `last` on an axis, counted from the start of the filled box, in runs of equal steps.
void AddBorder(std::vector<Move>& moves, const Move& box, size_t axis, int64_t first, int64_t last, PadMode mode) {
  const int64_t stride = box.to.strides[axis];
  const auto sourceOf = [&](int64_t position) { return SourceOf(position, box.sizes[axis], mode); };
  while (first < last) {
    Move move = box;
    int64_t end = last;
    if (mode != PadMode::Constant) {
      const int64_t step = sourceOf(first + 1) - sourceOf(first);
      for (end = first + 1; end < last && sourceOf(end) - sourceOf(end - 1) == step;) ++end;
      move.from = box.to;
      move.from.offset += sourceOf(first) * stride;
      move.from.strides[axis] *= step;
    }
    move.sizes[axis] = end - first;
    move.to.offset += first * stride;
    moves.push_back(std::move(move));
    first = end;
  }
}

/// An input's value is read from the input, since the field would round an integer past 2^53.
Tensor FillerOf(const Operation& operation) {
  constexpr size_t kValue = 4;
  const TensorInfo info{.type = operation.InputType()};
  if (operation.Has(kValue) && !IsFloat(operation.InputType(kValue)) && !IsFloat(info.type)) {
    return MakeTensor(info, Read<int64_t>(operation.Input(kValue)));
  }
  return MakeTensor(info, Reals{operation.As<PadDescriptor>().value});
}

// Copies the input to its place, then grows that box one axis at a time.
std::vector<Move> ListMoves(const Operation& operation) {
  const auto& pad = operation.As<PadDescriptor>();
  const Shape& shape = operation.OutputShape();
  if (Volume(shape) == 0) return {};
  const std::vector<PadAmount> amounts = ResolvePadAmounts(pad, shape.size());
  const auto value = std::make_shared<Tensor>(FillerOf(operation));
  const Move::Side filler{.tensor = value.get(), .strides = Ints(shape.size(), 0)};
  Move box{.sizes = operation.InputShape(), .from = Whole(operation.Input()), .to = Whole(operation.Output())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    box.sizes[axis] = KeptSize(box.sizes[axis], amounts[axis]);
    if (box.sizes[axis] <= 0) return {{shape, filler, Whole(operation.Output()), value}};
    Move::Side& shifted = amounts[axis].before < 0 ? box.from : box.to;
    shifted.offset += std::abs(amounts[axis].before) * shifted.strides[axis];
  }
  std::vector<Move> moves = {box};

  box.ownedSource = value;
  box.from = filler;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t before = std::max<int64_t>(amounts[axis].before, 0);
    AddBorder(moves, box, axis, -before, 0, pad.mode);
    AddBorder(moves, box, axis, box.sizes[axis], shape[axis] - before, pad.mode);
    box.sizes[axis] = shape[axis];
    box.to.offset -= before * box.to.strides[axis];
  }
  return moves;
}

}  // namespace

std::vector<PadAmount> ResolvePadAmounts(const PadDescriptor& pad, size_t rank) {
  const std::vector<size_t> axes = ResolveAxes(pad.axes.empty() ? AllAxes(rank) : pad.axes, rank);
  const auto fits = [&](const Ints& list) { return list.empty() || list.size() == axes.size(); };
  Require(fits(pad.before) && fits(pad.after), "before, ", pad.before, ", and after, ", pad.after, ", must each have ",
          axes.size(), " entries");
  std::vector<PadAmount> amounts(rank);
  for (size_t i = 0; i < pad.before.size(); ++i) amounts[axes[i]].before = pad.before[i];
  for (size_t i = 0; i < pad.after.size(); ++i) amounts[axes[i]].after = pad.after[i];
  return amounts;
}

std::optional<std::vector<PadAmount>> FindZeroPadding(const Layer& layer) {
  const auto* pad = layer.GetDescriptor().If<PadDescriptor>();
  if (pad == nullptr || pad->mode != PadMode::Constant || pad->value != 0 || !HasFixedFields(layer)) return {};
  const TensorInfo& input = layer.GetSource(0)->GetTensorInfo();
  return input.hasRank ? std::optional(ResolvePadAmounts(*pad, input.shape.size())) : std::nullopt;
}

const LayerDefinition kPadLayer = {
    .inputs = "input, before?, after?, axes?, value?", .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
