// Sequences whose length, or a position in which, is known only in a run. The rest is left to the common lowerings.
#include "formats/onnx/rare/container_flow.h"
#include "formats/onnx/rare/contents.h"
#include "formats/onnx/sequences.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;

Value MakeSequence(const Node& node, Segments segments) {
  return ValueOf(node.GetScope().GetBody(), {.segments = std::move(segments)});
}

Segments SegmentsOf(const Node& node, Value sequence) {
  Contents contents = Unwrap(node, ContentsOf(node, node.GetScope().GetBody(), sequence));
  Require(contents.kind == Contents::Kind::Sequence, "input 0 must be a sequence");
  return std::move(contents.segments);
}

/// Whether the sequence is a list, and the position in this input is known at load if there is one.
bool IsKnownAtLoad(const Node& node, size_t positionInput) {
  const Container* container = node.GetScope().GetBody().FindContainer(node.Input());
  Value position = node.OptionalInput(positionInput);
  return container != nullptr && !container->contents && (position == nullptr || KnownScalar(position));
}

Value AsInt64(const Node& node, Value value, const char* name) {
  Require(!IsFloat(TypeOf(value)), "the ", name, " must be of an integer type, but is ", TypeOf(value));
  return node.Cast(value, DataType::Int64);
}

Value PositionAt(const Node& node, size_t input) {
  return node.Reshape(AsInt64(node, node.Input(input), "position"), Shape{1});
}

/// Gives the elements that one round adds, one for each sequence. The round is a list of one.
using ElementMaker = std::function<Values(Scope& scope, const SegmentComposer& composer, Value round)>;

/// Sequences of `length` elements, which a loop makes.
Values Collect(const Node& node, Value length, size_t sequenceCount, const ElementMaker& make) {
  const Values empty(sequenceCount, MakeSequence(node, {}));
  return AddLoopOfContainers(node, length, nullptr, empty, [&](Scope& scope, const Values& inputs) {
    Body& body = scope.GetBody();
    const SegmentComposer composer(node, body);
    const Values elements = make(scope, composer, composer.Unsqueeze(inputs[0], 0));
    Require(elements.size() >= sequenceCount, "the body has too few outputs");
    Values results = {inputs[1]};
    for (size_t i = 0; i < sequenceCount; ++i) {
      if (body.FindContainer(elements[i]) != nullptr) Node::Refuse("a sequence of sequences or optionals");
      Contents sequence = ContentsOf(node, body, inputs[2 + i]);
      sequence.segments.push_back(Segment::Of({elements[i], &body}));
      results.push_back(ValueOf(body, std::move(sequence)));
    }
    return results;
  });
}

/// PyTorch's repeat_interleave splits by a ConstantOfShape of ones.
bool IsAllOnes(Value sizes) {
  const Layer& maker = sizes->GetLayer();
  return KnownScalar(maker.GetType() == LayerType::Broadcast ? maker.GetSource(0) : sizes) == 1;
}

/// The sizes of the parts that an axis is cut into: `each`, and what is left for the last.
Value EvenSizes(const SegmentComposer& c, Value whole, Value each) {
  c.Assert(c.Compare(Greater, each, 0), "the size of a part must be above 0");
  each = c.Clamp(each, 1, c.Plus(whole, 1));
  Value count = c.Over(c.Plus(whole, c.Minus(each, 1)), each);
  return c.Binary(BinaryOperation::Minimum, c.Minus(whole, c.Times(c.Count(count), each)), each);
}

