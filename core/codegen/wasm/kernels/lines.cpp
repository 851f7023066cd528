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
constexpr int kChunkWidth = kLineStep / kLanes;

Vec Plus(const Vec& a, const Vec& b) { return a + b; }
Vec Times(const Vec& a, const Vec& b) { return a * b; }
Vec LeastNumber(const Vec& a, const Vec& b) { return Without(AtMost(a, b), IsNaN(a)) | (b & IsNaN(a)); }

Vec Factor() { return LoadSplat(Function::AddressOfArgument(&Arguments::factor)); }
Vec Count() { return LoadSplat(Function::AddressOfArgument(&Arguments::count)); }

/// Part of a line, or for columns of several lines side by side.
struct Piece {
  Int row;
  Chunk chunk;
  /// The matrix's values there.
  Vec x;
};

/// Combines one term for each piece of a line.
class Total {
 public:
  Total(Function& f, const LinesSpec& spec, int width, float identity, Combine combine)
      : f_(f), spec_(spec), identity_(f.Constant(identity)), combine_(combine), block_(f.Let(identity_, width)) {
    if (spec.hasBlocks != 0) earlierBlocks_ = f.Let(identity_, width);
  }

  void Add(const Piece& piece, const Vec& term) const {
    const bool isRow = spec_.linesAreColumns == 0;
    if (earlierBlocks_) {
      const Int place =
          isRow ? piece.chunk.column & ((kStepsPerBlock * kLineStep) - 1) : piece.row & (kStepsPerBlock - 1);
      f_.If(place < 1, [&] {
        earlierBlocks_->Set(combine_(*earlierBlocks_, block_));
        block_.Set(identity_);
      });
    }
    const VecVariable terms = f_.Let(term);
    if (isRow && !piece.chunk.IsFull())
      terms.Set(f_.Select(f_.LaneMask(piece.chunk.lanes, piece.chunk.width), terms, identity_));
    const VecVariable total = block_.Slice(0, piece.chunk.width);
    total.Set(combine_(total, terms));
  }

  Vec Finish() const {
    if (earlierBlocks_) block_.Set(combine_(*earlierBlocks_, block_));
    if (spec_.linesAreColumns != 0) return block_;
    const VecVariable total = block_.Slice(0);
    for (int i = 1; i < block_.Width(); ++i) total.Set(combine_(total, block_.Slice(i)));
    total.Set(combine_(total, f_.Let(Shuffle(total, total, {2, 3, 0, 1}))));
    total.Set(combine_(total, f_.Let(Shuffle(total, total, {1, 0, 3, 2}))));
    return total;
  }

 private:
  Function& f_;
  const LinesSpec& spec_;
  Vec identity_;
  Combine combine_;
  VecVariable block_;
  std::optional<VecVariable> earlierBlocks_;
};

/// One row, or a few neighbouring columns. What is computed for a row is the same in every lane.
class Line {
 public:
  Line(Function& f, const LinesSpec& spec, Int row) : f_(f), spec_(spec), row_(row) {}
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

  Total StartTotal(float identity, Combine combine) const {
    const int rowWidth =
        spec_.columns == kArgument ? kChunkWidth : std::clamp((spec_.columns + kLanes - 1) / kLanes, 1, kChunkWidth);
    return {f_, spec_, columns_ ? columns_->width : rowWidth, identity, combine};
  }

  /// Combines `term` of each piece of the input.
  Vec Fold(float identity, Combine combine, Callback<Vec(const Piece&)> term) const {
    const Total total = StartTotal(identity, combine);
    Walk(Function::AddressOfArgument(&Arguments::input), [&](const Piece& piece) { total.Add(piece, term(piece)); });
    return total.Finish();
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
  const auto powerOf = [&](const Piece& piece) -> Vec { return f.Let(ExpOfBounded(f, scaled(piece) - largest)); };
  if (function == LineFunction::LogSoftmax) {
    // The largest element's 1 is summed apart, since it would round a small rest away.
    const Total ones = line.StartTotal(0, Plus);
    const Vec rest = line.Fold(0, Plus, [&](const Piece& piece) {
      const Vec power = powerOf(piece);
      const Vec one = f.Let(power & IsEqual(power, f.Constant(1)));
      ones.Add(piece, one);
      return power - one;
    });
    const Vec logSum = f.Let(LogOnePlus(f, rest + (ones.Finish() - f.Constant(1))));
    return Map(f, line, Function::AddressOfArgument(&Arguments::input), epilogue,
               [&](const Piece& piece) { return scaled(piece) - largest - logSum; });
  }
  const Vec sum = line.Fold(0, Plus, [&](const Piece& piece) {
    Vec power = powerOf(piece);
    plainStore.Finish({power}, piece.row, piece.chunk.column, piece.chunk.lanes);
    return power;
  });
  if (function == LineFunction::UnscaledSoftmax) {
    const VecVariable divisor = f.Let(sum | IsLess(Factor(), Abs(largest)));
    f.If(sink, [&] { divisor.Set(divisor + ExpOfBounded(f, LoadSplat(sink) - largest)); });
    return f.Store(Function::Argument(&Arguments::reciprocals) + (line.Row() * kFloatBytes), f.Constant(1) / divisor,
                   1);
  }
  const Vec reciprocal = f.Let(f.Constant(1) / sum);
  Map(f, line, destination, epilogue, [&](const Piece& piece) { return piece.x * reciprocal; });
}

struct Moments {
  Vec mean;
  Vec variance;
};

// Two passes, since the mean of squares less the square of the mean cancels badly in floats. The second also finds by
// how much rounding put the first one off, so that the mean of equal values is that very value.
Moments FindMoments(Function& f, const Line& line) {
  const Vec guess = f.Let(line.Fold(0, Plus, [](const Piece& piece) { return piece.x; }) / Count());
  const Total deviations = line.StartTotal(0, Plus);
  const Vec squares = line.Fold(0, Plus, [&](const Piece& piece) {
    const Vec deviation = f.Let(piece.x - guess);
    deviations.Add(piece, deviation);
    return deviation * deviation;
  });
  const Vec error = f.Let(deviations.Finish() / Count());
  const Vec excess = AtMost(error * error, f.Constant(std::numeric_limits<float>::max()));
  return {f.Let(guess + error), AtLeast((squares / Count()) - excess, Zero())};
}

void Normalize(Function& f, const Line& line, bool subtractsMean, const Epilogue& epilogue) {
  const auto square = [](const Piece& piece) { return piece.x * piece.x; };
  const Moments moments = subtractsMean ? FindMoments(f, line) : Moments{{}, line.Fold(0, Plus, square) / Count()};
  const Vec deviation = f.Let(Sqrt(moments.variance + LoadSplat(Function::AddressOfArgument(&Arguments::epsilon))));
  Map(f, line, Function::AddressOfArgument(&Arguments::input), epilogue,
      [&](const Piece& piece) { return (subtractsMean ? piece.x - moments.mean : piece.x) / deviation; });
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
    const Vec total = line.Fold(identity, combine, [](const Piece& piece) { return piece.x; });
    line.Finish(epilogue, function == LineFunction::Mean ? total / Count() : total);
  };
  switch (function) {
    case LineFunction::Sum:
    case LineFunction::Mean:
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
