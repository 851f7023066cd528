#include "codegen/wasm/kernels/lines.h"

#include <algorithm>
#include <limits>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = LinesArguments;
using Combine = Vec (*)(const Vec&, const Vec&);

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr int kChunkWidth = 4;

Vec Plus(const Vec& a, const Vec& b) { return a + b; }
Vec Times(const Vec& a, const Vec& b) { return a * b; }
Vec LeastNumber(const Vec& a, const Vec& b) { return Without(AtMost(a, b), IsNaN(a)) | (b & IsNaN(a)); }

Vec Factor() { return LoadSplat(Function::AddressOfArgument(&Arguments::factor)); }

/// Part of a line, or for columns of several lines side by side.
struct Piece {
  Int row;
  Chunk chunk;
  /// The matrix's values there.
  Vec x;
};

/// One row, or a few neighbouring columns. What is computed for a row is the same in every lane.
class Line {
 public:
  Line(Function& f, const LinesSpec& spec, Int row) : f_(f), spec_(spec), row_(std::move(row)) {}
  Line(Function& f, const LinesSpec& spec, const Chunk& columns) : f_(f), spec_(spec), row_(0), columns_(columns) {}

  /// `matrix` is the address of a Rows.
  void Walk(const Int& matrix, Callback<void(const Piece&)> body) const {
    const Int stride = f_.Let(LoadInt(matrix + offsetof(Rows, stride)) * kFloatBytes);
    const IntVariable start = f_.Let(LoadInt(matrix) + (row_ * stride));
    const auto visit = [&](const Int& row, const Chunk& chunk) {
      body({row, chunk, f_.Let(Load(start + chunk.ByteOffset(), chunk.width))});
    };
    if (!columns_) return ForEachChunk(f_, Columns(), kChunkWidth, [&](const Chunk& chunk) { visit(row_, chunk); });
    const IntVariable row = f_.Let(0);
    f_.Repeat(Function::Argument(&Arguments::rows), [&] {
      visit(row, *columns_);
      start.Advance(stride);
      row.Advance(1);
    });
  }

  /// Combines `term` of each piece of the input.
  Vec Fold(float identity, Combine combine, Callback<Vec(const Piece&)> term) const {
    const int rowWidth =
        spec_.columns == kArgument ? kChunkWidth : std::clamp((spec_.columns + kLanes - 1) / kLanes, 1, kChunkWidth);
    const VecVariable totals = f_.Let(f_.Constant(identity), columns_ ? columns_->width : rowWidth);
    Walk(Function::AddressOfArgument(&Arguments::input), [&](const Piece& piece) {
      const VecVariable terms = f_.Let(term(piece));
      if (!columns_ && !piece.chunk.IsFull()) {
        terms.Set(f_.Select(f_.LaneMask(piece.chunk.lanes, piece.chunk.width), terms, f_.Constant(identity)));
      }
      const VecVariable total = totals.Slice(0, piece.chunk.width);
      total.Set(combine(total, terms));
    });
    if (columns_) return totals;
    const VecVariable total = totals.Slice(0);
    for (int i = 1; i < totals.Width(); ++i) total.Set(combine(total, totals.Slice(i)));
    total.Set(combine(total, f_.Let(Shuffle(total, total, {2, 3, 0, 1}))));
    total.Set(combine(total, f_.Let(Shuffle(total, total, {1, 0, 3, 2}))));
    return total;
  }

  /// Gives the line's one result to the epilogue.
  void Finish(const Epilogue& epilogue, const Vec& result) const {
    epilogue.Finish({f_.Let(result)}, row_, columns_ ? columns_->column : 0, columns_ ? columns_->lanes : 1);
  }

  /// How far along the line each of a piece's values is.
  Vec PlacesOf(const Piece& piece) const {
    if (columns_) return ToFloats(Splat(piece.row));
    return ToFloats(Splat(piece.chunk.column)) +
           Load(static_cast<int32_t>(ConstantPool::CountingTable()), piece.chunk.width);
  }

  const Int& Row() const { return row_; }

 private:
  Int Columns() const { return Function::FixedOr(spec_.columns, &Arguments::columns); }

  Function& f_;
  const LinesSpec& spec_;
  Int row_;
  std::optional<Chunk> columns_;
};

/// Gives `value` of each piece of a matrix to the epilogue.
void Map(Function& f, const Line& line, const Int& matrix, const Epilogue& epilogue,
         Callback<Vec(const Piece&)> value) {
  line.Walk(matrix, [&](const Piece& piece) {
    epilogue.Finish({f.Let(value(piece))}, piece.row, piece.chunk.column, piece.chunk.lanes);
  });
}

