// Exporters write slicing, and assigning to a slice, as Gather and Scatter with constant indices. Those are evenly
// spaced, so a few strided copies do them.
#include "backends/accelerated/heads.h"
#include "backends/accelerated/moves.h"
#include "base/numbers.h"
#include "layers/indexing.h"

namespace weft::accelerated {
namespace {

/// `count` runs of `length` elements. They lie `step` apart in the indexed tensor, and one after another in the other.
struct Progression {
  int64_t start;
  int64_t length;
  int64_t count = 1;
  int64_t step = 0;
};

std::vector<Progression> FindProgressions(const IndexedSlices& slices) {
  std::vector<Progression> runs;
  for (const size_t start : slices.starts) {
    if (runs.empty() || std::cmp_not_equal(runs.back().start + runs.back().length, start))
      runs.push_back({static_cast<int64_t>(start), 0});
    runs.back().length += static_cast<int64_t>(slices.length);
  }
  std::vector<Progression> progressions;
  for (const Progression& run : runs) {
    if (!progressions.empty() && progressions.back().length == run.length) {
      Progression& last = progressions.back();
      const int64_t step = run.start - last.start - ((last.count - 1) * last.step);
      // Runs that overlap must be scattered in order.
      if (last.count == 1 ? std::abs(step) >= run.length : step == last.step) {
        last.step = step;
        ++last.count;
        continue;
      }
    }
    progressions.push_back(run);
  }
  return progressions;
}

std::vector<Move> ListGatherMoves(const Operation& operation) {
  const Shape& shape = operation.InputShape();
  const size_t axis = ResolveAxis(operation.As<GatherDescriptor>().axis, shape.size());
  const int64_t inner = Volume(shape, axis + 1);
  IndexedSlices slices{.length = static_cast<size_t>(inner)};
  for (const int64_t index : Read<int64_t>(operation.Input(1)))
    slices.starts.push_back(static_cast<size_t>(ResolveIndex(index, shape[axis]) * inner));
  std::vector<Move> moves;
  int64_t next = 0;
  for (const Progression& part : FindProgressions(slices)) {
    moves.push_back({.sizes = {Volume(shape, 0, axis), part.count, part.length},
                     .from = {&operation.Input(), part.start, {shape[axis] * inner, part.step, 1}},
                     .to = {&operation.Output(), next, {std::ssize(slices.starts) * inner, part.length, 1}}});
    next += part.count * part.length;
  }
  return moves;
}

std::vector<Move> ListScatterMoves(const Operation& operation) {
  const auto& scatter = operation.As<ScatterDescriptor>();
  std::vector<Move> moves = {
      {.sizes = operation.InputShape(), .from = Whole(operation.Input()), .to = Whole(operation.Output())}};
  int64_t next = 0;
  for (const Progression& part : FindProgressions(FindIndexedSlices(operation, scatter.indexing, scatter.axis))) {
    moves.push_back({.sizes = {part.count, part.length},
                     .from = {&operation.Input(2), next, {part.length, 1}},
                     .to = {&operation.Output(), part.start, {part.step, 1}}});
    next += part.count * part.length;
  }
  return moves;
}

}  // namespace

void PlanIndexedMoves(const Operation& operation, Schedule& schedule, Outlet& /*outlet*/) {
  if (schedule.IsMeasuring()) return;
  const bool isGather = operation.descriptor.Type() == LayerType::Gather;
  ScheduleMoves(schedule, operation, isGather ? ListGatherMoves(operation) : ListScatterMoves(operation));
}

}  // namespace weft::accelerated
