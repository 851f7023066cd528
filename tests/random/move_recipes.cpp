// Layers that rearrange or pick elements, and arithmetic on shapes.
#include "recipes.h"

namespace weft::testing {
namespace {

size_t PickAxis(Draft& draft, Value x) { return ResolveAxis(draft.AxisOf(x), draft.RankOf(x)); }

Value Transpose(Draft& draft) {
  Value x = draft.Anything(2);
  const Ints order = Permutation(draft, draft.RankOf(x));
  return draft.OneIn(6) ? draft.Add(PermuteDescriptor{order}, {x}) : draft.Add(TransposeDescriptor{order}, {x});
}

/// Any other recipes between a Transpose and its inverse.
Value BetweenTransposes(Draft& draft) {
  Value x = draft.Floats(2);
  const Ints order = Permutation(draft, draft.RankOf(x));
  draft.Offer(draft.Add(TransposeDescriptor{order}, {x}));
  draft.Grow(draft.Between(1, 2));
  Value last = draft.Anything();
  const size_t rank = draft.RankOf(last);
  return draft.Add(TransposeDescriptor{rank == order.size() ? InvertPermutation(order) : Permutation(draft, rank)},
                   {last});
}

Value Reshape(Draft& draft) {
  Value x = draft.Anything();
  const Shape from = draft.ShapeOf(x);
  const size_t axis = PickAxis(draft, x);
  const bool joins = axis + 1 < from.size() && draft.OneIn(2);
  const bool isComputed = draft.OneIn(2);
  Producers parts;
  Shape target;
  const auto append = [&](int64_t size) {
    target.push_back(size);
    if (isComputed) parts.emplace_back(draft.Integers({size}));
  };
  for (size_t i = 0; i < from.size(); ++i) {
    const Ints own = {static_cast<int64_t>(i)};
    if (i != axis) {
      append(from[i] >= 0 ? from[i] : 0);
      if (isComputed && (from[i] < 0 || draft.OneIn(2))) parts.back() = SizesOf(draft, x, own);
    } else if (joins) {
      append(-1);
      if (isComputed && draft.OneIn(2))
        parts.back() = Binary(draft, BinaryOperation::Mul, SizesOf(draft, x, own), SizesOf(draft, x, {own[0] + 1}));
      ++i;
    } else {
      int64_t factor = draft.Between(1, 8);
      while (std::max<int64_t>(from[i], 1) % factor != 0) --factor;
      const bool isFirst = draft.OneIn(2);
      append(isFirst ? factor : -1);
      append(isFirst ? -1 : factor);
    }
  }
  if (!isComputed) return draft.Add(ReshapeDescriptor{target, true}, {x});
  return draft.Add(ReshapeDescriptor{.zeroCopiesInput = draft.OneIn(2)}, {x, draft.Add(ConcatDescriptor{}, parts)});
}

Value UnitAxis(Draft& draft) {
  Value x = draft.Anything(0);
  const Shape shape = draft.ShapeOf(x);
  const int64_t unit = std::ranges::find(shape, 1) - shape.begin();
  if (unit == std::ssize(shape) || draft.OneIn(3))
    return draft.Add(UnsqueezeDescriptor{{draft.Between(-1, std::ssize(shape))}}, {x});
  return draft.Add(SqueezeDescriptor{draft.OneIn(6) ? Ints() : Ints{unit}}, {x});
}

Value Slice(Draft& draft) {
  Value x = draft.Anything();
  const Shape shape = draft.ValueOf(x).info.shape;
  SliceDescriptor slice{.axes = Permutation(draft, shape.size())};
  slice.axes.resize(draft.OneIn(3) ? shape.size() : 1);
  for (const int64_t axis : slice.axes) {
    const int64_t size = shape[static_cast<size_t>(axis)];
    const int64_t step = draft.Among({1, 1, 1, 1, 2, 3, -1, -2});
    const int64_t near = draft.OneIn(2) ? 0 : draft.Between(0, size / 2);
    const int64_t far = draft.OneIn(3) ? INT32_MAX : draft.Between(near + 1, size + 1);
    slice.steps.push_back(step);
    slice.starts.push_back(step > 0 ? near - (draft.OneIn(5) ? size : 0) : far);
    slice.ends.push_back(step > 0 ? far : draft.Among({near - 1, INT32_MIN}));
  }
  if (!draft.OneIn(4)) return draft.Add(slice, {x});
  if (draft.OneIn(2))
    return draft.Add(slice, {x, nullptr,
                             Binary(draft, BinaryOperation::Sub, SizesOf(draft, x, slice.axes),
                                    draft.Integers({draft.Between(0, 1)}))});
  // Values that decide shapes start a new stage.
  return draft.Add(
      slice, {x, draft.Input({std::ssize(slice.axes)}, DataType::Int64, [&](size_t) { return draft.Between(-2, 2); })});
}

Value Split(Draft& draft) {
  Value x = draft.Anything();
  const size_t axis = PickAxis(draft, x);
  SplitDescriptor split{static_cast<int64_t>(axis), draft.Between(1, 3)};
  if (const int64_t size = draft.ShapeOf(x)[axis]; size > 0 && draft.OneIn(2)) {
    const int64_t first = draft.Between(0, size);
    split = {split.axis, 2, {first, size - first}};
  }
  const std::vector<Value> parts = OutputsOf(draft.AddLayer(split, {x}));
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!draft.OneIn(4)) draft.Offer(parts[i]);
  }
  return parts[0];
}

