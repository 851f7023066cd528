#include "codegen/wasm/kernels/vector_product.h"

#include <cstddef>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {
namespace {

using Arguments = VectorProductArguments;

struct Matrix {
  Int address;
  Int rowBytes;
  Int depth;
};

/// Adds up part of each row, times the vector's element for that row.
Vec MixRows(Function& f, const Matrix& matrix, const Chunk& columns) {
  const VecVariable sums = f.Let(Zero(), columns.width);
  const IntVariable factor = f.Let(Function::Argument(&Arguments::vector));
  const IntVariable row = f.Let(matrix.address + columns.ByteOffset());
  f.Repeat(matrix.depth, [&] {
    sums.Set(f.MulAdd(f.Let(LoadSplat(factor)), Load(row, columns.width), sums));
    factor.Advance(kFloatBytes);
    row.Advance(matrix.rowBytes);
  });
  return sums;
}

/// The sums of neighbouring lanes: two from `a`, then two from `b`.
Vec AddPairs(Function& f, const Vec& a, const Vec& b) {
  return f.Let(Shuffle(a, b, {0, 2, 4, 6}) + Shuffle(a, b, {1, 3, 5, 7}));
}

/// The vector's dot products with four rows, one in each lane.
Vec DotRows(Function& f, const Matrix& matrix, const Chunk& columns) {
  constexpr int kWidth = 2;
  std::vector<Int> rows;
  std::vector<VecVariable> sums;
  for (int lane = 0; lane < kLanes; ++lane) {
    // Lanes past the end take the last row again.
    rows.push_back(f.Let(matrix.address + ((columns.column + Min(lane, columns.lanes - 1)) * matrix.rowBytes)));
    sums.push_back(f.Let(Zero(), kWidth));
  }
  const Int vector = f.Let(Function::Argument(&Arguments::vector));
  ForEachChunk(f, matrix.depth, kWidth, [&](const Chunk& chunk) {
    const auto load = [&](const Int& start) {
      const Vec values = Load(start + chunk.ByteOffset(), chunk.width);
      return chunk.Masked(f, values);
    };
    const Vec factors = f.Let(load(vector));
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      const VecVariable sum = sums[lane].Slice(0, chunk.width);
      sum.Set(f.MulAdd(factors, load(rows[lane]), sum));
    }
  });
  const auto total = [&](size_t lane) { return f.Let(sums[lane].Slice(0) + sums[lane].Slice(1)); };
  const Vec firstTwo = AddPairs(f, total(0), total(1));
  return AddPairs(f, firstTwo, AddPairs(f, total(2), total(3)));
}

}  // namespace

void Emit(Function& f, const VectorProductSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  const Int rows = Function::AddressOfArgument(&Arguments::matrix);
  const Matrix matrix{.address = LoadInt(rows),
                      .rowBytes = f.Let(LoadInt(rows + offsetof(Rows, stride)) * kFloatBytes),
                      .depth = Function::FixedOr(spec.depth, &Arguments::depth)};
  const bool isTransposed = spec.isTransposed != 0;
  const int mixedVectors = f.GetTarget().hoistsLoads ? 4 : 8;
  const Int columns = Function::FixedOr(spec.columns, &Arguments::columns);
  ForEachChunk(f, columns, isTransposed ? 1 : mixedVectors, [&](const Chunk& chunk) {
    Vec sums = (isTransposed ? DotRows : MixRows)(f, matrix, chunk);
    if (spec.hasBias != 0) {
      sums = f.Let(sums + Load(Function::Argument(&Arguments::bias) + chunk.ByteOffset(), chunk.width));
    }
    epilogue.Finish({sums}, 0, chunk.column, chunk.lanes);
  });
}

}  // namespace weft::codegen
