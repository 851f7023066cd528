#include "codegen/wasm/kernels/sparse.h"

#include "base/shape.h"
#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = SparseArguments;

constexpr int kEntryBytes = sizeof(SparseEntry);

/// The bytes of one channel of a transposed tile.
int LineBytes(const SparseSpec& spec) { return spec.vectors * kVectorBytes; }

/// Calls `body` with each group of 4 of the channels, and each vector's number.
void ForEachSquare(Function& f, const SparseSpec& spec, int channels, Callback<void(const Chunk&, const Int&)> body) {
  const IntVariable vector = f.Let(0);
  f.Repeat(spec.vectors, [&] {
    ForEachChunk(f, channels, 1, [&](const Chunk& chunk) { body(chunk, vector); });
    vector.Advance(1);
  });
}

void TransposeInputs(Function& f, const SparseSpec& spec, const Int& lines) {
  const int pixelBytes = spec.depth * kFloatBytes;
  const Int input = f.Let(Function::Argument(&Arguments::input));
  ForEachSquare(f, spec, spec.depth, [&](const Chunk& chunk, const Int& vector) {
    const Int from = f.Let(input + (vector * (kLanes * pixelBytes)) + chunk.ByteOffset());
    std::vector<Vec> pixels;
    for (int i = 0; i < spec.pixelsPerVector; ++i) pixels.push_back(f.Let(Load(from + (i * pixelBytes))));
    const Int to = f.Let(lines + (vector * kVectorBytes) + (chunk.column * LineBytes(spec)));
    int offset = 0;
    for (const Vec& channel : Transposed(f, pixels, kLanes)) {
      f.Store(to + offset, channel);
      offset += LineBytes(spec);
    }
  });
}

void AddWeights(Function& f, const SparseSpec& spec, const Int& inputLines, const Int& outputLines) {
  const IntVariable entry = f.Let(Function::Argument(&Arguments::entries));
  const IntVariable to = f.Let(outputLines);
  const Int number = LoadInt(entry + offsetof(SparseEntry, number));
  f.Repeat(spec.columns, [&] {
    const VecVariable sums = f.Let(f.Let(LoadSplat(entry)), spec.vectors);
    const Int last = f.Let(entry + (number * kEntryBytes));
    f.While(Differs(entry, last), [&] {
      entry.Advance(kEntryBytes);
      const Int line = f.Let(inputLines + (number * LineBytes(spec)));
      sums.Set(f.MulAdd(Load(line, spec.vectors), f.Let(LoadSplat(entry)), sums));
    });
    f.Store(to, sums);
    entry.Advance(kEntryBytes);
    to.Advance(LineBytes(spec));
  });
}

void TransposeOutputs(Function& f, const SparseSpec& spec, const Int& lines, const Epilogue& epilogue) {
  ForEachSquare(f, spec, spec.columns, [&](const Chunk& chunk, const Int& vector) {
    const Int from = f.Let(lines + (vector * kVectorBytes) + (chunk.column * LineBytes(spec)));
    std::vector<Vec> channels(kLanes);
    for (int i = 0; i < kLanes; ++i) channels[static_cast<size_t>(i)] = f.Let(Load(from + (i * LineBytes(spec))));
    epilogue.Finish(Transposed(f, channels, spec.pixelsPerVector), vector * kLanes, chunk.column, chunk.lanes);
  });
}

}  // namespace

void Emit(Function& f, const SparseSpec& spec, const Program& program) {
  const Int inputLines = f.Let(Function::Argument(&Arguments::scratch));
  const Int outputLines = inputLines + (static_cast<int>(RoundUp(spec.depth, kLanes)) * LineBytes(spec));
  TransposeInputs(f, spec, inputLines);
  AddWeights(f, spec, inputLines, outputLines);
  TransposeOutputs(f, spec, outputLines,
                   Epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.columns));
}

}  // namespace weft::codegen
