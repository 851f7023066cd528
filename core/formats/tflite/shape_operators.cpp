#include <algorithm>

#include "formats/common/strided_slice.h"
#include "formats/tflite/node.h"

namespace weft::tflite {
namespace {

Value Reshape(const Node& node) {
  if (node.OptionalInput(1) != nullptr && node.InputRank(1) == 1) {
    return node.IsKnown(1) ? node.Reshape(node.Input(), node.InputInts(1))
                           : node.Reshape(node.Input(), node.InputList(1));
  }
  // Old converters wrote a scalar's shape as [0].
  const Shape shape = ToInts(node.GetOptions<ReshapeOptions>().shape());
  return node.Reshape(node.Input(), shape == Shape{0} ? Shape{} : shape);
}

Value Squeeze(const Node& node) {
  return node.Add(SqueezeDescriptor{node.DistinctAxes(ToInts(node.GetOptions<SqueezeOptions>().axes()))}, node.Input());
}

Value Transpose(const Node& node) {
  const size_t rank = node.InputRank();
  Ints permutation = node.InputInts(1, rank);
  for (int64_t& axis : permutation) axis = static_cast<int64_t>(ResolveAxis(axis, rank));
  return node.Transpose(node.Input(), permutation);
}

Value Concatenation(const Node& node) {
  const auto& options = node.GetOptions<ConcatenationOptions>();
  const std::vector<Value>& parts = node.RequiredInputs();
  return node.Activate(options.activation(),
                       node.Add(ConcatDescriptor{options.axis()}, Producers(parts.begin(), parts.end())));
}

Value Pack(const Node& node) {
  return common::Stack(node, node.RequiredInputs(), node.GetOptions<PackOptions>().axis());
}

/// One size may be -1, and takes what is left. No sizes means equal parts.
std::vector<Value> Cut(const Node& node, size_t input, int64_t axis, Ints sizes = {}) {
  const int64_t whole = SizeAt(node.Input(input), axis);
  if (whole == kOpen) Fail(ErrorCode::Unsupported, "the size of the axis that it cuts must be fixed");
  if (sizes.empty()) sizes.assign(node.outputInfos.size(), whole / std::ssize(node.outputInfos));
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = whole - Dot(sizes, Ints(sizes.size(), 1)) - 1;
  }
  return OutputsOf(node.AddLayer(SplitDescriptor{axis, std::ssize(sizes), sizes}, {node.Input(input)}));
}

std::vector<Value> Unpack(const Node& node) {
  const int64_t axis = node.GetOptions<UnpackOptions>().axis();
  std::vector<Value> parts = Cut(node, 0, axis);
  for (Value& part : parts) part = node.Add(SqueezeDescriptor{{axis}}, part);
  return parts;
}

Value Pad(const Node& node, PadMode mode) {
  const auto side = [&](int64_t index) { return node.Gather(node.InputList(1), index, 1); };
  const bool isKnown = node.IsKnown(1);
  PadDescriptor pad = common::PaddingBy(isKnown ? node.InputInts(1, 2 * node.InputRank()) : Ints());
  pad.mode = mode;
  return node.Add(
      pad, {node.Input(), isKnown ? nullptr : side(0), isKnown ? nullptr : side(1), nullptr, node.OptionalInput(2)});
}

Value ConstantPad(const Node& node) { return Pad(node, PadMode::Constant); }

Value MirrorPad(const Node& node) {
  const int mode = node.GetOptions<MirrorPadOptions>().mode();
  if (mode > 1) Fail(ErrorCode::Unsupported, "the mode ", mode, " is not supported");
  return Pad(node, mode == 1 ? PadMode::Symmetric : PadMode::Reflect);
}

void AssertNotNegative(const Node& node, Value numbers, const char* fault) {
  node.AddLayer(AssertDescriptor{fault}, {node.Compare(ComparisonOperation::GreaterOrEqual, numbers, 0)});
}

/// The layers would count a negative one from the end, and TFLite doesn't.
Value Indices(const Node& node, size_t input) {
  const char* fault = "a negative index is out of range";
  if (node.IsKnown(input)) {
    Require(std::ranges::none_of(node.InputInts(input), [](int64_t index) { return index < 0; }), fault);
  } else {
    AssertNotNegative(node, node.Input(input), fault);
  }
  return node.Input(input);
}

Value Slice(const Node& node) {
  if (!node.Input()->GetTensorInfo().IsFixed() || !node.IsKnown(1) || !node.IsKnown(2)) {
    Value starts = node.InputList(1);
    Value sizes = node.InputList(2);
    Value isToEnd = node.Compare(ComparisonOperation::Equal, sizes, -1);
    // The layer would clamp.
    const char* fault = "the slice is out of range";
    Value count = node.Select(isToEnd, 0, sizes);
    AssertNotNegative(node, node.Binary(BinaryOperation::Minimum, starts, count), fault);
    AssertNotNegative(node, node.Minus(node.Sizes(node.Input()), node.Plus(starts, count)), fault);
    Value ends = node.Select(isToEnd, INT32_MAX, node.Plus(starts, sizes));
    return node.Add(SliceDescriptor{}, node.Input(), starts, ends);
  }
  const Shape& shape = node.InputShape();
  const Ints starts = node.InputInts(1, shape.size());
  Ints sizes = node.InputInts(2, shape.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == -1) sizes[i] = shape[i] - starts[i];
  }
  return common::SliceBox(node, node.Input(), starts, sizes);
}

