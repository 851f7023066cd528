#include "formats/onnx/operators.h"

#include "formats/common/operators.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;
using enum Indexing;

Value Scatter(Node& node, Indexing indexing, int64_t axis) {
  const auto operation = static_cast<ScatterOperation>(node.GetChoice("reduction", "none, add, mul, max, min"));
  return node.Add(ScatterDescriptor{indexing, axis, operation}, node.Input(0), node.Input(1), node.Input(2));
}

Value ScatterElements(Node& node) { return Scatter(node, AlongAxis, node.GetInt("axis", 0)); }

Value TensorScatter(Node& node) {
  const int64_t axis = node.GetInt("axis", -2);
  Value cache = node.MoveAxis(node.Input(0), axis, 1);
  Value update = node.MoveAxis(node.Input(1), axis, 1);
  Value starts = node.OptionalInput(2) != nullptr ? node.Input(2) : node.Fill(node.Size(cache, 0), 0, DataType::Int64);
  Value positions = node.Plus(node.Unsqueeze(starts, 1), node.Count(node.Size(update, 1)));
  if (node.GetChoice("mode", "linear, circular") == 1)
    positions = node.Binary(BinaryOperation::Modulo, positions, node.Size(cache, 1));
  return node.MoveAxis(node.Add(ScatterDescriptor{.axis = 1}, cache, node.Unsqueeze(positions, 2), update), 1, axis);
}

Value ReverseSequence(Node& node) {
  return common::ReverseSequence(node, node.Input(), node.Input(1), node.GetInt("batch_axis", 1),
                                 node.GetInt("time_axis", 0));
}

Value OneHot(Node& node) {
  const int64_t axis = node.GetInt("axis", -1);
  Value depth = node.Reshape(node.Cast(node.Input(1), DataType::Int64), Shape());
  Value indices = node.Unsqueeze(node.Cast(node.Input(), DataType::Int64), axis);
  if (node.Opset() >= 11) indices = node.Select(node.Compare(Less, indices, 0), node.Plus(indices, depth), indices);
  Value isHot = node.Compare(Equal, indices, node.AlignWith(node.Count(depth), indices, axis));
  return node.Select(isHot, node.Gather(node.Input(2), 1), node.Gather(node.Input(2), 0));
}

/// The axis that the attribute names, moved to the front, or else all the elements in one list.
Value AxisOrAll(Node& node) {
  return node.Has("axis") ? node.MoveAxis(node.Input(), node.GetInt("axis"), 0) : node.Reshape(node.Input(), Shape{-1});
}

Value Compress(Node& node) {
  Value kept = node.Squeeze(node.Add(NonZeroDescriptor{}, node.Input(1)), 1);
  return node.Gather(node.Has("axis") ? node.Input() : AxisOrAll(node), kept, node.GetInt("axis", 0));
}

Value Unique(Node& node) {
  Value slices =
      node.SetOutputs(OutputsOf(node.AddLayer(UniqueDescriptor{node.GetFlag("sorted", true)}, {AxisOrAll(node)})));
  return node.MoveAxis(slices, 0, node.GetInt("axis", 0));
}

Value TopK(Node& node) {
  // Unsorted results may come in any order.
  node.Ignore("sorted");
  const TopKDescriptor top{node.Opset() < 10 ? node.GetInt("k") : 1, node.GetInt("axis", -1),
                           node.GetFlag("largest", true)};
  return node.SetOutputs(OutputsOf(node.AddLayer(top, {node.Input(), node.Opset() < 10 ? nullptr : node.Input(1)})));
}

constexpr Lowering kLowerings[] = {
    {"Compress", Compress},
    {"Gather", [](Node& node) { return node.Gather(node.Input(), node.Input(1), node.GetInt("axis", 0)); }},
    {"GatherElements",
     [](Node& node) {
       return node.Add(GatherNdDescriptor{AlongAxis, node.GetInt("axis", 0)}, node.Input(), node.Input(1));
     }},
    {"GatherND",
     [](Node& node) {
       return node.Add(GatherNdDescriptor{Coordinates, node.GetInt("batch_dims", 0)}, node.Input(), node.Input(1));
     }},
    {"NonZero", [](Node& node) { return node.Transpose(node.Add(NonZeroDescriptor{}, node.Input()), {1, 0}); }},
    {"OneHot", OneHot},
    {"ReverseSequence", ReverseSequence},
    {"Scatter", ScatterElements},
    {"ScatterElements", ScatterElements},
    {"ScatterND", [](Node& node) { return Scatter(node, Coordinates, 0); }},
    {"TensorScatter", TensorScatter},
    {"TopK", TopK},
    {"Unique", Unique},
};

}  // namespace

std::span<const Lowering> IndexingLowerings() { return kLowerings; }

}  // namespace weft::onnx
