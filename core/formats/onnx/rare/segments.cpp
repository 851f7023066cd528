#include "formats/onnx/rare/segments.h"

#include <algorithm>

#include "formats/onnx/control_flow.h"
#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

using enum Segment::Kind;
using enum ComparisonOperation;

/// The columns of a table. A shape row is the part of a row from the rank on.
constexpr int64_t kStart = 0;
constexpr int64_t kStop = 1;
constexpr int64_t kRank = 2;
constexpr int64_t kSizes = 3;
constexpr int64_t kColumns = kSizes + int64_t{kMaxRank};
constexpr int64_t kShapeColumns = kColumns - kRank;

/// Up to this many segments, finding an element among them is cheaper than copying them into one.
constexpr size_t kFewSegments = 8;

bool IsStackable(const TensorInfo& element) { return element.IsFixed() && element.shape.size() < kMaxRank; }

TensorInfo PlainInfoOf(Value value) { return EitherOf(value->GetTensorInfo(), value->GetTensorInfo()); }

Value BeforeSqueeze(Value value) {
  const Layer& layer = value->GetLayer();
  return layer.GetType() == LayerType::Squeeze ? layer.GetSource(0) : value;
}

}  // namespace

Segment Segment::Of(Item item) { return {Single, item.value, nullptr, item.owner, PlainInfoOf(item.value)}; }

TensorInfo ElementOf(SegmentSpan segments) {
  Require(!segments.empty(), "the sequence is empty");
  TensorInfo element = segments.front().element;
  for (const Segment& segment : segments) element = EitherOf(element, segment.element);
  return element;
}

std::vector<TensorInfo> PackedInfosOf(const TensorInfo& element) {
  if (!IsStackable(element))
    return {{.shape = {kOpen}, .type = element.type}, {.shape = {kOpen, kColumns}, .type = DataType::Int64}};
  TensorInfo stack = element;
  stack.shape.insert(stack.shape.begin(), kOpen);
  return {stack};
}

std::optional<size_t> FindSegment(SegmentSpan segments, Value position) {
  const std::optional<double> known = KnownScalar(position);
  if (!known || !(std::abs(*known) <= static_cast<double>(segments.size()))) return {};
  const auto steps = static_cast<size_t>(std::abs(*known));
  if (!std::ranges::all_of(*known < 0 ? segments.last(steps) : segments.first(steps), &Segment::IsSingle)) return {};
  return *known < 0 ? segments.size() - steps : steps;
}

SegmentComposer::SegmentComposer(const Node& node, Body& body)
    : Composer(body.network, node.GetName()), node_(&node), body_(&body) {}

void SegmentComposer::Charge(size_t segments) const { node_->GetScope().GetModel().expansion.Charge(segments); }

void SegmentComposer::Assert(Value condition, std::string message) const {
  if (KnownScalar(condition) != 1) AddLayer(AssertDescriptor{std::move(message)}, {condition});
}

Value SegmentComposer::Between(Value input, Value start, Value end) const {
  return Add(SliceDescriptor{.axes = {0}}, input, start, end);
}

/// With no parts, it has the shape of `empty` but for a size of 0 on the axis.
Value SegmentComposer::Concat(const Producers& parts, int64_t axis, TensorInfo empty) const {
  if (!parts.empty()) return parts.size() == 1 ? parts.front().slot : Add(ConcatDescriptor{axis}, parts);
  empty.shape[static_cast<size_t>(axis)] = 0;
  return Constant(Tensor::Zeros(empty));
}

Value SegmentComposer::LengthOf(SegmentSpan segments) const {
  const int64_t singles = std::ranges::count_if(segments, &Segment::IsSingle);
  Charge(segments.size() - static_cast<size_t>(singles));
  Value length = singles > 0 || segments.empty() ? List({singles}) : nullptr;
  for (const Segment& segment : segments) {
    if (segment.IsSingle()) continue;
    Value count = Size(body_->Import(segment.kind == Stack ? segment.Data() : segment.Table()), 0);
    length = length != nullptr ? Plus(length, count) : count;
  }
  return length;
}

Value SegmentComposer::Resolve(Value position, Value length, bool mayBeEnd) const {
  Value resolved = Select(Compare(Less, position, 0), Plus(position, length), position);
  Value isInside = Binary(BinaryOperation::And, Compare(GreaterOrEqual, resolved, 0),
                          Compare(mayBeEnd ? LessOrEqual : Less, resolved, length));
  Assert(isInside, "the sequence has no such position");
  return resolved;
}

/// `count` rows for elements of these sizes.
Value SegmentComposer::ShapeRow(Value sizes, Value count) const {
  Value padded = Slice(Join({Size(sizes, 0), sizes, List(Ints(kMaxRank, 1))}), 0, 0, kShapeColumns);
  Value row = Reshape(padded, Shape{1, kShapeColumns});
  return count != nullptr ? Add(BroadcastDescriptor{}, row, Join({count, kShapeColumns})) : row;
}

