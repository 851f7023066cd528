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
  Shape shape = node.InputShape();
  if (shape.size() == 1 && node.InputShape(1).size() > 1) shape.resize(node.InputShape(1).size(), 1);
  return Select(node, node.Reshape(node.Input(), shape));
}

Value PositionOfExtreme(const Node& node, bool isLargest) {
  const int64_t axis = node.InputInts(1, 1)[0];
  Value position = &node.AddLayer(TopKDescriptor{1, axis, isLargest}, {node.Input()}).GetOutputSlot(1);
  return node.Add(CastDescriptor{node.outputInfos[0].type}, {node.Add(SqueezeDescriptor{{axis}}, {position})});
}

std::vector<Value> TopK(const Node& node) {
  std::vector<Value> outputs = OutputsOf(node.AddLayer(TopKDescriptor{node.InputInts(1, 1)[0]}, {node.Input()}));
  outputs[1] = node.Add(CastDescriptor{node.outputInfos.back().type}, {outputs[1]});
  return outputs;
}

Value OneHot(const Node& node) {
  const int64_t axis = node.GetOptions<OneHotOptions>().axis();
  Value ids = node.Add(UnsqueezeDescriptor{{axis}}, {node.Input()});
  Shape line(node.InputShape().size() + 1, 1);
  line[ResolveAxis(axis, line.size())] = node.InputInts(1, 1)[0];
  Value ones = node.Add(BroadcastDescriptor{line}, {node.Scalar(1, ids->GetTensorInfo().type)});
  Value classes = node.Add(CumulativeDescriptor{.axis = axis, .exclusive = true}, {ones});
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
    {"SELECT", SelectRows},
    {"SELECT_V2", [](const Node& node) { return Select(node, node.Input()); }},
    {"TOPK_V2", nullptr, TopK},
};

}  // namespace

std::span<const Lowering> LogicLowerings() { return kLowerings; }

}  // namespace weft::tflite
