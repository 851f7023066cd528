#include "codegen/wasm/kernels/grid_sample.h"

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/doubles.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {

namespace {

using Arguments = GridSampleArguments;

/// The pixels that a point reads: top left, top right, bottom left, bottom right.
struct Corners {
  /// A corner that is outside, or has no weight, reads zeros, so that it passes on no infinity or NaN.
  Vec addresses;
  Vec weights;
};

Vec LoadPair(const Int& address) { return LoadSplat(address, 2 * kFloatBytes); }

// The place is found in doubles, as CpuRef finds it, so that both pick the same nearest pixel.
Corners FindCorners(Function& f, const GridSampleSpec& spec, const Int& point, const Int& channels) {
  const Vec last = f.Let(LoadPair(Function::AddressOfArgument(&Arguments::lastPixel)));
  const Doubles scale = WidenLow(LoadPair(Function::AddressOfArgument(&Arguments::scale)));
  const Doubles margin = WidenLow(LoadSplat(Function::AddressOfArgument(&Arguments::margin)));
  const Vec pair = f.Let(LoadPair(point));
  Doubles place = spec.asIndices != 0 ? WidenLow(Shuffle(pair, pair, {1, 0, 1, 0}))
                                      : ((WidenLow(pair) + Constant(f, 1)) * scale) - margin;
  if (spec.takesBorder != 0) place = AtMost(AtLeast(place, {Zero()}), WidenLow(last));
  place = Let(f, spec.isNearest != 0 ? Nearest(place) : place);

  // These hold x and y before the point, and then after it.
  const Vec one = f.Constant(1);
  const Vec before = f.Let(NarrowLow(Floor(place)));
  const Vec fraction = f.Let(NarrowLow(place - Floor(place)));
  const Vec pixels = f.Let(Shuffle(before, before + one, {0, 1, 4, 5}));
  const Vec weights = f.Let(Shuffle(one - fraction, fraction, {0, 1, 4, 5}));
  const Vec counts = f.Let(IsLess(-one, pixels) & IsLess(pixels, last + one) & IsLess(Zero(), weights));

  const auto ofX = [](const Vec& v) { return Shuffle(v, v, {0, 2, 0, 2}); };
  const auto ofY = [](const Vec& v) { return Shuffle(v, v, {1, 1, 3, 3}); };
  const Vec both = f.Let(ofX(counts) & ofY(counts));
  const auto argument = [](auto member) { return LoadSplat(Function::AddressOfArgument(member)); };
  const Vec indices = f.Let(ToIntegers(f, pixels));
  const Vec pixel = AddIntegers(MultiplyIntegers(ofY(indices), argument(&Arguments::width)), ofX(indices));
  const Vec inside = AddIntegers(MultiplyIntegers(pixel, Splat(channels * kFloatBytes)), argument(&Arguments::image));
  return {f.Let(f.Select(both, inside, argument(&Arguments::zeros))), f.Let((ofX(weights) * ofY(weights)) & both)};
}

}  // namespace

void Emit(Function& f, const GridSampleSpec& spec, const Program& program) {
  constexpr int kWidth = 4;
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.channels);
  const Int channels = Function::FixedOr(spec.channels, &Arguments::channels);
  const IntVariable point = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::count), [&] {
    const Corners corners =
        FindCorners(f, spec, Function::Argument(&Arguments::points) + (point * 2 * kFloatBytes), channels);
    struct Tap {
      Int pixel;
      Vec weight;
    };
    std::vector<Tap> taps;
    for (int i = 0; i < (spec.isNearest != 0 ? 1 : kLanes); ++i) {
      taps.push_back(
          {f.Let(LaneOf(corners.addresses, i)), f.Let(Shuffle(corners.weights, corners.weights, {i, i, i, i}))});
    }
    ForEachChunk(f, channels, kWidth, [&](const Chunk& chunk) {
      const VecVariable sum = f.Let(Zero(), chunk.width);
      for (const Tap& tap : taps) sum.Set(f.MulAdd(Load(tap.pixel + chunk.ByteOffset(), chunk.width), tap.weight, sum));
      epilogue.Finish({sum}, point, chunk.column, chunk.lanes);
    });
    point.Advance(1);
  });
}

}  // namespace weft::codegen
