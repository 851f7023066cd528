#include "formats/tflite/node.h"

namespace weft::tflite {
namespace {

template <ComparisonOperation kOperation>
Value Compare(const Node& node) {
  return node.Add(ComparisonDescriptor{kOperation}, {node.Input(0), node.Input(1)});
}

Value Select(const Node& node, Value condition) {
  return node.Add(SelectDescriptor{}, {condition, node.Input(1), node.Input(2)});
}

/// In the first version, a list of conditions picks whole rows.
Value SelectRows(const Node& node) {
  if (node.InputRank(1) == 0) return Select(node, node.Reshape(node.Input(), Shape{}));
  const bool picksRows = node.InputRank() == 1 && node.InputRank(1) > 1;
  return Select(node, picksRows ? node.AlignWith(node.Input(), node.Input(1), 0) : node.Input());
}

std::vector<Value> Unique(const Node& node) {
  const std::vector<Value> outputs = OutputsOf(node.AddLayer(UniqueDescriptor{.sorted = false}, {node.Input()}));
  return {outputs[0], node.Cast(outputs[2], node.outputInfos.back().type)};
}

Value ScatterInto(const Node& node, Value shape, Value indices, Value updates,
                  ScatterOperation operation = ScatterOperation::Add, double fill = 0) {
  return node.Add(ScatterDescriptor{.operation = operation}, node.Fill(shape, fill, common::TypeOf(updates)), indices,
                  updates);
}

Value SegmentSum(const Node& node) { return LowerSegments(node, ScatterOperation::Add, 0); }

Value PositionOfExtreme(const Node& node, bool isLargest) {
  return common::PositionOfExtreme(node, node.Input(), node.InputInts(1, 1)[0], isLargest, node.outputInfos[0].type);
}

std::vector<Value> TopK(const Node& node) {
  std::vector<Value> outputs = OutputsOf(node.AddLayer(TopKDescriptor{node.InputInts(1, 1)[0]}, {node.Input()}));
  outputs[1] = node.Add(CastDescriptor{node.outputInfos.back().type}, outputs[1]);
  return outputs;
}

Value OneHot(const Node& node) {
  const int64_t axis = node.GetOptions<OneHotOptions>().axis();
  Value ids = node.Add(UnsqueezeDescriptor{{axis}}, node.Input());
  Shape line(node.InputRank() + 1, 1);
  line[ResolveAxis(axis, line.size())] = node.InputInts(1, 1)[0];
  Value ones = node.Add(BroadcastDescriptor{line}, node.Scalar(1, ids->GetTensorInfo().type));
  Value classes = node.Add(CumulativeDescriptor{.axis = axis, .exclusive = true}, ones);
  Value isHot = node.Add(ComparisonDescriptor{ComparisonOperation::Equal}, {ids, classes});
  return node.Add(SelectDescriptor{}, {isHot, node.Input(2), node.Input(3)});
}

constexpr Lowering kLowerings[] = {
    {"ARG_MAX", [](const Node& node) { return PositionOfExtreme(node, true); }},
    {"ARG_MIN", [](const Node& node) { return PositionOfExtreme(node, false); }},
    {"EQUAL", Compare<ComparisonOperation::Equal>},
    {"GREATER", Compare<ComparisonOperation::Greater>},
    {"GREATER_EQUAL", Compare<ComparisonOperation::GreaterOrEqual>},
    {"LESS", Compare<ComparisonOperation::Less>},
    {"LESS_EQUAL", Compare<ComparisonOperation::LessOrEqual>},
    {"NOT_EQUAL", Compare<ComparisonOperation::NotEqual>},
    {"ONE_HOT", OneHot},
    {"SCATTER_ND", [](const Node& node) { return ScatterInto(node, node.InputList(2), node.Input(0), node.Input(1)); }},
    {"SEGMENT_SUM", SegmentSum},
    {"SELECT", SelectRows},
    {"SELECT_V2", [](const Node& node) { return Select(node, node.Input()); }},
    {"TOPK_V2", nullptr, TopK},
    {"UNIQUE", nullptr, Unique},
    {"UNSORTED_SEGMENT_SUM", SegmentSum},
    {"WHERE", [](const Node& node) { return node.Add(NonZeroDescriptor{}, node.Input()); }},
};

}  // namespace

// Without a count, the ids are sorted and the last one tells. A negative id leaves its row out.
Value LowerSegments(const Node& node, ScatterOperation operation, double empty) {
  Value ids = node.InputList(1);
  Value count = node.inputs.size() > 2 ? node.Reshape(node.InputList(2), Shape{1})
                                       : node.Plus(node.Slice(ids, 0, -1, Node::kEnd), 1);
  Value shape = node.Join({node.Plus(count, 1), node.Sizes(node.Input(), RankOf(ids))});
  Value rows = node.Unsqueeze(node.Binary(BinaryOperation::Maximum, node.Plus(ids, 1), 0), -1);
  return node.Slice(ScatterInto(node, shape, rows, node.Input(), operation, empty), 0, 1, Node::kEnd);
}

std::span<const Lowering> LogicLowerings() { return kLowerings; }

}  // namespace weft::tflite