void Softmax(Function& f, const Line& line, LineFunction function, const Epilogue& epilogue) {
  const Int destination = Function::AddressOfArgument(&Arguments::destination);
  const Program none;
  const Epilogue plainStore(f, none, destination, kArgument);
  const auto scaled = [&](const Piece& piece) {
    return function == LineFunction::UnscaledSoftmax ? piece.x : piece.x * Factor();
  };
  // A NaN that the maximum passes over still reaches the sum.
  const VecVariable largest = f.Let(line.Fold(-kInfinity, AtLeast, scaled));
  const Int sink = function == LineFunction::UnscaledSoftmax ? Function::Argument(&Arguments::sink) : 0;
  f.If(sink, [&] { largest.Set(AtLeast(largest, LoadSplat(sink))); });
  const Vec sum = line.Fold(0, Plus, [&](const Piece& piece) {
    Vec power = f.Let(ExpOfBounded(f, scaled(piece) - largest));
    if (function != LineFunction::LogSoftmax)
      plainStore.Finish({power}, piece.row, piece.chunk.column, piece.chunk.lanes);
    return power;
  });
  if (function == LineFunction::LogSoftmax) {
    const Vec logSum = f.Let(Log(f, sum));
    return Map(f, line, Function::AddressOfArgument(&Arguments::input), epilogue,
               [&](const Piece& piece) { return scaled(piece) - largest - logSum; });
  }
  if (function == LineFunction::UnscaledSoftmax) {
    const VecVariable divisor = f.Let(sum | IsLess(Factor(), Abs(largest)));
    f.If(sink, [&] { divisor.Set(divisor + ExpOfBounded(f, LoadSplat(sink) - largest)); });
    return f.Store(Function::Argument(&Arguments::reciprocals) + (line.Row() * kFloatBytes), f.Constant(1) / divisor,
                   1);
  }
  const Vec reciprocal = f.Let(f.Constant(1) / sum);
  Map(f, line, destination, epilogue, [&](const Piece& piece) { return piece.x * reciprocal; });
}

// Two passes, since the mean of squares less the square of the mean cancels badly in floats.
void Normalize(Function& f, const Line& line, bool subtractsMean, const Epilogue& epilogue) {
  Vec mean;
  if (subtractsMean) mean = f.Let(line.Fold(0, Plus, [](const Piece& piece) { return piece.x; }) * Factor());
  const auto centred = [&](const Piece& piece) -> Vec { return subtractsMean ? f.Let(piece.x - mean) : piece.x; };
  const Vec squares = line.Fold(0, Plus, [&](const Piece& piece) {
    const Vec deviation = centred(piece);
    return deviation * deviation;
  });
  const Vec variance = f.MulAdd(squares, Factor(), LoadSplat(Function::AddressOfArgument(&Arguments::epsilon)));
  const Vec scale = f.Let(f.Constant(1) / Sqrt(variance));
  Map(f, line, Function::AddressOfArgument(&Arguments::input), epilogue,
      [&](const Piece& piece) { return centred(piece) * scale; });
}

void FindBest(Function& f, const Line& line, float identity, Combine choose, const Epilogue& epilogue) {
  const Vec best = line.Fold(identity, choose, [](const Piece& piece) { return piece.x; });
  const Vec place = line.Fold(kInfinity, AtMost, [&](const Piece& piece) {
    const Vec isBest = IsEqual(piece.x, best) | (IsNaN(piece.x) & IsNaN(best));
    return f.Select(isBest, line.PlacesOf(piece), f.Constant(kInfinity));
  });
  line.Finish(epilogue, ToIntegers(f, place));
}

void EmitLine(Function& f, const Line& line, LineFunction function, const Epilogue& epilogue) {
  const auto reduce = [&](float identity, Combine combine) {
    line.Finish(epilogue, line.Fold(identity, combine, [](const Piece& piece) { return piece.x; }) * Factor());
  };
  switch (function) {
    case LineFunction::Sum:
      return reduce(0, Plus);
    case LineFunction::Maximum:
      return reduce(-kInfinity, Maximum);
    case LineFunction::Minimum:
      return reduce(kInfinity, Minimum);
    case LineFunction::Product:
      return reduce(1, Times);
    case LineFunction::PlaceOfMaximum:
      return FindBest(f, line, -kInfinity, Maximum, epilogue);
    case LineFunction::LeastNumber:
      return reduce(kNaN, LeastNumber);
    case LineFunction::PlaceOfLeastNumber:
      return FindBest(f, line, kNaN, LeastNumber, epilogue);
    case LineFunction::Softmax:
    case LineFunction::LogSoftmax:
    case LineFunction::UnscaledSoftmax:
      return Softmax(f, line, function, epilogue);
    case LineFunction::LayerNormalization:
    case LineFunction::RmsNormalization:
      return Normalize(f, line, function == LineFunction::LayerNormalization, epilogue);
  }
}

}  // namespace

void Emit(Function& f, const LinesSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  if (spec.linesAreColumns != 0) {
    return ForEachChunk(f, Function::FixedOr(spec.columns, &Arguments::columns), kChunkWidth,
                        [&](const Chunk& columns) { EmitLine(f, Line(f, spec, columns), spec.function, epilogue); });
  }
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    EmitLine(f, Line(f, spec, row), spec.function, epilogue);
    row.Advance(1);
  });
}

}  // namespace weft::codegen