Value Concat(Draft& draft) {
  Value x = draft.Anything();
  const size_t axis = PickAxis(draft, x);
  Producers parts = {x};
  for (int64_t more = draft.Among({0, 1, 1, 1, 2, 3}); more > 0; --more) {
    Shape shape = draft.ShapeOf(x);
    if (draft.OneIn(2)) shape[axis] = draft.OneIn(10) ? 0 : draft.SizeOrSymbol();
    Value part = TypeOf(x) == draft.style.floats ? draft.Operand(shape) : x;
    parts.insert(draft.OneIn(2) ? parts.begin() : parts.end(), part);
  }
  return draft.Add(ConcatDescriptor{static_cast<int64_t>(axis)}, parts);
}

Value Pad(Draft& draft) {
  Value x = draft.Anything();
  PadDescriptor pad{.axes = Permutation(draft, draft.RankOf(x)),
                    .mode = draft.OneIn(2) ? PadMode::Constant : draft.Any<PadMode>(),
                    .value = draft.OneIn(2) ? 0.0 : 3.0};
  pad.axes.resize(static_cast<size_t>(draft.Between(1, std::ssize(pad.axes))));
  pad.before = draft.List(pad.axes.size(), draft.OneIn(4) ? -1 : 0, 3);
  pad.after = draft.List(pad.axes.size(), draft.OneIn(4) ? -1 : 0, 3);
  return draft.Add(pad, {x});
}

Value Broadcast(Draft& draft) {
  Value x = draft.Anything(0);
  if (draft.OneIn(2)) return draft.Add(BroadcastDescriptor{}, {x, draft.Add(ShapeDescriptor{}, {draft.Anything()})});
  Shape target = draft.ShapeOf(x);
  for (int64_t& size : target) size = size == 1 ? draft.Between(1, 9) : draft.Among({1, std::max<int64_t>(size, 1)});
  if (draft.OneIn(3)) target.insert(target.begin(), draft.Between(1, 3));
  return draft.Add(BroadcastDescriptor{target}, {x});
}

Value Gather(Draft& draft) {
  Value x = draft.OneIn(4) ? draft.Constant(Shape{draft.Size(), draft.Size()}) : draft.Anything();
  const size_t axis = PickAxis(draft, x);
  const int64_t size = draft.ShapeOf(x)[axis];
  const GatherDescriptor gather{static_cast<int64_t>(axis)};
  if (!draft.OneIn(3)) {
    Shape shape = draft.List(static_cast<size_t>(draft.Between(0, 2)), 1, 6);
    if (!shape.empty() && draft.OneIn(2)) shape.back() = draft.SizeOrSymbol();
    return draft.Add(gather, {x, draft.Indices(shape, size)});
  }
  Ints runs;
  for (int64_t count = draft.Between(1, 3); count > 0; --count) {
    const int64_t start = draft.Between(0, std::max<int64_t>(draft.Least(size) - 2, 0));
    for (int64_t i = start; i < std::min(start + 4, draft.Least(size)); ++i) runs.push_back(i);
  }
  return draft.Add(gather, {x, draft.Integers(runs)});
}

