#include "formats/common/strided_slice.h"

#include <algorithm>
#include <bit>

#include "base/check.h"
#include "base/numbers.h"
#include "base/shape.h"

namespace weft::common {
namespace {

bool Has(int32_t mask, size_t entry) { return ((static_cast<uint32_t>(mask) >> entry) & 1U) != 0; }

/// A position past the end that a range with this step runs towards.
int64_t FarEnd(int64_t step) { return step > 0 ? INT32_MAX : INT32_MIN; }

/// A start or an end: a number, or else a list of one that is known only when the model runs.
Operand EntryOf(const Composer& c, Value list, size_t entry) {
  if (list->known.HasMemory()) return std::clamp<int64_t>(Read<int64_t>(list->known)[entry], INT32_MIN, INT32_MAX);
  return c.Slice(list, 0, static_cast<int64_t>(entry), static_cast<int64_t>(entry) + 1);
}

/// For a range that the Slice layer's fields can't express, or that is not known at load.
Value SliceByArithmetic(const Composer& c, Value input, int64_t axis, Value start, Value end, int64_t step,
                        bool endIsOffset) {
  const auto isNegative = [&](Value position) { return c.Compare(ComparisonOperation::Less, position, 0); };
  if (step < 0 || endIsOffset) {
    Value size = c.Size(input, axis);
    const int64_t least = step > 0 ? 0 : -1;
    start = c.Clamp(c.Select(isNegative(start), c.Plus(start, size), start), least, c.Plus(size, least));
    if (endIsOffset) {
      end = c.Plus(start, end);
      end = c.Select(isNegative(end), INT32_MIN, end);
    }
    // Backwards from before the start there is nothing, where the Slice layer would take the first element.
    end = c.Select(isNegative(start), INT32_MAX, end);
  }
  return c.Add(SliceDescriptor{.axes = {axis}, .steps = {step}}, input, start, end);
}

/// For each entry, its axis once the new ones have been added. An ellipsis has the last of those that it stands for.
Ints AxesOf(Value input, const Ranges& ranges) {
  const size_t count = ranges.steps.size();
  Ints axes;
  int64_t next = 0;
  for (size_t i = 0; i < count; ++i) {
    if (Has(ranges.ellipsisMask, i)) {
      const auto added = static_cast<uint32_t>(ranges.newAxisMask) & ((1U << count) - 1) & ~(1U << i);
      next += RankOf(input) + std::popcount(added) - static_cast<int64_t>(count);
      Require(next + 1 >= static_cast<int64_t>(i), "there are more ranges than axes in ", input->GetTensorInfo());
    }
    axes.push_back(next++);
  }
  return axes;
}

}  // namespace

Value StridedSlice(const Composer& c, Value input, const Ranges& ranges) {
  const size_t count = ranges.steps.size();
  Require(count <= kMaxRank, "there are too many ranges");
  for (Value list : {ranges.starts, ranges.ends}) {
    Require(MayBeEqual(list->GetTensorInfo(), {.shape = {std::ssize(ranges.steps)}, .type = DataType::Int64}),
            "each range must have a start, an end and a step");
  }
  const Ints axes = AxesOf(input, ranges);
  UnsqueezeDescriptor added;
  for (size_t i = 0; i < count; ++i) {
    if (Has(ranges.newAxisMask & ~ranges.ellipsisMask, i)) added.axes.push_back(axes[i]);
  }
  if (!added.axes.empty()) input = c.Add(added, input);

  SliceDescriptor slice;
  SqueezeDescriptor dropped;
  for (size_t i = 0; i < count; ++i) {
    if (Has(ranges.newAxisMask | ranges.ellipsisMask, i)) continue;
    const int64_t axis = axes[i];
    const bool isIndex = Has(ranges.shrinkMask, i);
    const int64_t step = isIndex ? 1 : ranges.steps[i];
    const Operand start = Has(ranges.beginMask, i) ? Operand(step > 0 ? 0 : -1) : EntryOf(c, ranges.starts, i);
    Operand end = FarEnd(step);
    const bool hasEnd = !isIndex && !Has(ranges.endMask, i);
    if (hasEnd) end = EntryOf(c, ranges.ends, i);
    if (isIndex && start.number != -1) end = start.number + 1;
    if (isIndex) dropped.axes.push_back(axis);

    const bool endIsOffset = hasEnd && ranges.endIsOffset;
    const bool mayStartBefore = step < 0 && start.number < -1;
    if (isIndex && start.value != nullptr) {
      input = c.Gather(input, start, axis);
    } else if (start.value != nullptr || end.value != nullptr || endIsOffset || mayStartBefore) {
      input = SliceByArithmetic(c, input, axis, c.Join({start}), c.Join({end}), step, endIsOffset);
    } else {
      slice.starts.push_back(TruncateToInteger(start.number));
      slice.ends.push_back(TruncateToInteger(end.number));
      slice.axes.push_back(axis);
      slice.steps.push_back(step);
    }
  }
  if (!slice.axes.empty()) input = c.Add(slice, input);
  return dropped.axes.empty() ? input : c.Add(dropped, input);
}

}  // namespace weft::common
