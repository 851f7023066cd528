#include "codegen/wasm/kernels/roi_align.h"

#include <cmath>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/epilogue.h"
#include "layers/roi_align.h"

namespace weft::codegen {

namespace {

using Arguments = RoiAlignArguments;
/// Is given the list of a bin's taps, and its length in bytes.
using TapsVisitor = Callback<void(const Int& taps, const Int& bytes)>;

Vec Floor(const Vec& x) { return Apply(SimdOp::Floor, {&x}); }
Int WholeNumber(Function& f, const Vec& x) { return LaneOf(ToIntegers(f, x), 0); }

// The steps and their rounding are CpuRef's. All lanes hold the same number.
void ForEachBin(Function& f, const RoiAlignSpec& spec, const Int& axis, TapsVisitor visit) {
  const auto field = [&](int32_t offset) { return LoadInt(axis + offset); };
  const auto edge = [&](int32_t offset) {
    const Vec scale = LoadSplat(Function::AddressOfArgument(&Arguments::scale));
    return (LoadSplat(field(offsetof(RoiAxis, edges)) + offset) * scale) - f.Constant(spec.halfPixel != 0 ? 0.5 : 0);
  };
  const Int bins = field(offsetof(RoiAxis, bins));
  const Int taps = f.Let(field(offsetof(RoiAxis, taps)));
  const Vec one = f.Constant(1);
  const Vec size = ToFloats(Splat(field(offsetof(RoiAxis, pixels))));
  const Vec length = edge(2 * kFloatBytes) - edge(0);
  const Vec span = f.Let((spec.halfPixel != 0 ? length : AtLeast(length, one)) / ToFloats(Splat(bins)));
  const Vec samples = f.Let(spec.samples != 0 ? f.Constant(static_cast<float>(spec.samples)) : -Floor(-span));

  const VecVariable bin = f.Let(Zero());
  f.Repeat(bins, [&] {
    const IntVariable end = f.Let(0);
    const auto add = [&](const Vec& pixel, const Vec& weight) {
      const Int offset = f.Let(WholeNumber(f, pixel) * field(offsetof(RoiAxis, pixelBytes)));
      f.StoreBytes(taps + end, Shuffle(Splat(offset), Zero(), {0, 4, 4, 4}), kRoiTapBytes);
      // A pixel that has been read before is one of the last two.
      const IntVariable tap = f.Let(spec.isMax != 0 ? Int(end) : Max(end - (2 * kRoiTapBytes), 0));
      f.While(Differs(LoadInt(taps + tap), offset), [&] { tap.Advance(kRoiTapBytes); });
      const Int total = taps + tap + kFloatBytes;
      f.StoreBytes(total, LoadSplat(total) + (spec.isMax != 0 ? weight : weight / samples), kFloatBytes);
      end.Set(Max(end, tap + kRoiTapBytes));
    };
    const auto addUnlessIdle = [&](const Vec& pixel, const Vec& weight) {
      f.If(spec.isMax != 0 ? Int(1) : AnyOf(IsLess(Zero(), weight)), [&] { add(pixel, weight); });
    };

    const Vec start = f.Let(edge(0) + (bin * span));
    const Vec skipped = f.Let(
        spec.samples != 0 ? Zero() : AtLeast(AtMost(Floor(f.Constant(-kRoiMargin) - start), samples - one), Zero()));
    const Vec count = spec.samples != 0 ? samples : AtMost(samples - skipped, size + f.Constant(3 * kRoiMargin));
    const VecVariable sample = f.Let(f.Constant(0.5));
    f.While(AnyOf(IsLess(sample, count)), [&] {
      const Vec place = f.Let(start + ((skipped + sample) * span / samples));
      const Vec isInside = f.Let(IsEqual(place, AtMost(AtLeast(place, -one), size)));
      const Vec center = f.Let(AtMost(AtLeast(place, Zero()), size - one) & isInside);
      if (spec.nearest != 0) {
        addUnlessIdle(Nearest(center), one & isInside);
      } else {
        const Vec fraction = center - Floor(center);
        addUnlessIdle(Floor(center), (one - fraction) & isInside);
        addUnlessIdle(AtMost(Floor(center) + one, size - one), fraction);
      }
      sample.Set(sample + one);
    });
    visit(taps, end);
    bin.Set(bin + one);
  });
}

/// Each tap's offset is added to the address.
void ForEachTap(Function& f, const Int& taps, const Int& bytes, const Int& address,
                Callback<void(const Int& address, const Vec& weight)> visit) {
  const IntVariable done = f.Let(0);
  f.While(done < bytes, [&] {
    const Int tap = f.Let(taps + done);
    visit(f.Let(address + LoadInt(tap)), LoadSplat(tap + kFloatBytes));
    done.Advance(kRoiTapBytes);
  });
}

}  // namespace

void Emit(Function& f, const RoiAlignSpec& spec, const Program& program) {
  constexpr int kWidth = 8;
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.channels);
  const Int index = LoadInt(Function::Argument(&Arguments::image));
  const Int image =
      f.Let(Function::Argument(&Arguments::images) + (index * Function::Argument(&Arguments::imageBytes)));
  const IntVariable bin = f.Let(0);
  ForEachBin(f, spec, Function::AddressOfArgument(&Arguments::rows), [&](const Int& rows, const Int& rowBytes) {
    ForEachBin(f, spec, Function::AddressOfArgument(&Arguments::columns), [&](const Int& columns, const Int& bytes) {
      ForEachChunk(f, Function::FixedOr(spec.channels, &Arguments::channels), kWidth, [&](const Chunk& chunk) {
        const VecVariable result = f.Let(Zero(), chunk.width);
        if (spec.isMax != 0) f.If(Min(rowBytes, bytes), [&] { result.Set(f.Constant(-INFINITY)); });
        ForEachTap(f, rows, rowBytes, image + chunk.ByteOffset(), [&](const Int& row, const Vec& rowWeight) {
          ForEachTap(f, columns, bytes, row, [&](const Int& pixel, const Vec& columnWeight) {
            const Vec weight = f.Let(rowWeight * columnWeight);
            if (spec.isMax == 0) return result.Set(f.MulAdd(Load(pixel, chunk.width), weight, result));
            const Vec term = f.Let(Load(pixel, chunk.width) * weight);
            result.Set(AtLeast(result, term) | IsNaN(term));
          });
        });
        epilogue.Finish({result}, bin, chunk.column, chunk.lanes);
      });
      bin.Advance(1);
    });
  });
}

}  // namespace weft::codegen
