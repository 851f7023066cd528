// Layers that only move elements take quantized ones as they are stored, but for those that join several tensors.
#include "formats/armnn/node.h"
#include "formats/common/flat_buffer.h"
#include "formats/common/strided_slice.h"

namespace weft::armnn {
namespace {

using common::CountOf;
using common::ToInts;

Ints ListAt(const common::Tables<ListFields>* lists, size_t index, Value tensor) {
  Require(index < CountOf(lists), "view ", index, " is missing");
  Ints list = ToInts(lists->Get(static_cast<uint32_t>(index))->values());
  Require(std::ssize(list) == RankOf(tensor), "view ", index, " must have an entry for each axis");
  return list;
}

Values AllInputs(const Node& node) {
  Values values = {node.Input()};
  for (size_t i = 1; i < node.inputs.size(); ++i) values.push_back(node.Input(i));
  return values;
}

Values Split(const Node& node) {
  const auto& fields = node.Fields<ViewsEntry>();
  Value input = node.RawInput().value;
  Values parts;
  for (size_t i = 0; i < node.outputInfos.size(); ++i) {
    parts.push_back(common::SliceBox(node, input, ListAt(Present(fields.origins()).origins(), i, input),
                                     ListAt(fields.sizes(), i, input)));
  }
  return parts;
}

/// The origins decide, since the axis is not always set.
Value Concat(const Node& node) {
  const auto* origins = node.Fields<OriginsEntry>().origins();
  const Values parts = AllInputs(node);
  for (int64_t axis = 0; axis < RankOf(parts[0]); ++axis) {
    Ints next(static_cast<size_t>(RankOf(parts[0])));
    size_t count = 0;
    for (; count < parts.size() && ListAt(origins, count, parts[count]) == next; ++count) {
      next[static_cast<size_t>(axis)] += SizeAt(parts[count], axis);
    }
    if (count == parts.size()) return node.Add(ConcatDescriptor{axis}, Producers(parts.begin(), parts.end()));
  }
  // Otherwise each is laid over the result, the first on top.
  const Shape& whole = node.outputInfos[0].shape;
  Value result = node.Scalar(0, common::TypeOf(parts[0]));
  for (size_t i = parts.size(); i-- > 0;) {
    const Shape& shape = FixedShape(parts[i], whole.size());
    PadDescriptor pad{.before = ListAt(origins, i, parts[i]), .after = whole};
    for (size_t axis = 0; axis < whole.size(); ++axis) pad.after[axis] -= pad.before[axis] + shape[axis];
    result =
        node.Select(node.Add(pad, node.Fill(node.List(shape), 1, DataType::Bool)), node.Add(pad, parts[i]), result);
  }
  return result;
}

Value Pad(const Node& node) {
  const auto& fields = node.Fields<PadEntry>();
  PadDescriptor pad = common::PaddingBy(ToInts(fields.amounts()));
  pad.mode = Choose(fields.mode(), {PadMode::Constant, PadMode::Reflect, PadMode::Symmetric});
  pad.value = fields.value();
  return node.Add(pad, node.RawInput().value);
}

Value StridedSlice(const Node& node) {
  const auto& f = node.Fields<StridedSliceEntry>();
  return common::StridedSlice(node, node.RawInput().value,
                              {node.List(ToInts(f.starts())), node.List(ToInts(f.ends())), ToInts(f.steps()),
                               f.begin_mask(), f.end_mask(), f.shrink_mask(), f.ellipsis_mask(), f.new_axis_mask()});
}

Value ShuffleChannels(const Node& node) {
  const auto& fields = node.Fields<ChannelShuffleEntry>();
  Value input = node.RawInput().value;
  const int64_t axis = common::PositionOf(input, fields.axis());
  Value groups = node.ReshapeTail(input, axis, {fields.groups(), -1, node.Sizes(input, axis + 1)});
  return node.Reshape(node.MoveAxis(groups, axis, axis + 1), node.Sizes(input));
}

Value Reverse(const Node& node) {
  Value axes = node.Cast(node.Input(1), DataType::Int64);
  const auto each = [&](double value) { return node.Fill(node.Sizes(axes), value, DataType::Int64); };
  return node.Add(SliceDescriptor{}, {node.RawInput().value, each(-1), each(INT32_MIN), axes, each(-1)});
}

Value Fill(const Node& node) {
  const TensorInfo& declared = node.outputInfos[0];
  Value shape = declared.IsFixed() ? node.List(declared.shape) : node.Cast(node.Input(), DataType::Int64);
  return node.Fill(shape, node.Fields<FillEntry>().value(), DataType::Float32);
}

Value LowerOne(const Node& node) {
  const auto list = [&] { return ToInts(node.Fields<ListEntry>().values()); };
  const auto input = [&] { return node.RawInput().value; };
  // clang-format off
  switch (node.kind) {
    case Kind::ChannelShuffle: return ShuffleChannels(node);
    case Kind::Concat:
    case Kind::Merger: return Concat(node);
    case Kind::Constant: return node.Load(node.Entry<ConstantEntry>().value()).value;
    case Kind::Fill: return Fill(node);
    case Kind::GatherNd: return node.Add(GatherNdDescriptor{}, input(), node.Input(1));
    case Kind::Pad: return Pad(node);
    case Kind::Permute: return node.Add(PermuteDescriptor{list()}, input());
    case Kind::Rank: return node.Scalar(static_cast<double>(RankOf(input())), DataType::Int32);
    case Kind::Reshape: return node.Reshape(input(), list());
    case Kind::ReverseV2: return Reverse(node);
    case Kind::Shape: return node.Sizes(input());
    case Kind::Stack: return common::Stack(node, AllInputs(node), node.Fields<AxisEntry>().axis());
    case Kind::StridedSlice: return StridedSlice(node);
    case Kind::Tile: return common::Tile(node, input(), list());
    case Kind::Transpose: return node.Transpose(input(), list());
    // clang-format on
    case Kind::Gather: {
      // The oldest files have no descriptor here.
      const AxisFields* fields = node.Entry<AxisEntry>().fields();
      return node.Gather(input(), node.Input(1), fields != nullptr ? fields->axis() : 0);
    }
    case Kind::Slice:
      return common::SliceBox(node, input(), ToInts(node.Fields<SliceEntry>().starts()),
                              ToInts(node.Fields<SliceEntry>().sizes()));
    default:
      return nullptr;
  }
}

}  // namespace

Values LowerShapeLayer(const Node& node) {
  if (node.kind == Kind::Splitter) return Split(node);
  Value result = LowerOne(node);
  return result != nullptr ? Values{result} : Values();
}

}  // namespace weft::armnn
