#include "codegen/wasm/kernels/copy.h"

#include <algorithm>

#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = CopyArguments;

void CopyRun(Function& f, const CopySpec& spec, const Int& from, const Int& to, const Int& bytes) {
  Vec element;
  if (spec.kind == CopyKind::Fills || spec.runBytes == spec.elementBytes)
    element = f.Let(LoadSplat(from, spec.elementBytes));
  const auto read = [&](const Int& offset, int width) {
    return f.Let(element.Width() > 0 ? element : Load(from + offset, width), width);
  };
  const auto copy = [&](const Int& offset, int width) { f.Scope([&] { f.Store(to + offset, read(offset, width)); }); };

  if (spec.runBytes != kArgument) {
    if (spec.runBytes < kVectorBytes) return f.StoreBytes(to, read(0, 1), spec.runBytes);
    // The last vector may overlap the one before.
    for (int offset = 0; offset < spec.runBytes; offset += kVectorBytes)
      copy(std::min(offset, spec.runBytes - kVectorBytes), 1);
    return;
  }
  const IntVariable offset = f.Let(0);
  for (const int width : {4, 1}) {
    f.While(offset + (width * kVectorBytes) < bytes, [&] {
      copy(offset, width);
      offset.Advance(width * kVectorBytes);
    });
  }
  copy(f.Let(bytes - kVectorBytes), 1);
}

void CopyRuns(Function& f, const CopySpec& spec) {
  const Int bytes = f.Hold(Function::FixedOr(spec.runBytes, &Arguments::runBytes));
  const Int fromStride = f.Let(Function::Argument(&Arguments::innerFromStride));
  const Int toStride = f.Let(Function::Argument(&Arguments::innerToStride));
  const IntVariable outerFrom = f.Let(Function::Argument(&Arguments::from));
  const IntVariable outerTo = f.Let(Function::Argument(&Arguments::to));
  f.Repeat(Function::Argument(&Arguments::outerCount), [&] {
    const IntVariable from = f.Let(outerFrom);
    const IntVariable to = f.Let(outerTo);
    const IntVariable index = f.Let(spec.indexBytes != 0 ? Function::Argument(&Arguments::indices) : 0);
    f.Repeat(Function::Argument(&Arguments::innerCount), [&] {
      if (spec.indexBytes != 0) {
        const Int wrap = (LoadInt(index) < 0) * Function::Argument(&Arguments::outerFromStride);
        from.Set(outerFrom + wrap + (LoadInt(index) * fromStride));
        index.Advance(spec.indexBytes);
      }
      CopyRun(f, spec, from, to, bytes);
      from.Advance(fromStride);
      to.Advance(toStride);
    });
    outerFrom.Advance(Function::Argument(&Arguments::outerFromStride));
    outerTo.Advance(Function::Argument(&Arguments::outerToStride));
  });
}

/// Visits 0, 4, 8 and so on, and ends with a block that may overlap the one before.
void ForEachBlock(Function& f, const Int& count, int block, Callback<void(const Int&)> body) {
  if (block < kLanes) return body(0);
  const Int last = f.Let(count - kLanes);
  const IntVariable next = f.Let(0);
  f.DoWhile(
      [&] {
        body(f.Let(Min(next, last)));
        next.Advance(kLanes);
      },
      next < last + kLanes);
}

void Transpose(Function& f, const CopySpec& spec) {
  const Int fromStride = f.Let(Function::Argument(&Arguments::innerFromStride));
  const Int toStride = f.Let(Function::Argument(&Arguments::outerToStride));
  ForEachBlock(f, Function::Argument(&Arguments::outerCount), spec.outerBlock, [&](const Int& outer) {
    const Int outerFrom = f.Let(Function::Argument(&Arguments::from) + (outer * spec.elementBytes));
    const Int outerTo = f.Let(Function::Argument(&Arguments::to) + (outer * toStride));
    ForEachBlock(f, Function::Argument(&Arguments::innerCount), spec.innerBlock, [&](const Int& inner) {
      std::vector<Vec> rows;
      const IntVariable from = f.Let(outerFrom + (inner * fromStride));
      for (int i = 0; i < spec.innerBlock; ++i) {
        rows.push_back(f.Let(Load(from)));
        from.Advance(fromStride);
      }
      const IntVariable to = f.Let(outerTo + (inner * spec.elementBytes));
      for (const Vec& column : Transposed(f, rows, spec.outerBlock, spec.elementBytes)) {
        f.Store(to, column, spec.innerBlock, spec.elementBytes);
        to.Advance(toStride);
      }
    });
  });
}

}  // namespace

void Emit(Function& f, const CopySpec& spec, const Program& /*program*/) {
  if (spec.kind == CopyKind::Transposition) return Transpose(f, spec);
  CopyRuns(f, spec);
}

}  // namespace weft::codegen
