#include <algorithm>

#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum DataType;

Tensor ConstantOf(Node& node) {
  if (node.Has("value_float")) return MakeTensor({}, Reals{node.GetReal("value_float")});
  if (node.Has("value_int")) return MakeTensor({.type = Int64}, Ints{node.GetInt("value_int")});
  if (node.Has("value_floats")) {
    const Reals values = node.GetReals("value_floats");
    return MakeTensor({.shape = {std::ssize(values)}}, values);
  }
  if (node.Has("value_string") || node.Has("value_strings")) Node::Refuse("the type string");
  return node.GetTensor(node.Has("sparse_value") ? "sparse_value" : "value");
}

Value Constant(Node& node) {
  return node.Has("value_ints") ? node.List(node.GetInts("value_ints")) : node.Constant(ConstantOf(node));
}

Value ConstantOfShape(Node& node) {
  Value value = node.Has("value") ? node.Reshape(node.Constant(node.GetTensor("value")), Shape()) : node.Scalar(0);
  return node.Add(BroadcastDescriptor{}, value, node.Input());
}

Value Range(Node& node) {
  const DataType type = TypeOf(node.Input());
  const DataType stash = node.GetType("stash_type", Float32);
  const auto input = [&](size_t i) { return type == Float16 ? node.Cast(node.Input(i), stash) : node.Input(i); };
  Value start = input(0);
  Value limit = input(1);
  return node.Cast(node.Range(start, limit, input(2)), type);
}

Value Concat(Node& node) {
  // PyTorch lets an empty list be joined to anything, and its exports do so.
  Producers parts;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.Input(i)->GetTensorInfo().shape != Shape{0}) parts.emplace_back(node.Input(i));
  }
  if (parts.empty()) parts.emplace_back(node.Input());
  return node.Add(ConcatDescriptor{node.GetInt("axis")}, parts);
}

Value Flatten(Node& node) {
  const int64_t axis = node.GetInt("axis", 1);
  if (node.Input()->GetTensorInfo().hasRank && axis != RankOf(node.Input())) PositionOf(node.Input(), axis);
  return node.Flatten(node.Input(), axis);
}

Value Split(Node& node) {
  const SplitDescriptor split{.axis = node.GetInt("axis", 0), .count = std::ssize(node.outputs)};
  Require(node.GetInt("num_outputs", split.count) == split.count, "num_outputs differs from the number of outputs");
  return node.SetOutputs(OutputsOf(node.AddLayer(split, {node.Input(), node.ListInput(1, "split", 13)})));
}

/// Exporters write the largest integer for an end that is left out, and onnxruntime takes it so going backwards too.
Value TurnOpenEnds(const Node& node, Value ends, Value steps) {
  using enum ComparisonOperation;
  const auto isBackward = [](int64_t step) { return step < 0; };
  if (steps->known.HasMemory() && std::ranges::none_of(Read<int64_t>(steps->known), isBackward)) return ends;
  ends = node.Cast(ends, Int64);
  Value isOpen = node.Binary(BinaryOperation::Or, node.Compare(Equal, ends, INT32_MAX),
                             node.Compare(Equal, ends, node.List({Node::kEnd})));
  return node.Select(node.Binary(BinaryOperation::And, isOpen, node.Compare(Less, steps, 0)), node.List({-Node::kEnd}),
                     ends);
}

Value Slice(Node& node) {
  Value starts = node.ListInput(1, "starts", 10);
  Value ends = node.ListInput(2, "ends", 10);
  Require(starts != nullptr && ends != nullptr, "starts or ends is missing");
  Value steps = node.NonEmptyInput(4);
  if (steps != nullptr) ends = TurnOpenEnds(node, ends, steps);
  return node.Add(SliceDescriptor{}, {node.Input(), starts, ends, node.ListInput(3, "axes", 10), steps});
}

Value Unsqueeze(Node& node) {
  Value axes = node.ListInput(1, "axes", 13);
  Require(axes != nullptr, "the axes are missing");
  return node.Add(UnsqueezeDescriptor{}, node.Input(), axes);
}

