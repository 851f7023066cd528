#include "codegen/wasm/kernels/blend.h"

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {
namespace {

using Arguments = BlendArguments;

constexpr int kTapBytes = sizeof(BlendTap);

struct Source {
  Int row;
  Vec weight;
};

Source ReadTap(Function& f, const Int& tap) {
  return {f.Let(Function::Argument(&Arguments::input) + LoadInt(tap)),
          f.Let(LoadSplat(tap + offsetof(BlendTap, weight)))};
}

Vec SumHeldTaps(Function& f, const std::vector<Source>& sources, const Chunk& chunk) {
  const auto read = [&](const Source& source) { return Load(source.row + chunk.ByteOffset(), chunk.width); };
  if (sources.size() == 1) return f.Let(read(sources[0]));
  const VecVariable sum = f.Let(read(sources[0]) * sources[0].weight);
  for (size_t i = 1; i < sources.size(); ++i) sum.Set(f.MulAdd(read(sources[i]), sources[i].weight, sum));
  return sum;
}

Vec SumListedTaps(Function& f, const Int& firstTap, const Chunk& chunk) {
  const VecVariable sum = f.Let(Zero(), chunk.width);
  const IntVariable tap = f.Let(firstTap);
  f.Repeat(Function::Argument(&Arguments::taps), [&] {
    const Source source = ReadTap(f, tap);
    sum.Set(f.MulAdd(Load(source.row + chunk.ByteOffset(), chunk.width), source.weight, sum));
    tap.Advance(kTapBytes);
  });
  return sum;
}

}  // namespace

void Emit(Function& f, const BlendSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  const IntVariable taps = f.Let(Function::Argument(&Arguments::table));
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    std::vector<Source> sources;
    for (int i = 0; i < spec.taps; ++i) sources.push_back(ReadTap(f, taps + (i * kTapBytes)));
    ForEachChunk(f, Function::FixedOr(spec.columns, &Arguments::columns), 4, [&](const Chunk& chunk) {
      const Vec sum = spec.taps != kArgument ? SumHeldTaps(f, sources, chunk) : SumListedTaps(f, taps, chunk);
      epilogue.Finish({sum}, row, chunk.column, chunk.lanes);
    });
    taps.Advance(Function::FixedOr(spec.taps, &Arguments::taps) * kTapBytes);
    row.Advance(1);
  });
}

}  // namespace weft::codegen