Value GatherOrScatter(Draft& draft) {
  Value x = draft.Anything();
  Shape shape = draft.ShapeOf(x);
  const auto indexing = draft.Any<Indexing>();
  const size_t axis = draft.OneIn(2) ? 0 : PickAxis(draft, x);
  int64_t size = shape[axis];
  if (indexing == Indexing::AlongAxis) {
    for (int64_t& each : shape) each = each > 1 && draft.OneIn(5) ? each - 1 : each;
    shape[axis] = draft.Between(1, 5);
  } else {
    const bool hasPairs = axis + 1 < shape.size() && draft.OneIn(2);
    if (hasPairs) size = std::min(draft.Least(size), draft.Least(shape[axis + 1]));
    shape.resize(axis);
    shape.insert(shape.end(), {draft.Between(1, 5), hasPairs ? 2 : 1});
  }
  Value indices = draft.Indices(shape, size);
  Value picked = draft.Add(GatherNdDescriptor{indexing, static_cast<int64_t>(axis)}, {x, indices});
  if (draft.OneIn(2)) return picked;
  Value updates = TypeOf(x) == draft.style.floats ? draft.Operand(draft.ShapeOf(picked)) : picked;
  const ScatterOperation operation = draft.OneIn(2) ? ScatterOperation::Replace : draft.Any<ScatterOperation>();
  return draft.Add(ScatterDescriptor{indexing, static_cast<int64_t>(axis), operation}, {x, indices, updates});
}

/// x[a:b, c:d] = y, as a list of every position.
Value Assignment(Draft& draft) {
  Value x = draft.Floats(1);
  Shape box = draft.ShapeOf(x);
  const auto axes = static_cast<size_t>(draft.Between(1, std::ssize(box)));
  Ints corner;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t size = draft.Least(box[axis]);
    Require(size > 0, "empty");
    corner.push_back(draft.OneIn(2) ? 0 : draft.Between(0, size - 1));
    box[axis] = draft.OneIn(2) ? size - corner[axis] : draft.Between(1, size - corner[axis]);
  }
  Shape listed(box.begin(), box.begin() + static_cast<ptrdiff_t>(axes));
  Ints positions;
  for (Indexer at(listed); at; ++at) {
    for (size_t axis = 0; axis < axes; ++axis) positions.push_back(draft.OneIn(100) ? 0 : corner[axis] + at[axis]);
  }
  listed.push_back(std::ssize(corner));
  return draft.Add(
      ScatterDescriptor{},
      {x, draft.Constant(MakeTensor({.shape = listed, .type = DataType::Int64}, positions)), draft.Operand(box)});
}

/// Layers whose sizes depend on values.
Value Selection(Draft& draft) {
  Value x = draft.Floats(1);
  Value flags = draft.Add(ComparisonDescriptor{ComparisonOperation::Greater}, {x, draft.Scalar(0.2, TypeOf(x))});
  if (draft.OneIn(4))
    return &draft.AddLayer(UniqueDescriptor{draft.OneIn(2)}, {flags})
                .GetOutputSlot(static_cast<size_t>(draft.Between(0, 3)));
  if (!draft.OneIn(4)) return draft.Add(GatherNdDescriptor{}, {x, draft.Add(NonZeroDescriptor{}, {flags})});
  const int64_t count = draft.SizeOrSymbol();
  return draft.Add(NonMaxSuppressionDescriptor{.maxPerClass = 5, .iouThreshold = 0.2},
                   {draft.Input({1, count, 4}), draft.Input({1, 2, count})});
}

}  // namespace

Recipes MoveRecipes() {
  return {{"transpose", Transpose, 5},
          {"between transposes", BetweenTransposes, 6},
          {"reshape", Reshape, 6},
          {"unit axis", UnitAxis, 3},
          {"slice", Slice, 5},
          {"split", Split, 2},
          {"concat", Concat, 5},
          {"pad", Pad, 3},
          {"broadcast", Broadcast, 2},
          {"gather", Gather, 4},
          {"gather or scatter", GatherOrScatter, 4},
          {"assignment", Assignment},
          {"selection", Selection}};
}

}  // namespace weft::testing
