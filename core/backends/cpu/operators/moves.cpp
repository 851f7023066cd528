#include "backends/cpu/operators/moves.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "codegen/wasm/kernels/copy.h"

namespace weft::cpu {
namespace {

using codegen::CopyKind;
using codegen::kLanes;

/// Runs up to this long are spelled out.
constexpr int64_t kMostFixedRunBytes = 128;
/// A transposition works on squares of this side, whose cache lines stay in L1 until they are used up.
constexpr int64_t kTransposedSide = 128;
/// Rows that are a multiple of this far apart compete for the same few places in L1.
constexpr int64_t kCacheWayBytes = 2048;
constexpr int64_t kCacheWays = 8;
constexpr int64_t kBytesPerCall = 1 << 16;

struct Loop {
  int64_t count = 1;
  /// In bytes.
  int64_t from = 0;
  int64_t to = 0;
};

Loop Take(std::vector<Loop>& loops, std::vector<Loop>::iterator which) {
  if (which == loops.end()) return {};
  const Loop loop = *which;
  loops.erase(which);
  return loop;
}

/// The innermost loop that is long enough to be worth a call, or else the longest.
Loop TakeLong(std::vector<Loop>& loops) {
  constexpr int64_t kLongEnough = 8;
  auto best = loops.end();
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    if (best == loops.end() || loop->count >= std::min(best->count, kLongEnough)) best = loop;
  }
  return Take(loops, best);
}

/// Calls `body` with the start and length of nearly equal parts.
void ForEachPart(int64_t count, int64_t mostPerPart, codegen::Callback<void(int64_t, int64_t)> body) {
  for (int64_t start = 0, parts = DivideRoundingUp(count, mostPerPart); parts > 0; --parts) {
    const int64_t length = (count - start) / parts;
    body(start, length);
    start += length;
  }
}

}  // namespace

void ScheduleCopy(Schedule& schedule, Address from, Address to, LoopNest nest, bool isFixed, int elementBytes) {
  if (schedule.IsMeasuring() || Volume(nest.sizes) == 0) return;
  nest.Simplify();
  std::vector<Loop> loops;
  for (size_t i = 0; i < nest.sizes.size(); ++i) {
    loops.push_back({nest.sizes[i], nest.strides[0][i] * elementBytes, nest.strides[1][i] * elementBytes});
  }

  codegen::CopySpec spec{.kind = CopyKind::Runs, .elementBytes = elementBytes};
  int64_t runBytes = elementBytes;
  Loop inner;
  Loop outer;
  const Loop last = loops.back();
  const auto across = std::ranges::find(loops, elementBytes, &Loop::from);
  if (last.to == elementBytes && (last.from == elementBytes || last.from == 0)) {
    if (last.from == 0) spec.kind = CopyKind::Fills;
    runBytes *= last.count;
    loops.pop_back();
  } else if (last.to == elementBytes && elementBytes <= kFloatBytes && across != loops.end()) {
    outer = Take(loops, across);
    inner = Take(loops, loops.end() - 1);
    spec.kind = CopyKind::Transposition;
    spec.outerBlock = Narrow(std::min<int64_t>(outer.count, kLanes));
    spec.innerBlock = Narrow(std::min<int64_t>(inner.count, kLanes));
  }
  const bool isTransposition = spec.kind == CopyKind::Transposition;
  if (!isTransposition) {
    inner = TakeLong(loops);
    outer = TakeLong(loops);
  }
  spec.runBytes = SpecSize(runBytes, runBytes < codegen::kVectorBytes || (isFixed && runBytes <= kMostFixedRunBytes));
  const Kernel* kernel = schedule.KernelFor(spec);

  Shape counts;
  for (const Loop& loop : loops) counts.push_back(loop.count);
  const auto call = [&](int64_t source, int64_t target, int64_t outerCount, int64_t innerCount) {
    schedule.Call(kernel, codegen::CopyArguments{Skip(from, source, 1), Skip(to, target, 1), Narrow(runBytes),
                                                 Narrow(outerCount), Narrow(outer.from), Narrow(outer.to),
                                                 Narrow(innerCount), Narrow(inner.from), Narrow(inner.to)});
  };
  const int64_t transposedRows = inner.from % kCacheWayBytes == 0 ? kCacheWays : kTransposedSide;
  const int64_t innerSide = isTransposition ? transposedRows : DivideRoundingUp(kBytesPerCall, runBytes);
  const int64_t outerSide = isTransposition ? kTransposedSide : DivideRoundingUp(innerSide, inner.count);
  for (Indexer at(counts); at; ++at) {
    Loop start;
    for (size_t i = 0; i < loops.size(); ++i) {
      start.from += at[i] * loops[i].from;
      start.to += at[i] * loops[i].to;
    }
    ForEachPart(outer.count, outerSide, [&](int64_t o, int64_t outerCount) {
      ForEachPart(inner.count, innerSide, [&](int64_t i, int64_t innerCount) {
        call(start.from + (o * outer.from) + (i * inner.from), start.to + (o * outer.to) + (i * inner.to), outerCount,
             innerCount);
      });
    });
  }
  schedule.Barrier(Volume(nest.sizes) * elementBytes / 8);
}

void ScheduleFill(Schedule& schedule, float value, Address to, int64_t count) {
  if (count == 0) return;
  const Address source = schedule.Table(std::as_bytes(std::span(&value, 1)));
  ScheduleCopy(schedule, source, to, {.sizes = {count}, .strides = {{0}, {1}}}, /*isFixed=*/false);
}

void PlanMoves(const Operation& operation, Schedule& schedule, Outlet& /*outlet*/) {
  if (schedule.IsMeasuring()) return;
  for (const Move& move : operation.Definition().listMoves(operation)) {
    if (move.IsIdle()) continue;
    const size_t size = SizeOf(move.to.tensor->info.type);
    const bool isOwned = move.from.tensor == move.ownedSource.get();
    const Address source = isOwned ? schedule.Table(move.ownedSource->Bytes()) : AddressOf(*move.from.tensor);
    const Shape& declared = operation.layer->GetOutputSlot().GetTensorInfo().shape;
    // Short runs are nearly always the last axis alone, and there are few of them in any case.
    const bool isFixed = !declared.empty() && declared.back() != kOpen;
    ScheduleCopy(schedule, Skip(source, move.from.offset, size), Skip(AddressOf(*move.to.tensor), move.to.offset, size),
                 {.sizes = move.sizes, .strides = {move.from.strides, move.to.strides}}, isFixed,
                 static_cast<int>(size));
  }
}

}  // namespace weft::cpu