Value SplitToSequence(Node& node) {
  if (CountParts(node) != kOpen) return FindLowering("SplitToSequence")->lower(node);
  const SegmentComposer c(node);
  Value input = node.Input();
  const int64_t given = node.GetInt("axis", 0);
  const int64_t axis = given < 0 || input->GetTensorInfo().hasRank ? PositionOf(input, given) : given;
  Value whole = c.Size(input, axis);
  Value split = node.OptionalInput(1);
  Value sizes = split != nullptr ? AsInt64(node, split, "split") : nullptr;
  const bool isList = sizes != nullptr && RankOf(sizes) > 0;
  const bool mayDropAxis = !node.GetFlag("keepdims", true) && !isList;
  if (isList) {
    Require(RankOf(sizes) == 1, "the sizes must be a list, but are ", sizes->GetTensorInfo());
    c.Assert(c.Compare(GreaterOrEqual, sizes, 0), "the size of a part can't be negative");
    c.Assert(c.Compare(Equal, c.Reduce(ReduceOperation::Sum, sizes, {0}), whole), "the sizes must add up to the axis");
  }
  if (split == nullptr || IsAllOnes(split)) {
    Value stack = c.MoveAxis(input, axis, 0);
    return MakeSequence(node, {c.StackOf(mayDropAxis ? stack : c.Unsqueeze(stack, axis + 1))});
  }
  // A size of 1 would drop the axis, and any other would not.
  if (mayDropAxis && !KnownScalar(split)) Node::Refuse("a keepdims of 0 with a size that is not known at load");
  if (!isList) sizes = EvenSizes(c, whole, sizes);
  if (axis == 0) return MakeSequence(node, {c.PartsOf(input, sizes)});

  Value bounds = c.Join({0, c.Add(CumulativeDescriptor{}, sizes)});
  return Collect(node, c.Size(sizes, 0), 1,
                 [&](Scope&, const SegmentComposer& inner, Value round) -> Values {
                   Value ownBounds = inner.GetBody().Import(bounds, c.GetBody());
                   return {inner.Add(SliceDescriptor{.axes = {axis}}, inner.GetBody().Import(input, c.GetBody()),
                                     inner.Gather(ownBounds, round), inner.Gather(ownBounds, inner.Plus(round, 1)))};
                 })
      .front();
}

Value SequenceAt(Node& node) {
  if (IsKnownAtLoad(node, 1)) return FindLowering("SequenceAt")->lower(node);
  return SegmentComposer(node).ElementAt(SegmentsOf(node, node.Input()), PositionAt(node, 1));
}

Value SequenceLength(Node& node) {
  if (IsKnownAtLoad(node, 1)) return FindLowering("SequenceLength")->lower(node);
  return node.Reshape(SegmentComposer(node).LengthOf(SegmentsOf(node, node.Input())), Shape{});
}

/// Two segments: what is before the position, and what is from it on but for the first `skipped` elements.
Segments CutAround(const Node& node, const Segments& segments, Value position, int64_t skipped) {
  const SegmentComposer c(node);
  const Segment whole = c.Unite(segments);
  Value length = c.LengthOf({&whole, 1});
  Value at = c.Resolve(position, length, /*mayBeEnd=*/skipped == 0);
  return {c.Cut(whole, c.List({0}), at), c.Cut(whole, c.Plus(at, skipped), length)};
}

Value SequenceInsert(Node& node) {
  if (IsKnownAtLoad(node, 2)) return FindLowering("SequenceInsert")->lower(node);
  const SegmentComposer c(node);
  Segments segments = SegmentsOf(node, node.Input());
  size_t index = segments.size();
  if (node.OptionalInput(2) != nullptr) {
    Value position = PositionAt(node, 2);
    if (const std::optional<size_t> found = FindSegment(segments, position)) {
      index = *found;
    } else if (segments.empty()) {
      c.Resolve(position, c.List({0}), /*mayBeEnd=*/true);
    } else {
      segments = CutAround(node, segments, position, 0);
      index = 1;
    }
  }
  segments.insert(segments.begin() + static_cast<ptrdiff_t>(index), Segment::Of({node.Input(1), &c.GetBody()}));
  return MakeSequence(node, std::move(segments));
}

Value SequenceErase(Node& node) {
  if (IsKnownAtLoad(node, 1)) return FindLowering("SequenceErase")->lower(node);
  Segments segments = SegmentsOf(node, node.Input());
  Value position = node.OptionalInput(1) != nullptr ? PositionAt(node, 1) : node.List({-1});
  const size_t index = FindSegment(segments, position).value_or(segments.size());
  if (index == segments.size() || !segments[index].IsSingle())
    return MakeSequence(node, CutAround(node, segments, position, 1));
  segments.erase(segments.begin() + static_cast<ptrdiff_t>(index));
  return MakeSequence(node, std::move(segments));
}

