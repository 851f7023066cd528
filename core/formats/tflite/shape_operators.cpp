#include <algorithm>

#include "formats/tflite/node.h"

namespace weft::tflite {
namespace {

Value Reshape(const Node& node) {
  if (node.OptionalInput(1) != nullptr && node.InputShape(1).size() == 1) {
    return node.Reshape(node.Input(), node.InputInts(1));
  }
  // Old converters wrote a scalar's shape as [0].
  const Shape shape = ToInts(node.GetOptions<ReshapeOptions>().shape());
  return node.Reshape(node.Input(), shape == Shape{0} ? Shape{} : shape);
}

Value Squeeze(const Node& node) {
  return node.Add(SqueezeDescriptor{ToInts(node.GetOptions<SqueezeOptions>().axes())}, {node.Input()});
}

Value Transpose(const Node& node) {
  const size_t rank = node.InputShape().size();
  Ints permutation = node.InputInts(1, rank);
  for (int64_t& axis : permutation) axis = static_cast<int64_t>(ResolveAxis(axis, rank));
  return node.Transpose(node.Input(), permutation);
}

Value Concatenation(const Node& node) {
  const auto& options = node.GetOptions<ConcatenationOptions>();
  Producers parts;
  for (size_t i = 0; i < node.inputs.size(); ++i) parts.emplace_back(node.Input(i));
  return node.Activate(options.activation(), node.Add(ConcatDescriptor{options.axis()}, parts));
}

Value Pack(const Node& node) {
  const int64_t axis = node.GetOptions<PackOptions>().axis();
  Producers parts;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    parts.emplace_back(node.Add(UnsqueezeDescriptor{{axis}}, {node.Input(i)}));
  }
  return node.Add(ConcatDescriptor{axis}, parts);
}

/// One size may be -1, and takes what is left. No sizes means equal parts.
std::vector<Value> Cut(const Node& node, size_t input, int64_t axis, Ints sizes = {}) {
  const int64_t whole = node.InputShape(input)[ResolveAxis(axis, node.InputShape(input).size())];
  if (sizes.empty()) sizes.assign(node.outputInfos.size(), whole / std::ssize(node.outputInfos));
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = whole - Dot(sizes, Ints(sizes.size(), 1)) - 1;
  }
  return OutputsOf(node.AddLayer(SplitDescriptor{axis, std::ssize(sizes), sizes}, {node.Input(input)}));
}

std::vector<Value> Unpack(const Node& node) {
  const int64_t axis = node.GetOptions<UnpackOptions>().axis();
  std::vector<Value> parts = Cut(node, 0, axis);
  for (Value& part : parts) part = node.Add(SqueezeDescriptor{{axis}}, {part});
  return parts;
}

Value Pad(const Node& node, PadMode mode) {
  const Ints amounts = node.InputInts(1, 2 * node.InputShape().size());
  PadDescriptor pad{.mode = mode};
  for (size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? pad.before : pad.after).push_back(amounts[i]);
  return node.Add(pad, {node.Input(), nullptr, nullptr, nullptr, node.OptionalInput(2)});
}

Value ConstantPad(const Node& node) { return Pad(node, PadMode::Constant); }

Value MirrorPad(const Node& node) {
  return Pad(node, node.GetOptions<MirrorPadOptions>().is_symmetric() ? PadMode::Symmetric : PadMode::Reflect);
}

Value Slice(const Node& node) {
  const Shape& shape = node.InputShape();
  const Ints starts = node.InputInts(1, shape.size());
  Ints ends = node.InputInts(2, shape.size());
  for (size_t i = 0; i < ends.size(); ++i) {
    ends[i] = ends[i] == -1 ? shape[i] : starts[i] + ends[i];
    Require(starts[i] >= 0 && starts[i] <= ends[i] && ends[i] <= shape[i], "the slice is outside axis ", i, " of ",
            shape);
  }
  return node.Add(SliceDescriptor{.starts = starts, .ends = ends}, {node.Input()});
}