Value StridedSlice(const Node& node) {
  const auto& options = node.GetOptions<StridedSliceOptions>();
  return common::StridedSlice(node, node.Input(),
                              {.starts = node.InputList(1),
                               .ends = node.InputList(2),
                               .steps = node.InputInts(3),
                               .beginMask = options.begin_mask(),
                               .endMask = options.end_mask(),
                               .shrinkMask = options.shrink_mask(),
                               .ellipsisMask = options.ellipsis_mask(),
                               .newAxisMask = options.new_axis_mask(),
                               .endIsOffset = options.end_is_offset()});
}

Value Gather(const Node& node) {
  const auto& options = node.GetOptions<GatherOptions>();
  Value indices = Indices(node, 1);
  const int64_t batches = options.batch_dims() + (options.batch_dims() < 0 ? RankOf(indices) : 0);
  if (batches == 0) return node.Gather(node.Input(), indices, options.axis());
  const int64_t axis = common::PositionOf(node.Input(), options.axis());
  Value result = node.Add(GatherNdDescriptor{.axis = batches}, node.MoveAxis(node.Input(), axis, batches),
                          node.Unsqueeze(indices, -1));
  // The axes that were between the batches and `axis` go back in front of those of the indices.
  for (int64_t i = 0; i < axis - batches; ++i) result = node.MoveAxis(result, RankOf(indices) + i, batches + i);
  return result;
}

Value DynamicUpdateSlice(const Node& node) {
  Value update = node.Input(1);
  Value starts = node.Clamp(node.InputList(2), 0, node.Minus(node.Sizes(node.Input()), node.Sizes(update)));
  // Only the axes up to the last that the update doesn't fill need coordinates.
  int64_t depth = RankOf(update);
  while (depth > 1 && SizeAt(update, depth - 1) != kOpen &&
         SizeAt(update, depth - 1) == SizeAt(node.Input(), depth - 1))
    --depth;
  Value cells = node.Sizes(update, 0, depth);
  Value offsets = node.Add(NonZeroDescriptor{}, node.Fill(cells, 1, DataType::Bool));
  Value indices = node.Plus(node.Reshape(offsets, node.Join({cells, depth})), node.Slice(starts, 0, 0, depth));
  return node.Add(ScatterDescriptor{}, node.Input(), indices, update);
}

Value BroadcastArguments(const Node& node) {
  const int64_t rank = std::max(node.InputShape(0, 1)[0], node.InputShape(1, 1)[0]);
  const auto widen = [&](size_t input) {
    return node.Add(PadDescriptor{.before = {rank - node.InputShape(input)[0]}, .after = {0}, .value = 1},
                    node.Input(input));
  };
  Value first = widen(0);
  return node.Select(node.Compare(ComparisonOperation::Equal, first, 1), widen(1), first);
}

Value BroadcastTo(const Node& node, size_t input, size_t shape) {
  return node.Add(BroadcastDescriptor{}, node.Input(input), node.InputList(shape));
}

Value ZerosLike(const Node& node) { return node.Fill(node.Sizes(node.Input()), 0, node.outputInfos[0].type); }

Value ShapeOf(const Node& node) {
  return node.Add(CastDescriptor{node.outputInfos[0].type}, node.Add(ShapeDescriptor{}, node.Input()));
}

Value Rank(const Node& node) { return node.Scalar(static_cast<double>(node.InputRank()), DataType::Int32); }

constexpr Lowering kLowerings[] = {
    {"BROADCAST_ARGS", BroadcastArguments},
    {"BROADCAST_TO", [](const Node& node) { return BroadcastTo(node, 0, 1); }},
    {"CONCATENATION", Concatenation},
    {"DYNAMIC_UPDATE_SLICE", DynamicUpdateSlice},
    {"EMBEDDING_LOOKUP",
     [](const Node& node) { return node.Add(GatherDescriptor{}, {node.Input(1), Indices(node, 0)}); }},
    {"EXPAND_DIMS", [](const Node& node) { return node.Add(UnsqueezeDescriptor{node.InputInts(1, 1)}, node.Input()); }},
    {"FILL", [](const Node& node) { return BroadcastTo(node, 1, 0); }},
    {"GATHER", Gather},
    {"GATHER_ND", [](const Node& node) { return node.Add(GatherNdDescriptor{}, {node.Input(0), Indices(node, 1)}); }},
    {"MIRROR_PAD", MirrorPad},
    {"PACK", Pack},
    {"PAD", ConstantPad},
    {"PADV2", ConstantPad},
    {"RANK", Rank},
    {"RESHAPE", Reshape},
    {"REVERSE_V2", [](const Node& node) { return common::Reverse(node, node.Input(), node.InputInts(1)); }},
    {"SHAPE", ShapeOf},
    {"SLICE", Slice},
    {"SPLIT", nullptr, [](const Node& node) { return Cut(node, 1, node.InputInts(0, 1)[0]); }},
    {"SPLIT_V", nullptr, [](const Node& node) { return Cut(node, 0, node.InputInts(2, 1)[0], node.InputInts(1)); }},
    {"SQUEEZE", Squeeze},
    {"STRIDED_SLICE", StridedSlice},
    {"TILE", [](const Node& node) { return common::Tile(node, node.Input(), node.InputInts(1)); }},
    {"TRANSPOSE", Transpose},
    {"UNPACK", nullptr, Unpack},
    {"ZEROS_LIKE", ZerosLike},
};

}  // namespace

std::span<const Lowering> ShapeLowerings() { return kLowerings; }

}  // namespace weft::tflite
