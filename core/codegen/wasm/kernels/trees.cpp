#include "codegen/wasm/kernels/trees.h"

#include "codegen/wasm/chunks.h"

namespace weft::codegen {
namespace {

using Arguments = TreesArguments;
using Places = std::vector<IntVariable>;

constexpr int32_t kPlaceBytes = sizeof(TreePlace);
constexpr int32_t kFeatureAt = offsetof(TreePlace, feature);
constexpr int32_t kNextAt = offsetof(TreePlace, next);

/// Each step waits for its loads, so the trees take theirs in turn, until all are at leaves.
void Descend(Function& f, const TreesSpec& spec, const Int& row, const Places& places) {
  const int bytes = spec.elementBytes;
  const IntVariable stepsLeft = f.Let(Function::Argument(&Arguments::depth));
  f.While(stepsLeft, [&] {
    const IntVariable hasMoved = f.Let(0);
    for (const IntVariable& place : places) {
      const Vec threshold = LoadSplat(place + (kFeatureAt - bytes), bytes);
      const Vec feature = LoadSplat(row + LoadInt(place + kFeatureAt), bytes);
      const Vec isAtMost =
          Apply(bytes == kFloatBytes ? SimdOp::AtLeast : SimdOp::DoubleAtLeast, {&threshold, &feature});
      const Int next = f.Let(LoadInt(place + kNextAt));
      place.Set(place + next + (LaneOf(isAtMost, 0) & kPlaceBytes));
      hasMoved.Set(hasMoved | next);
    }
    stepsLeft.Set((stepsLeft - 1) * Differs(hasMoved, 0));
  });
}

/// In the order of the trees, as CpuRef adds them.
void AddLeaves(Function& f, const TreesSpec& spec, const Int& sums, const Vec& keptBits, const Places& places) {
  for (const IntVariable& place : places) place.Set(Function::Argument(&Arguments::leaves) + LoadInt(place));
  ForEachChunk(f, spec.leafBytes / kFloatBytes, 2, [&](const Chunk& chunk) {
    Vec sum = Load(sums + chunk.ByteOffset(), chunk.width) & keptBits;
    for (const IntVariable& leaf : places) {
      const Vec values = Load(leaf + chunk.ByteOffset(), chunk.width);
      sum = Apply(spec.elementBytes == kFloatBytes ? SimdOp::Add : SimdOp::DoubleAdd, {&sum, &values});
    }
    f.Store(sums + chunk.ByteOffset(), sum, chunk.lanes);
  });
}

}  // namespace

// All the rows go down one lot of trees before the next, which so stays in the cache.
void Emit(Function& f, const TreesSpec& spec, const Program& /*program*/) {
  const IntVariable root = f.Let(Function::Argument(&Arguments::root));
  const VecVariable keptBits = f.Let(Splat(Function::Argument(&Arguments::keptBits)));
  f.Repeat(Function::Argument(&Arguments::lots), [&] {
    const IntVariable row = f.Let(Function::Argument(&Arguments::input));
    const IntVariable sums = f.Let(Function::Argument(&Arguments::sums));
    f.Repeat(Function::Argument(&Arguments::rows), [&] {
      Places places;
      for (int tree = 0; tree < spec.trees; ++tree) places.push_back(f.Let(root + (tree * kPlaceBytes)));
      Descend(f, spec, row, places);
      AddLeaves(f, spec, sums, keptBits, places);
      row.Advance(Function::Argument(&Arguments::inputStride));
      sums.Advance(Function::Argument(&Arguments::sumsStride));
    });
    root.Advance(spec.trees * kPlaceBytes);
    keptBits.Set(Splat(-1));
  });
}

}  // namespace weft::codegen
