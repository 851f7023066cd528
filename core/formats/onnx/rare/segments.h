// A sequence whose length is known only in a run is a list of segments, each of which is one or two plain tensors.
// Appending adds a segment and copies nothing.
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

/// Neighbouring elements of a sequence.
struct Segment {
  enum class Kind : uint8_t {
    /// The data is one element.
    Single,
    /// The data's first axis counts the elements.
    Stack,
    /// The data is all of the elements, flattened and in order. The table has a row for each: its start and its end in
    /// the data, its rank, and its sizes, with ones after them up to the highest rank.
    Packed,
  };

  static Segment Of(Item item);
  Item Data() const { return {data, owner}; }
  Item Table() const { return {table, owner}; }
  bool IsSingle() const { return kind == Kind::Single; }
  bool operator==(const Segment& other) const {
    return kind == other.kind && data == other.data && table == other.table;
  }

  Kind kind;
  Value data;
  Value table;
  Body* owner;
  /// What is known of every element.
  TensorInfo element;
};
using Segments = std::vector<Segment>;
using SegmentSpan = std::span<const Segment>;

/// What is known of all their elements. Throws if there is no segment, or if their types differ.
TensorInfo ElementOf(SegmentSpan segments);
/// What is known of the data that Pack makes of such elements, and of its table if it has one.
std::vector<TensorInfo> PackedInfosOf(const TensorInfo& element);
/// The segment that a position known at load leads to, if only single ones lie between it and the end that it counts
/// from.
std::optional<size_t> FindSegment(SegmentSpan segments, Value position);

/// Adds layers to one body, for segments of that body or of one around it. Lengths and positions are lists of one.
class SegmentComposer : public Composer {
 public:
  SegmentComposer(const Node& node, Body& body);
  explicit SegmentComposer(const Node& node) : SegmentComposer(node, node.GetScope().GetBody()) {}

  Body& GetBody() const { return *body_; }
  /// Fails the runs in which any element of the condition is false.
  void Assert(Value condition, std::string message) const;

  Value LengthOf(SegmentSpan segments) const;
  /// Counts a position from the start. It must name an element, or with `mayBeEnd` the place after the last.
  Value Resolve(Value position, Value length, bool mayBeEnd) const;
  Value ElementAt(SegmentSpan segments, Value position) const;

  Segment StackOf(Value tensor) const;
  /// The parts of a tensor along its first axis, which have these lengths.
  Segment PartsOf(Value tensor, Value lengths) const;
  /// The elements from `start` up to but not including `end`, of a segment that is not single.
  Segment Cut(const Segment& segment, Value start, Value end) const;
  /// One segment for all: a stack if the element's shape is fixed. `offset` is where its data will start in a longer
  /// one.
  Segment Pack(SegmentSpan segments, const TensorInfo& element, Value offset = nullptr) const;
  /// The same in whichever form takes the least work.
  Segment Unite(SegmentSpan segments) const;

  /// The elements of a segment that is not single, along a new first axis. It must have some, all of one shape.
  Value Stacked(const Segment& segment) const;
  /// The elements of a packed segment, joined along their first axis.
  Value Joined(const Segment& segment) const;

 private:
  Value Between(Value input, Value start, Value end) const;
  Value Concat(const Producers& parts, int64_t axis, TensorInfo empty) const;
  Value ShapeRow(Value sizes, Value count) const;
  Value ShapeRowsOf(const Segment& segment) const;
  Value TableOf(Value shapeRows, Value offset = nullptr) const;
  Value SizesIn(Value row, const TensorInfo& element) const;
  Value SharedSizes(const Segment& segment, int64_t firstAxis) const;
  Value ElementIn(const Segment& segment, Value position) const;
  Value Search(SegmentSpan segments, Item position) const;
  std::optional<Segment> UndoSplit(SegmentSpan segments) const;
  void Charge(size_t segments) const;

  const Node* node_;
  Body* body_;
};

}  // namespace weft::onnx