/// Joins the elements of a stack along one of their axes.
Value MergeStack(const Composer& c, Value stack, int64_t axis) {
  Value moved = c.MoveAxis(stack, 0, axis);
  Value merged = c.Times(c.Size(moved, axis), c.Size(moved, axis + 1));
  return c.Reshape(moved, c.Join({c.Sizes(moved, 0, axis), merged, c.Sizes(moved, axis + 2)}));
}

Value ConcatFromSequence(Node& node) {
  if (IsKnownAtLoad(node, 1)) return FindLowering("ConcatFromSequence")->lower(node);
  const SegmentComposer c(node);
  const Segments segments = SegmentsOf(node, node.Input());
  const TensorInfo element = ElementOf(segments);
  const bool isNewAxis = node.GetFlag("new_axis");
  int64_t axis = node.GetInt("axis");
  if (element.hasRank) {
    axis = static_cast<int64_t>(ResolveAxis(axis, element.shape.size() + (isNewAxis ? 1 : 0)));
  } else if (axis != 0) {
    Node::Refuse("joining tensors whose number of axes is not known at load along any axis but the first");
  }
  Value length = c.LengthOf(segments);
  c.Assert(c.Compare(Greater, length, 0), "the sequence is empty");

  const Segment whole = c.Unite(segments);
  if (isNewAxis) return c.MoveAxis(c.Stacked(whole), 0, axis);
  if (whole.kind == Segment::Kind::Packed && axis == 0) return c.Joined(whole);
  if (whole.kind == Segment::Kind::Stack || element.shape[static_cast<size_t>(axis)] != kOpen)
    return MergeStack(c, c.Stacked(whole), axis);
  // The elements may differ along the axis, so each has that brought to the front.
  const Values moved = Collect(node, length, 1, [&](Scope&, const SegmentComposer& inner, Value round) -> Values {
    return {inner.MoveAxis(inner.ElementAt({&whole, 1}, round), axis, 0)};
  });
  return c.MoveAxis(c.Joined(c.Unite(SegmentsOf(node, moved.front()))), 0, axis);
}

Value SequenceMap(Node& node) {
  const SegmentComposer c(node);
  const Message graph = node.GetGraph("body");
  const Segments first = SegmentsOf(node, node.Input());
  if (first.empty()) return node.SetOutputs(Values(node.outputs.size(), node.Input()));
  Value length = c.LengthOf(first);
  std::vector<std::optional<Segments>> sequences(node.inputs.size());
  for (size_t i = 0; i < sequences.size(); ++i) {
    if (c.GetBody().FindContainer(node.Input(i)) == nullptr) continue;
    const Segments& segments = sequences[i].emplace(SegmentsOf(node, node.Input(i)));
    if (i > 0) c.Assert(c.Compare(Equal, c.LengthOf(segments), length), "the sequences differ in length");
  }
  return node.SetOutputs(
      Collect(node, length, node.outputs.size(), [&](Scope& scope, const SegmentComposer& inner, Value round) {
        Values arguments;
        for (size_t i = 0; const std::optional<Segments>& sequence : sequences) {
          Value input = node.Input(i++);
          arguments.push_back(sequence ? inner.ElementAt(*sequence, round)
                                       : inner.GetBody().Import(input, c.GetBody()));
        }
        return scope.ReadGraph(graph, arguments);
      }));
}

constexpr Lowering kLowerings[] = {
    {"ConcatFromSequence", ConcatFromSequence}, {"SequenceAt", SequenceAt},         {"SequenceErase", SequenceErase},
    {"SequenceInsert", SequenceInsert},         {"SequenceLength", SequenceLength}, {"SequenceMap", SequenceMap},
    {"SplitToSequence", SplitToSequence},
};

}  // namespace

std::span<const Lowering> OpenSequenceLowerings() { return kLowerings; }

}  // namespace weft::onnx