Value SegmentComposer::ShapeRowsOf(const Segment& segment) const {
  if (segment.kind == Packed) return Slice(body_->Import(segment.Table()), 1, kRank, kEnd);
  Value data = body_->Import(segment.Data());
  return segment.IsSingle() ? ShapeRow(Sizes(data), nullptr) : ShapeRow(Sizes(data, 1), Size(data, 0));
}

Value SegmentComposer::TableOf(Value shapeRows, Value offset) const {
  Value volumes = Reduce(ReduceOperation::Product, Slice(shapeRows, 1, 1, kEnd), {1});
  Value starts = Add(CumulativeDescriptor{.exclusive = true}, volumes);
  if (offset != nullptr) starts = Plus(starts, offset);
  return Add(ConcatDescriptor{1}, starts, Plus(starts, volumes), shapeRows);
}

/// The shape in a row of a table. Sizes that are known at load stay so.
Value SegmentComposer::SizesIn(Value row, const TensorInfo& element) const {
  if (!element.hasRank) return Between(row, List({kSizes}), Plus(Slice(row, 0, kRank, kRank + 1), kSizes));
  Values sizes;
  for (int64_t column = kSizes; const int64_t size : element.shape) {
    sizes.push_back(size != kOpen ? List({size}) : Slice(row, 0, column, column + 1));
    ++column;
  }
  return Join(sizes);
}

Segment SegmentComposer::StackOf(Value tensor) const {
  TensorInfo element = PlainInfoOf(tensor);
  Require(!element.hasRank || !element.shape.empty(), "a scalar has no axis to split");
  if (element.hasRank) element.shape.erase(element.shape.begin());
  return {Stack, tensor, nullptr, body_, element};
}

Segment SegmentComposer::PartsOf(Value tensor, Value lengths) const {
  TensorInfo element = PlainInfoOf(tensor);
  Value rows = ShapeRow(Sizes(tensor), Size(lengths, 0));
  rows = Add(ConcatDescriptor{1}, Slice(rows, 1, 0, 1), Unsqueeze(lengths, 1), Slice(rows, 1, 2, kEnd));
  if (!element.shape.empty()) element.shape[0] = kOpen;
  return {Packed, Reshape(tensor, Shape{-1}), TableOf(rows), body_, element};
}

Segment SegmentComposer::Cut(const Segment& segment, Value start, Value end) const {
  Value data = body_->Import(segment.Data());
  if (segment.kind == Stack) return {Stack, Between(data, start, end), nullptr, body_, segment.element};
  Value table = body_->Import(segment.Table());
  Value bounds = Join({0, Gather(table, kStop, 1)});
  return {Packed, Between(data, Gather(bounds, start), Gather(bounds, end)),
          TableOf(Slice(Between(table, start, end), 1, kRank, kEnd)), body_, segment.element};
}

/// The stack of a Split's equal parts, straight from its input. Nothing unless the segments are all of those in order.
std::optional<Segment> SegmentComposer::UndoSplit(SegmentSpan segments) const {
  if (segments.size() <= kFewSegments) return {};
  Value first = segments.front().data;
  const Layer& layer = BeforeSqueeze(first)->GetLayer();
  const auto* split = layer.GetDescriptor().If<SplitDescriptor>();
  if (split == nullptr || layer.GetNumOutputSlots() != segments.size()) return {};
  const int64_t size = SizeAt(&layer.GetOutputSlot(), split->axis);
  const bool isSqueezed = BeforeSqueeze(first) != first;
  const auto dropsTheAxis = [&](const Layer& maker) {
    const auto* squeeze = maker.GetDescriptor().If<SqueezeDescriptor>();
    return squeeze != nullptr && squeeze->axes == Ints{split->axis} && maker.GetSource(1) == nullptr;
  };
  for (size_t i = 0; i < segments.size(); ++i) {
    Value part = BeforeSqueeze(segments[i].data);
    const bool isAlike = isSqueezed ? dropsTheAxis(segments[i].data->GetLayer()) : part == segments[i].data;
    if (!segments[i].IsSingle() || part != &layer.GetOutputSlot(i) || !isAlike || SizeAt(part, split->axis) != size)
      return {};
  }
  if (size == kOpen || RankOf(layer.GetSource(0)) == int64_t{kMaxRank}) return {};
  Value whole = body_->Import(layer.GetSource(0), *segments.front().owner);
  const int64_t axis = PositionOf(whole, split->axis);
  if (!isSqueezed)
    whole = Reshape(whole, Join({Sizes(whole, 0, axis), std::ssize(segments), size, Sizes(whole, axis + 1)}));
  return StackOf(MoveAxis(whole, axis, 0));
}

