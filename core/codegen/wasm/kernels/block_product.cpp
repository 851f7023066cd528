#include "codegen/wasm/kernels/block_product.h"

#include <bit>

#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::codegen {
namespace {

/// Calls `use` with each row of one panel's weights, as floats, and its place in a group of rows that share a word.
/// Then `next` is told how many rows there were.
void ForEachWeightRow(Function& f, const BlockProductSpec& spec, const IntVariable& weights, const IntVariable& scales,
                      Callback<void(const Vec&, int)> use, Callback<void(int)> next) {
  const int perWord = 32 / spec.bits;
  const Vec mask = f.Constant(std::bit_cast<float>((1 << spec.bits) - 1));
  f.Repeat(spec.blocks, [&] {
    const Vec scale = f.Let(Load(scales, 2));
    const Vec offset = f.Let(Load(scales + kPanelStepBytes, 2));
    f.Repeat(spec.blockSize / perWord, [&] {
      const Vec words = f.Let(Load(weights, 2));
      for (int i = 0; i < perWord; ++i) {
        const Vec shifted = i == 0 ? words : ShiftRight(words, i * spec.bits);
        use(f.MulAdd(ToFloats(shifted & mask), scale, offset), i);
      }
      weights.Advance(kPanelStepBytes);
      next(perWord);
    });
    scales.Advance(2 * kPanelStepBytes);
  });
}

}  // namespace

void Emit(Function& f, const BlockProductSpec& spec, const Program& program) {
  using Arguments = BlockProductArguments;
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  const IntVariable weights = f.Let(Function::Argument(&Arguments::weights));
  const IntVariable scales = f.Let(Function::Argument(&Arguments::scales));
  const IntVariable unpacked = f.Let(Function::Argument(&Arguments::unpacked));
  const IntVariable column = f.Let(0);
  const Int columns = Function::Argument(&Arguments::columns);

  const auto unpack = [&] {
    ForEachWeightRow(
        f, spec, weights, scales, [&](const Vec& row, int i) { f.Store(unpacked + (i * kPanelStepBytes), row); },
        [&](int rows) { unpacked.Advance(rows * kPanelStepBytes); });
  };
  const auto multiply = [&] {
    // Even and odd rows have their own sums, so that neither waits for the other.
    const VecVariable sums = f.Let(Zero(), 4);
    const IntVariable input = f.Let(Function::Argument(&Arguments::input));
    const auto add = [&](const Vec& row, int i) {
      const VecVariable sum = sums.Slice(2 * (i % 2), 2);
      sum.Set(f.MulAdd(f.Let(LoadSplat(input + (i * kFloatBytes))), row, sum));
    };
    ForEachWeightRow(f, spec, weights, scales, add, [&](int rows) { input.Advance(rows * kFloatBytes); });
    for (int half = 0; half < 2; ++half) {
      const Int first = column + (half * kLanes);
      f.If(first < columns, [&] {
        epilogue.Finish({f.Let(sums.Slice(half) + sums.Slice(half + 2))}, 0, first, f.Let(columns - first));
      });
    }
  };
  f.While(column < columns, [&] {
    f.Scope(spec.multiplies != 0 ? Body(multiply) : Body(unpack));
    column.Advance(kPanelColumns);
  });
}

}  // namespace weft::codegen
