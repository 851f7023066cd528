#include <algorithm>

#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// Past these, following slices back or listing them costs more than it saves.
constexpr int kMaxDepth = 4;
constexpr size_t kMaxParts = 8;

/// Positions from `start` up to but not including `end`.
struct Range {
  size_t axis;
  int64_t start;
  int64_t end;
};

/// Of a Slice that cuts one axis of known size, in steps of 1.
std::optional<Range> RangeOf(const Layer& layer) {
  const auto* slice = layer.GetDescriptor().If<SliceDescriptor>();
  if (slice == nullptr || !HasFixedFields(layer) || !HasRanks(layer) || slice->starts.size() != 1) return {};
  const Shape& input = ShapeOf(layer.GetSource(0));
  const size_t axis = ResolveAxis(slice->axes.empty() ? 0 : slice->axes[0], input.size());
  const int64_t count = ShapeOf(&layer.GetOutputSlot())[axis];
  if (input[axis] == kOpen || count <= 0 || (!slice->steps.empty() && slice->steps[0] != 1)) return {};
  const int64_t start = slice->starts[0] < 0 ? std::max<int64_t>(slice->starts[0] + input[axis], 0) : slice->starts[0];
  return Range{axis, start, start + count};
}

bool JoinsKnownParts(const Layer& layer, size_t axis) {
  const auto* concat = layer.GetDescriptor().If<ConcatDescriptor>();
  if (concat == nullptr || !HasRanks(layer) || layer.GetNumInputSlots() > kMaxParts) return false;
  const auto isKnown = [&](Producer part) { return ShapeOf(part.slot)[axis] != kOpen; };
  return ResolveAxis(concat->axis, RankOf(layer.GetSource(0))) == axis &&
         std::ranges::all_of(SourcesOf(layer), isKnown);
}

/// Lists the tensors that make up a range, taken from before the Slices and Concats that would only copy them.
void AddParts(const Builder& builder, Value tensor, Range range, Producers& parts, int depth = kMaxDepth) {
  const auto [axis, start, end] = range;
  if (start >= end) return;
  const Layer& layer = tensor->GetLayer();
  const std::optional<Range> inner = RangeOf(layer);
  if (depth > 0 && JoinsKnownParts(layer, axis) && parts.size() < kMaxParts) {
    int64_t offset = 0;
    for (const Producer part : SourcesOf(layer)) {
      const int64_t size = ShapeOf(part.slot)[axis];
      AddParts(builder, part.slot, {axis, std::max<int64_t>(start - offset, 0), std::min(end - offset, size)}, parts,
               depth - 1);
      offset += size;
    }
  } else if (end - start == ShapeOf(tensor)[axis]) {
    parts.emplace_back(tensor);
  } else if (depth > 0 && inner && inner->axis == axis) {
    AddParts(builder, layer.GetSource(0), {axis, inner->start + start, inner->start + end}, parts, depth - 1);
  } else {
    parts.emplace_back(builder.Add(SliceDescriptor{{start}, {end}, {static_cast<int64_t>(axis)}}, {tensor}));
  }
}

Value Join(const Builder& builder, const Producers& parts, size_t axis) {
  return parts.size() == 1 ? parts.front().slot : builder.Add(ConcatDescriptor{static_cast<int64_t>(axis)}, parts);
}

Value Cut(const Builder& builder, Value tensor, Range range) {
  Producers parts;
  AddParts(builder, tensor, range, parts);
  return Join(builder, parts, range.axis);
}

/// A Slice that lies within one part of a Concat reads that part.
Value SliceAtSource(const Builder& builder, const Layer& layer) {
  const std::optional<Range> range = RangeOf(layer);
  const Layer& concat = layer.GetSource(0)->GetLayer();
  if (!range || !JoinsKnownParts(concat, range->axis)) return nullptr;
  int64_t boundary = 0;
  for (const Producer part : SourcesOf(concat)) {
    boundary += ShapeOf(part.slot)[range->axis];
    if (boundary > range->start && boundary < range->end) return nullptr;
  }
  return Cut(builder, layer.GetSource(0), *range);
}

