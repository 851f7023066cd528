#include "codegen/wasm/kernels/channelwise.h"

#include <algorithm>
#include <limits>
#include <map>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = ChannelwiseArguments;

/// The weights of this many taps stay in registers beside the sums. A wider kernel is taken in parts.
constexpr int kMostTapsAtOnce = 5;

Int PixelBytes(const ChannelwiseSpec& spec) {
  return Function::FixedOr(spec.inputStride, &Arguments::channels) * kFloatBytes;
}

Vec MaximumAs(const ChannelwiseSpec& spec, const Vec& a, const Vec& b) {
  constexpr auto kMaxInt8 = static_cast<SimdOp>(120);
  constexpr auto kMaxUint8 = static_cast<SimdOp>(121);
  constexpr auto kMaxInt16 = static_cast<SimdOp>(152);
  const auto type = static_cast<DataType>(spec.type);
  if (type == DataType::Float32) return Maximum(a, b);
  if (type == DataType::Int16) return Apply(kMaxInt16, {&a, &b});
  return Apply(type == DataType::Int8 ? kMaxInt8 : kMaxUint8, {&a, &b});
}

/// Adds some neighbouring taps of one row. Each input is loaded once, and goes into every output that it touches.
void AddTaps(Function& f, const ChannelwiseSpec& spec, const Tile& tile, const VecVariable& sums, const Int& input,
             const Int& weights, int firstTap, int tapCount) {
  struct Use {
    int pixel;
    int tap;
  };
  std::map<int, std::vector<Use>> usesByOffset;
  for (int tap = 0; tap < tapCount; ++tap) {
    for (int pixel = 0; pixel < tile.pixels; ++pixel) {
      if (const auto offset = tile.InputOffset(pixel, firstTap + tap)) usesByOffset[*offset].push_back({pixel, tap});
    }
  }
  std::vector<Vec> factors(static_cast<size_t>(tapCount));
  const Int pixelStride = PixelBytes(spec);
  for (const auto& [offset, uses] : usesByOffset) {
    const Vec x = f.Let(Load(input + (pixelStride * offset)));
    for (const Use& use : uses) {
      const VecVariable sum = sums.Slice(use.pixel);
      if (spec.function != WindowFunction::WeightedSum) {
        sum.Set(spec.function == WindowFunction::Average ? sum + x : MaximumAs(spec, sum, x));
        continue;
      }
      Vec& factor = factors[static_cast<size_t>(use.tap)];
      if (factor.Width() == 0) factor = f.Let(Load(weights + ((firstTap + use.tap) * kPanelStepBytes)));
      sum.Set(f.MulAdd(x, factor, sum));
    }
  }
}

void AddTapRow(Function& f, const ChannelwiseSpec& spec, const Tile& tile, const VecVariable& sums, const Int& input,
               const Int& weights) {
  const int kernel = spec.row.kernel;

  int tap = 0;
  const bool isUnclipped = tile.InputOffset(0, 0) && tile.InputOffset(tile.pixels - 1, kernel - 1);
  if (isUnclipped && kernel >= 3 * kMostTapsAtOnce) {
    const IntVariable partInput = f.Let(input);
    const IntVariable partWeights = f.Let(weights);
    f.Repeat(kernel / kMostTapsAtOnce, [&] {
      AddTaps(f, spec, tile, sums, partInput, partWeights, 0, kMostTapsAtOnce);
      partInput.Advance(PixelBytes(spec) * (kMostTapsAtOnce * spec.row.dilation));
      partWeights.Advance(kMostTapsAtOnce * kPanelStepBytes);
    });
    tap = kernel - (kernel % kMostTapsAtOnce);
  }
  for (; tap < kernel; tap += kMostTapsAtOnce) {
    f.Scope([&] { AddTaps(f, spec, tile, sums, input, weights, tap, std::min(kernel - tap, kMostTapsAtOnce)); });
  }
}

int CountAveragedTaps(const ChannelwiseSpec& spec, const Tile& tile, int pixel) {
  int count = 0;
  for (int tap = 0; tap < spec.row.kernel; ++tap) {
    const int offset = tile.start + (pixel * spec.row.stride) + (tap * spec.row.dilation);
    if (spec.countsPadding != 0 ? offset - spec.paddingAfter < tile.end : tile.InputOffset(pixel, tap).has_value())
      ++count;
  }
  return std::max(count, 1);
}

Vec StartingValue(Function& f, const ChannelwiseSpec& spec, const Int& offset) {
  if (spec.function == WindowFunction::WeightedSum) return f.Let(Load(Function::Argument(&Arguments::bias) + offset));
  return f.Constant(spec.function == WindowFunction::Average ? 0 : LowestWordOf(static_cast<DataType>(spec.type)));
}

}  // namespace

float LowestWordOf(DataType type) {
  if (type == DataType::Int8) return std::bit_cast<float>(0x80808080);
  if (type == DataType::Int16) return std::bit_cast<float>(0x80008000);
  return type == DataType::Uint8 ? 0 : -std::numeric_limits<float>::infinity();
}

int ChannelwiseTilePixels(const Target& target) { return target.accumulators >= 16 ? 8 : 5; }

void Emit(Function& f, const ChannelwiseSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.outputStride);
  const Int channels = Function::FixedOr(spec.channels, &Arguments::channels);
  ForEachTile(f, spec.row, Function::Argument(&Arguments::middlePixels), [&](const Tile& tile) {
    const Int firstInput = f.Let(Function::Argument(&Arguments::input) + (tile.firstInput * PixelBytes(spec)));
    ForEachChunk(f, channels, 2, [&](const Chunk& chunk) {
      // V8 can join two neighbouring vectors into one that is twice as wide. Where it doesn't, taking them in turn lets
      // them share the registers for inputs and weights.
      std::vector<VecVariable> halves;
      for (int half = 0; half < chunk.width; ++half) {
        halves.push_back(f.Let(StartingValue(f, spec, chunk.ByteOffset() + (half * kVectorBytes)), tile.pixels));
      }
      const TapRows rows{
          .arguments = Function::AddressOfArgument(&Arguments::tapRows),
          .rows = kArgument,
          .planes = spec.tapPlanes,
          .input = firstInput + chunk.ByteOffset(),
          .weights = Function::Argument(&Arguments::weights) + (chunk.ByteOffset() * (spec.tapRows * spec.row.kernel)),
          .weightBytes = spec.row.kernel * kPanelStepBytes};
      ForEachTapRow(f, rows, [&](const Int& input, const Int& weights) {
        int offset = 0;
        for (const VecVariable& sums : halves) {
          AddTapRow(f, spec, tile, sums, input + offset, weights + offset);
          offset += kVectorBytes;
        }
      });

      std::vector<Vec> results;
      for (int pixel = 0; pixel < tile.pixels; ++pixel) {
        Vec sum;
        for (const VecVariable& sums : halves) sum.Extend(sums.Part(pixel));
        if (spec.function == WindowFunction::Average) {
          const Vec taps = f.Constant(static_cast<float>(CountAveragedTaps(spec, tile, pixel)));
          sum = f.Let(sum / (taps * LoadSplat(Function::AddressOfArgument(&Arguments::averagedRows))));
        }
        results.push_back(sum);
      }
      epilogue.Finish(results, tile.firstOutput, chunk.column, chunk.lanes);
    });
  });
}

}  // namespace weft::codegen