Value Pad(Node& node) {
  using enum PadMode;
  constexpr PadMode kModes[] = {Constant, Reflect, Edge, Wrap};
  PadDescriptor pad{.mode = kModes[node.GetChoice("mode", "constant, reflect, edge, wrap")]};
  if (node.Opset() < 11) pad.value = node.GetReal("value", 0);
  Value pads = node.ListInput(1, "pads", 11);
  Require(pads != nullptr, "the pads are missing");
  pads = node.Reshape(pads, Shape{2, -1});
  return node.Add(
      pad, {node.Input(), node.Gather(pads, 0), node.Gather(pads, 1), node.OptionalInput(3), node.NonEmptyInput(2)});
}

Value CenterCropPad(Node& node) {
  const PadDescriptor pad{.axes = node.GetInts("axes")};
  Value sizes = node.Sizes(node.Input());
  Value growth =
      node.Minus(node.Cast(node.Input(1), Int64), pad.axes.empty() ? sizes : node.Gather(sizes, node.List(pad.axes)));
  Value before = node.Over(growth, 2);
  return node.Add(pad, node.Input(), before, node.Minus(growth, before));
}

// An axis at a time, since doing all at once would double the rank.
Value Tile(Node& node) {
  Value result = node.Input();
  const int64_t rank = RankOf(result);
  Require(MayBeEqual(SizeAt(node.Input(1), 0), rank), "there must be ", rank, " repeats");
  for (int64_t axis = rank; axis-- > 0;) {
    Value repeats = node.Slice(node.Input(1), 0, axis, axis + 1);
    if (KnownScalar(repeats) == 1) continue;
    Value target = node.Join({repeats, node.List(Ints(static_cast<size_t>(rank - axis), 1))});
    Value repeated = node.Add(BroadcastDescriptor{}, node.Unsqueeze(result, axis), target);
    result =
        node.ReshapeTail(repeated, axis, {node.Times(repeats, node.Size(result, axis)), node.Sizes(result, axis + 1)});
  }
  return result;
}

/// For each element of a matrix like the input's last two axes, its column minus its row.
Value Diagonals(const Node& node) {
  return node.Minus(node.Count(node.Size(node.Input(), -1)),
                    node.Unsqueeze(node.Count(node.Size(node.Input(), -2)), 1));
}

Value EyeLike(Node& node) {
  return node.Cast(node.Compare(ComparisonOperation::Equal, Diagonals(node), node.GetInt("k", 0)),
                   node.GetType("dtype", TypeOf(node.Input())));
}

Value Trilu(Node& node) {
  using enum ComparisonOperation;
  const Operand k = node.OptionalInput(1) != nullptr ? Operand(node.Input(1)) : 0;
  return node.Select(node.Compare(node.GetFlag("upper", true) ? GreaterOrEqual : LessOrEqual, Diagonals(node), k),
                     node.Input(), 0);
}

constexpr Lowering kLowerings[] = {
    {"CenterCropPad", CenterCropPad},
    {"Concat", Concat},
    {"Constant", Constant},
    {"ConstantOfShape", ConstantOfShape},
    {"Expand", [](Node& node) { return node.Add(BroadcastDescriptor{}, node.Input(), node.Input(1)); }},
    {"EyeLike", EyeLike},
    {"Flatten", Flatten},
    {"Pad", Pad},
    {"Range", Range},
    {"Reshape",
     [](Node& node) {
       return node.Add(ReshapeDescriptor{.zeroCopiesInput = !node.GetFlag("allowzero")}, node.Input(), node.Input(1));
     }},
    {"Shape",
     [](Node& node) { return node.Sizes(node.Input(), node.GetInt("start", 0), node.GetInt("end", Node::kEnd)); }},
    {"Size", [](Node& node) { return node.Squeeze(node.Product(node.Sizes(node.Input())), 0); }},
    {"Slice", Slice},
    {"Split", Split},
    {"Squeeze", [](Node& node) { return node.Add(SqueezeDescriptor{}, node.Input(), node.ListInput(1, "axes", 13)); }},
    {"Tile", Tile},
    {"Transpose", [](Node& node) { return node.Transpose(node.Input(), node.GetInts("perm")); }},
    {"Trilu", Trilu},
    {"Unsqueeze", Unsqueeze},
};

}  // namespace

std::span<const Lowering> ShapeLowerings() { return kLowerings; }

}  // namespace weft::onnx
