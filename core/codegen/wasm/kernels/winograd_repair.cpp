#include "codegen/wasm/kernels/winograd_repair.h"

#include <limits>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int kChunkWidth = 4;

/// Pixels may differ 32 times in size. The quietest output then loses up to five bits more than the others.
constexpr float kMostContrast = 32 * 32;

/// Whether any of four outputs, from `pixel` on, is mixed from pixels that differ too much.
Int HasContrast(Function& f, const RepairSpec& spec, const Int& pixel) {
  const VecVariable loudest = f.Let(Zero());
  const VecVariable quietest = f.Let(f.Constant(kInfinity));
  const IntVariable row = f.Let(Function::Argument(&RepairArguments::loudness) + (pixel * kFloatBytes));
  f.Repeat(Function::Argument(&RepairArguments::loudnessRows), [&] {
    for (int i = 0; i < spec.mixedPixels; ++i) {
      f.Scope([&] {
        const Vec loudness = f.Let(Load(row + (i * spec.dilation * kFloatBytes)));
        loudest.Set(AtLeast(loudest, loudness));
        quietest.Set(AtMost(quietest, loudness));
      });
    }
    row.Advance(Function::Argument(&RepairArguments::loudnessStride));
  });
  const Vec limit = AtMost(quietest * f.Constant(kMostContrast), f.Constant(std::numeric_limits<float>::max()));
  return AnyOf(IsLess(limit, loudest));
}

/// Adds the products of one input pixel and one tap.
void AddTap(Function& f, const RepairSpec& spec, const VecVariable& sums, const Int& pixel, const Int& tap) {
  constexpr int kPanelVectors = kPanelColumns / kLanes;
  const int panelBytes = spec.height * spec.width * spec.depth * kPanelStepBytes;
  const IntVariable input = f.Let(pixel);
  const IntVariable weights = f.Let(tap);
  f.Repeat(spec.depth, [&] {
    const Vec x = f.Let(LoadSplat(input));
    for (int i = 0; i < sums.Width(); ++i) {
      const Vec factors = Load(weights + ((i / kPanelVectors * panelBytes) + (i % kPanelVectors * kVectorBytes)));
      sums.Slice(i).Set(f.MulAdd(x, factors, sums.Slice(i)));
    }
    input.Advance(kFloatBytes);
    weights.Advance(kPanelStepBytes);
  });
}

void Convolve(Function& f, const RepairSpec& spec, const Epilogue& epilogue, const Int& pixel) {
  const int tapBytes = spec.depth * kPanelStepBytes;
  ForEachChunk(f, spec.outputs, kChunkWidth, [&](const Chunk& chunk) {
    const Vec bias = Load(Function::Argument(&RepairArguments::bias) + chunk.ByteOffset(), chunk.width);
    const VecVariable sums = f.Let(spec.hasBias != 0 ? bias : Zero(), chunk.width);
    const TapRows rows{.arguments = Function::AddressOfArgument(&RepairArguments::tapRows),
                       .rows = kArgument,
                       .planes = 1,
                       .input = Function::Argument(&RepairArguments::input),
                       .weights = Function::Argument(&RepairArguments::weights) +
                                  (chunk.ByteOffset() * (spec.height * spec.width * spec.depth)),
                       .weightBytes = spec.width * tapBytes};
    ForEachTapRow(f, rows, [&](const Int& input, const Int& weights) {
      const IntVariable column = f.Let(Function::Argument(&RepairArguments::firstColumn) + pixel);
      const IntVariable tap = f.Let(weights);
      f.Repeat(spec.width, [&] {
        f.If((column >= 0) & (column < Function::Argument(&RepairArguments::columns)),
             [&] { AddTap(f, spec, sums, input + (column * (spec.depth * kFloatBytes)), tap); });
        column.Advance(spec.dilation);
        tap.Advance(tapBytes);
      });
    });
    epilogue.Finish({sums}, pixel, chunk.column, chunk.lanes);
  });
}

}  // namespace

void Emit(Function& f, const LoudnessSpec& spec, const Program& /*program*/) {
  const IntVariable input = f.Let(Function::Argument(&LoudnessArguments::input));
  const IntVariable loudness = f.Let(Function::Argument(&LoudnessArguments::loudness));
  const Int gains = f.Let(Function::Argument(&LoudnessArguments::gains));
  f.Repeat(Function::Argument(&LoudnessArguments::pixels), [&] {
    const VecVariable sums = f.Let(Zero(), kChunkWidth);
    ForEachChunk(f, spec.depth, kChunkWidth, [&](const Chunk& chunk) {
      const Vec all = Load(input + chunk.ByteOffset(), chunk.width) * Load(gains + chunk.ByteOffset(), chunk.width);
      const Vec x = f.Let(chunk.Masked(f, all));
      sums.Slice(0, chunk.width).Set(f.MulAdd(x, x, sums.Slice(0, chunk.width)));
    });
    const Vec sum = JoinLanes(f, (sums.Slice(0) + sums.Slice(1)) + (sums.Slice(2) + sums.Slice(3)), SimdOp::Add);
    f.Store(loudness, f.Let(AtMost(f.Constant(kInfinity), sum)), 1);
    input.Advance(spec.depth * kFloatBytes);
    loudness.Advance(kFloatBytes);
  });
}

void Emit(Function& f, const RepairSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&RepairArguments::destination), spec.outputs);
  const Int pixels = f.Let(Function::Argument(&RepairArguments::pixels));
  const IntVariable first = f.Let(0);
  f.While(first < pixels, [&] {
    f.If(HasContrast(f, spec, first), [&] {
      const IntVariable pixel = f.Let(first);
      f.Repeat(Min(pixels - first, kLanes), [&] {
        Convolve(f, spec, epilogue, pixel);
        pixel.Advance(1);
      });
    });
    first.Advance(kLanes);
  });
}

}  // namespace weft::codegen