/// PyTorch writes x[i], and the windows of unfold(), as a Gather.
Value GatherBySlicing(const Builder& builder, const Layer& layer) {
  Value input = layer.GetSource(0);
  const size_t axis = ResolveAxis(layer.GetDescriptor().As<GatherDescriptor>().axis, RankOf(input));
  const int64_t size = ShapeOf(input)[axis];
  const Shape& shape = ShapeOf(&layer.GetOutputSlot());
  if (RankOf(layer.GetSource(1)) > 0 && !input->GetTensorInfo().IsFixed()) return nullptr;
  std::vector<Range> runs;
  for (int64_t index : Read<int64_t>(layer.GetSource(1)->known)) {
    if (index < 0) index += size;
    if (index < 0 || index >= size || runs.size() > kMaxParts) return nullptr;
    if (runs.empty() || runs.back().end != index) runs.push_back({axis, index, index});
    ++runs.back().end;
  }
  // Runs of single positions would only be copied twice.
  if (runs.empty() || (runs.size() > 1 && Volume(ShapeOf(layer.GetSource(1))) < 2 * std::ssize(runs))) return nullptr;
  Producers parts;
  for (const Range& run : runs) AddParts(builder, input, run, parts);
  Value joined = Join(builder, parts, axis);
  if (RankOf(layer.GetSource(1)) > 0) return builder.Reshape(joined, shape);
  return builder.Add(SqueezeDescriptor{{static_cast<int64_t>(axis)}}, {joined});
}

/// The tensor, with `box` in the place that starts at `corner`.
Value Overwrite(const Builder& builder, Value tensor, Value box, const Ints& corner, size_t axis) {
  const Shape& shape = ShapeOf(tensor);
  while (axis < corner.size() && ShapeOf(box)[axis] == shape[axis]) ++axis;
  if (axis == corner.size()) return box;
  const Range inside{axis, corner[axis], corner[axis] + ShapeOf(box)[axis]};
  const bool isLast = std::equal(shape.begin() + static_cast<ptrdiff_t>(axis) + 1, shape.end(),
                                 ShapeOf(box).begin() + static_cast<ptrdiff_t>(axis) + 1);
  Producers parts;
  AddParts(builder, tensor, {axis, 0, inside.start}, parts);
  parts.emplace_back(isLast ? box : Overwrite(builder, Cut(builder, tensor, inside), box, corner, axis + 1));
  AddParts(builder, tensor, {axis, inside.end, shape[axis]}, parts);
  return Join(builder, parts, axis);
}

/// PyTorch writes x[a:b] = y as a Scatter that lists every position.
Value ScatterBySlicing(const Builder& builder, const Layer& layer) {
  Value input = layer.GetSource(0);
  if (layer.GetDescriptor() != ScatterDescriptor{} || !input->GetTensorInfo().IsFixed() || Volume(ShapeOf(input)) == 0)
    return nullptr;
  const Ints indices = Read<int64_t>(layer.GetSource(1)->known);
  if (indices.empty()) return nullptr;
  const auto axes = static_cast<ptrdiff_t>(ShapeOf(layer.GetSource(1)).back());
  const Ints corner(indices.begin(), indices.begin() + axes);
  Shape box = ShapeOf(input);
  for (size_t axis = 0; axis < corner.size(); ++axis) {
    const int64_t last = indices[indices.size() - corner.size() + axis];
    if (corner[axis] < 0 || last < corner[axis] || last >= box[axis]) return nullptr;
    box[axis] = last + 1 - corner[axis];
  }
  if (Volume(box, 0, corner.size()) * axes != std::ssize(indices)) return nullptr;
  auto next = indices.begin();
  for (Indexer at({box.begin(), box.begin() + axes}); at; ++at) {
    for (size_t axis = 0; axis < corner.size(); ++axis) {
      if (*next++ != corner[axis] + at[axis]) return nullptr;
    }
  }
  Value updates = layer.GetSource(2);
  return Overwrite(builder, input, ShapeOf(updates) == box ? updates : builder.Reshape(updates, box), corner, 0);
}

Value Rewrite(const Builder& builder, Layer& layer) {
  if (MayHoldSizes(layer.GetSource(0)->known)) return nullptr;
  if (layer.GetType() == LayerType::Slice) return SliceAtSource(builder, layer);
  if (ConstantOf(layer.GetSource(1)) == nullptr) return nullptr;
  if (layer.GetType() == LayerType::Gather) return GatherBySlicing(builder, layer);
  return layer.GetType() == LayerType::Scatter ? ScatterBySlicing(builder, layer) : nullptr;
}

}  // namespace

void SliceConstantIndices(Network& network) { RewriteLayers(network, Rewrite); }

}  // namespace weft
