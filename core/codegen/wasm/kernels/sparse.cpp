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

Vec IsNotFinite(const Vec& x) { return IsNaN(x * Zero()); }

/// Returns a sum that takes in all the inputs.
Vec TransposeInputs(Function& f, const SparseSpec& spec, const Int& lines) {
  const VecVariable total = f.Let(Zero());
  const int pixelBytes = spec.depth * kFloatBytes;
  const Int input = f.Let(Function::Argument(&Arguments::input));
  ForEachSquare(f, spec, spec.depth, [&](const Chunk& chunk, const Int& vector) {
    const Int from = f.Let(input + (vector * (kLanes * pixelBytes)) + chunk.ByteOffset());
    std::vector<Vec> pixels;
    for (int i = 0; i < spec.pixelsPerVector; ++i) pixels.push_back(f.Let(Load(from + (i * pixelBytes))));
    Vec sum = pixels.front();
    for (size_t i = 1; i < pixels.size(); ++i) sum = sum + pixels[i];
    total.Set(total + sum);
    const Int to = f.Let(lines + (vector * kVectorBytes) + (chunk.column * LineBytes(spec)));
    int offset = 0;
    for (const Vec& channel : Transposed(f, pixels, kLanes)) {
      f.Store(to + offset, channel);
      offset += LineBytes(spec);
    }
  });
  return total;
}

/// Calls its argument with each of one column's weights, and the address of that weight's inputs.
using ForEachWeight = Callback<void(Callback<void(const Vec& weight, const Int& line)>)>;

void ForEachColumn(Function& f, const SparseSpec& spec, const Int& inputLines, const Int& outputLines,
                   Callback<void(const Vec& bias, const Int& results, ForEachWeight)> column) {
  const IntVariable entry = f.Let(Function::Argument(&Arguments::entries));
  const IntVariable to = f.Let(outputLines);
  const Int number = LoadInt(entry + offsetof(SparseEntry, number));
  f.Repeat(spec.columns, [&] {
    column(LoadSplat(entry), to, [&](Callback<void(const Vec&, const Int&)> weight) {
      const Int last = f.Let(entry + (number * kEntryBytes));
      f.While(Differs(entry, last), [&] {
        entry.Advance(kEntryBytes);
        weight(LoadSplat(entry), f.Let(inputLines + (number * LineBytes(spec))));
      });
    });
    entry.Advance(kEntryBytes);
    to.Advance(LineBytes(spec));
  });
}

void AddWeights(Function& f, const SparseSpec& spec, const Int& inputLines, const Int& outputLines) {
  ForEachColumn(f, spec, inputLines, outputLines, [&](const Vec& bias, const Int& results, ForEachWeight forEach) {
    const VecVariable sums = f.Let(f.Let(bias), spec.vectors);
    forEach(
        [&](const Vec& weight, const Int& line) { sums.Set(f.MulAdd(Load(line, spec.vectors), f.Let(weight), sums)); });
    f.Store(results, sums);
  });
}

/// Zero times an infinity or a NaN is NaN. So a result is NaN if its pixel has more of those than its weights met.
void AddSkippedNaNs(Function& f, const SparseSpec& spec, const Int& inputLines, const Int& outputLines) {
  const IntVariable offset = f.Let(0);
  f.Repeat(spec.vectors, [&] {
    const VecVariable count = f.Let(Zero());
    const IntVariable channel = f.Let(inputLines + offset);
    f.Repeat(spec.depth, [&] {
      count.Set(SubtractIntegers(count, IsNotFinite(Load(channel))));
      channel.Advance(LineBytes(spec));
    });
    ForEachColumn(
        f, spec, inputLines + offset, outputLines + offset, [&](const Vec&, const Int& results, ForEachWeight forEach) {
          const VecVariable skipped = f.Let(count);
          forEach([&](const Vec&, const Int& line) { skipped.Set(AddIntegers(skipped, IsNotFinite(Load(line)))); });
          f.Store(results, Load(results) | IsLess(Zero(), ToFloats(skipped)));
        });
    offset.Advance(kVectorBytes);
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
  const Int isAnyNotFinite = f.Let(AnyOf(IsNotFinite(TransposeInputs(f, spec, inputLines))));
  AddWeights(f, spec, inputLines, outputLines);
  f.If(isAnyNotFinite, [&] { AddSkippedNaNs(f, spec, inputLines, outputLines); });
  TransposeOutputs(f, spec, outputLines,
                   Epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.columns));
}

}  // namespace weft::codegen