// NumPy's indexing: each entry is a range, an index, a new axis or an ellipsis, as the masks' bits say.
Value StridedSlice(const Node& node) {
  const auto& options = node.GetOptions<StridedSliceOptions>();
  const Ints starts = node.InputInts(1);
  const Ints ends = node.InputInts(2, starts.size());
  const Ints steps = node.InputInts(3, starts.size());
  Require(starts.size() <= kMaxRank, "there are too many ranges");
  SliceDescriptor slice;
  Ints added;
  Ints dropped;
  for (size_t i = 0, skipped = 0; i < starts.size(); ++i) {
    const auto has = [&](int32_t mask, size_t entry) { return ((static_cast<uint32_t>(mask) >> entry) & 1U) != 0; };
    const auto axis = static_cast<int64_t>(i + skipped);
    if (has(options.ellipsis_mask(), i)) {
      skipped = node.InputShape().size() - starts.size();
      for (size_t entry = 0; entry < starts.size(); ++entry) {
        if (entry != i && has(options.new_axis_mask(), entry)) ++skipped;
      }
    } else if (has(options.new_axis_mask(), i)) {
      added.push_back(axis);
    } else {
      const bool isIndex = has(options.shrink_mask(), i);
      const int64_t step = isIndex ? 1 : steps[i];
      const int64_t far = step > 0 ? INT32_MAX : -INT32_MAX - int64_t{1};
      const int64_t start = has(options.begin_mask(), i) ? (step > 0 ? 0 : -1) : starts[i];
      int64_t end = isIndex ? start + 1 : ends[i] + (options.end_is_offset() ? start : 0);
      const bool runsPastEnd = start < 0 && end >= 0 && (isIndex || options.end_is_offset());
      if (runsPastEnd || (!isIndex && has(options.end_mask(), i))) end = far;
      slice.starts.push_back(start);
      slice.ends.push_back(end);
      slice.axes.push_back(axis);
      slice.steps.push_back(step);
      if (isIndex) dropped.push_back(axis);
    }
  }
  Value result = node.Add(slice, {added.empty() ? node.Input() : node.Add(UnsqueezeDescriptor{added}, {node.Input()})});
  return dropped.empty() ? result : node.Add(SqueezeDescriptor{dropped}, {result});
}

Value Reverse(const Node& node) {
  const Ints axes = node.InputInts(1);
  const Ints backwards(axes.size(), -1);
  return node.Add(SliceDescriptor{backwards, Ints(axes.size(), INT32_MIN), axes, backwards}, {node.Input()});
}

Value Gather(const Node& node) {
  const auto& options = node.GetOptions<GatherOptions>();
  if (options.batch_dims() != 0) Fail(ErrorCode::Unsupported, "batch_dims is not supported");
  return node.Add(GatherDescriptor{options.axis()}, {node.Input(0), node.Input(1)});
}

Value Tile(const Node& node) {
  Shape result = node.InputShape();
  const Ints repeats = node.InputInts(1, result.size());
  Shape spaced;
  Shape repeated;
  for (size_t i = 0; i < result.size(); ++i) {
    spaced.insert(spaced.end(), {1, result[i]});
    repeated.insert(repeated.end(), {repeats[i], result[i]});
    result[i] *= repeats[i];
  }
  return node.Reshape(node.Add(BroadcastDescriptor{repeated}, {node.Reshape(node.Input(), spaced)}), result);
}

Value BroadcastTo(const Node& node, Value input, Shape shape) {
  return node.Add(BroadcastDescriptor{std::move(shape)}, {input});
}

Value ZerosLike(const Node& node) {
  return BroadcastTo(node, node.Scalar(0, node.outputInfos[0].type), node.InputShape());
}

Value ShapeOf(const Node& node) {
  return node.Add(CastDescriptor{node.outputInfos[0].type}, {node.Add(ShapeDescriptor{}, {node.Input()})});
}

Value Rank(const Node& node) { return node.Scalar(static_cast<double>(node.InputShape().size()), DataType::Int32); }

constexpr Lowering kLowerings[] = {
    {"BROADCAST_TO", [](const Node& node) { return BroadcastTo(node, node.Input(), node.InputInts(1)); }},
    {"CONCATENATION", Concatenation},
    {"EMBEDDING_LOOKUP", [](const Node& node) { return node.Add(GatherDescriptor{}, {node.Input(1), node.Input(0)}); }},
    {"EXPAND_DIMS",
     [](const Node& node) { return node.Add(UnsqueezeDescriptor{node.InputInts(1, 1)}, {node.Input()}); }},
    {"FILL", [](const Node& node) { return BroadcastTo(node, node.Input(1), node.InputInts(0)); }},
    {"GATHER", Gather},
    {"GATHER_ND", [](const Node& node) { return node.Add(GatherNdDescriptor{}, {node.Input(0), node.Input(1)}); }},
    {"MIRROR_PAD", MirrorPad},
    {"PACK", Pack},
    {"PAD", ConstantPad},
    {"PADV2", ConstantPad},
    {"RANK", Rank},
    {"RESHAPE", Reshape},
    {"REVERSE_V2", Reverse},
    {"SHAPE", ShapeOf},
    {"SLICE", Slice},
    {"SPLIT", nullptr, [](const Node& node) { return Cut(node, 1, node.InputInts(0, 1)[0]); }},
    {"SPLIT_V", nullptr, [](const Node& node) { return Cut(node, 0, node.InputInts(2, 1)[0], node.InputInts(1)); }},
    {"SQUEEZE", Squeeze},
    {"STRIDED_SLICE", StridedSlice},
    {"TILE", Tile},
    {"TRANSPOSE", Transpose},
    {"UNPACK", nullptr, Unpack},
    {"ZEROS_LIKE", ZerosLike},
};

}  // namespace

std::span<const Lowering> ShapeLowerings() { return kLowerings; }

}  // namespace weft::tflite