Segment SegmentComposer::Pack(SegmentSpan segments, const TensorInfo& element, Value offset) const {
  if (const std::optional<Segment> stack = UndoSplit(segments)) return Pack({&*stack, 1}, element, offset);
  Charge(segments.size());
  const std::vector<TensorInfo> infos = PackedInfosOf(element);
  Producers parts;
  Producers rows;
  for (const Segment& segment : segments) {
    Value data = body_->Import(segment.Data());
    if (IsStackable(element)) {
      parts.emplace_back(segment.IsSingle() ? Unsqueeze(data, 0) : data);
    } else {
      parts.emplace_back(segment.kind == Packed ? data : Reshape(data, Shape{-1}));
      rows.emplace_back(ShapeRowsOf(segment));
    }
  }
  Value data = Concat(parts, 0, infos[0]);
  if (IsStackable(element)) return {Stack, data, nullptr, body_, element};
  return {Packed, data, rows.empty() ? Concat({}, 0, infos[1]) : TableOf(Concat(rows, 0, {}), offset), body_, element};
}

Segment SegmentComposer::Unite(SegmentSpan segments) const {
  if (segments.size() == 1 && !segments.front().IsSingle()) return segments.front();
  if (const std::optional<Segment> stack = UndoSplit(segments)) return *stack;
  return Pack(segments, ElementOf(segments));
}

Value SegmentComposer::ElementIn(const Segment& segment, Value position) const {
  Value data = body_->Import(segment.Data());
  if (segment.IsSingle()) return data;
  Value index = Reshape(position, Shape{});
  if (segment.kind == Stack) return Gather(data, index);
  Value row = Gather(body_->Import(segment.Table()), index);
  return Reshape(Between(data, Slice(row, 0, kStart, kStart + 1), Slice(row, 0, kStop, kStop + 1)),
                 SizesIn(row, segment.element));
}

/// Halves the segments with If layers, so that a run reads only the one that has the element.
Value SegmentComposer::Search(SegmentSpan segments, Item position) const {
  Value at = body_->Import(position);
  if (segments.size() == 1) return ElementIn(segments.front(), at);
  const SegmentSpan low = segments.first(segments.size() / 2);
  const SegmentSpan high = segments.subspan(low.size());
  const Item rest = {Minus(at, LengthOf(low)), body_};
  Value isLow = Compare(Less, rest.value, 0);
  if (const std::optional<double> known = KnownScalar(isLow))
    return *known != 0 ? Search(low, position) : Search(high, rest);
  Values captured;
  Branch first{Body(*body_, captured)};
  Branch second{Body(*body_, captured)};
  first.results = {SegmentComposer(*node_, first.body).Search(low, position)};
  second.results = {SegmentComposer(*node_, second.body).Search(high, rest)};
  return AddIf(*this, isLow, first, second, captured).front();
}

Value SegmentComposer::ElementAt(SegmentSpan segments, Value position) const {
  Require(!segments.empty(), "the sequence is empty");
  const size_t found = FindSegment(segments, position).value_or(segments.size());
  if (found < segments.size() && segments[found].IsSingle()) return body_->Import(segments[found].Data());

  // Single elements are united in the body that has them, and so not in each round of a loop inside that.
  Segments fewer;
  for (auto next = segments.begin(); next != segments.end();) {
    const auto end = std::find_if(next, segments.end(),
                                  [&](const Segment& each) { return !each.IsSingle() || each.owner != next->owner; });
    if (std::cmp_greater(end - next, kFewSegments)) {
      fewer.push_back(SegmentComposer(*node_, *next->owner).Unite({next, end}));
      next = end;
    } else {
      fewer.push_back(*next++);
    }
  }
  // Gather checks an index, and takes a negative one.
  if (fewer.size() == 1 && !fewer.front().IsSingle()) return ElementIn(fewer.front(), position);
  Charge(fewer.size());
  return Search(fewer, {Resolve(position, LengthOf(fewer), /*mayBeEnd=*/false), body_});
}

/// The first element's shape. The others must have its rank, and its sizes from that axis on.
Value SegmentComposer::SharedSizes(const Segment& segment, int64_t firstAxis) const {
  Value table = body_->Import(segment.Table());
  Ints columns = {kRank};
  for (int64_t column = kSizes + firstAxis; column < kColumns; ++column) columns.push_back(column);
  Value shapes = Gather(table, List(columns), 1);
  Assert(Compare(Equal, shapes, Slice(shapes, 0, 0, 1)), "the tensors in the sequence differ in shape");
  return SizesIn(Gather(table, 0), segment.element);
}

Value SegmentComposer::Stacked(const Segment& segment) const {
  Value data = body_->Import(segment.Data());
  return segment.kind == Stack ? data : Reshape(data, Join({LengthOf({&segment, 1}), SharedSizes(segment, 0)}));
}

Value SegmentComposer::Joined(const Segment& segment) const {
  Value total = Reduce(ReduceOperation::Sum, Gather(body_->Import(segment.Table()), kSizes, 1), {0});
  return Reshape(body_->Import(segment.Data()), Join({total, Slice(SharedSizes(segment, 1), 0, 1, kEnd)}));
}

}  // namespace weft::onnx
