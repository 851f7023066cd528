#include "layers/slice.h"

#include <algorithm>

namespace weft {
namespace {

SliceRange ResolveRange(int64_t size, int64_t start, int64_t end, int64_t step) {
  Require(step != 0, "a step can't be 0");
  if (size == kOpen || !IsKnown({start, end, step})) return {};
  if (size == 0) return {.count = 0};
  if (start < 0) start += size;
  if (end < 0) end += size;
  step = std::clamp(step, -size, size);
  start = std::clamp<int64_t>(start, 0, step > 0 ? size : size - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, size) : std::clamp<int64_t>(end, -1, size - 1);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, step, std::max<int64_t>(DivideRoundingUp(distance, std::abs(step)), 0)};
}

void InferShapes(Operation& operation) {
  Shape shape;
  for (const SliceRange& range : SliceRangesOf(operation)) shape.push_back(range.count);
  operation.SetShape(std::move(shape));
}

std::vector<Move> ListMoves(const Operation& operation) {
  const std::vector<SliceRange> ranges = SliceRangesOf(operation);
  Move::Side from = Whole(operation.Input());
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    from.offset += ranges[axis].start * from.strides[axis];
    from.strides[axis] *= ranges[axis].step;
  }
  return {{.sizes = operation.OutputShape(), .from = from, .to = Whole(operation.Output())}};
}

}  // namespace

std::vector<SliceRange> SliceRangesOf(const Operation& operation) {
  const auto& slice = operation.As<SliceDescriptor>();
  const Shape& shape = operation.InputShape();
  const size_t count = slice.starts.size();
  const auto fits = [&](const Ints& list) { return list.empty() || list.size() == count; };
  Require(slice.ends.size() == count && fits(slice.axes) && fits(slice.steps),
          "starts, ends, axes and steps must be equally long");
  std::vector<SliceRange> ranges(shape.size());
  if (!IsKnown(slice.axes)) return ranges;
  for (size_t axis = 0; axis < shape.size(); ++axis) ranges[axis].count = shape[axis];
  const std::vector<size_t> axes = ResolveAxes(slice.axes.empty() ? AllAxes(count) : slice.axes, shape.size());
  for (size_t i = 0; i < count; ++i) {
    const int64_t step = slice.steps.empty() ? 1 : slice.steps[i];
    ranges[axes[i]] = ResolveRange(shape[axes[i]], slice.starts[i], slice.ends[i], step);
  }
  return ranges;
}

const LayerDefinition kSliceLayer = {
    .inputs = "input, starts?, ends?, axes?, steps?", .inferShapes = InferShapes, .listMoves = ListMoves};

}  // namespace weft
