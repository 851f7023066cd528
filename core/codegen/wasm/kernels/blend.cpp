#include "codegen/wasm/kernels/blend.h"

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/doubles.h"
#include "codegen/wasm/epilogue.h"
#include "layers/resize.h"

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

Doubles ToDoubles(const Int& value) {
  const Vec integers = Splat(value);
  return {Apply(SimdOp::IntegerToDouble, {&integers})};
}

/// The two inputs around a row's place.
std::vector<Source> FindTaps(Function& f, const Int& row, const Int& rowBytes) {
  using Slope = ResizeSlope<double>;
  const auto term = [](int32_t offset) {
    return Doubles{LoadSplat(Function::Argument(&Arguments::table) + offset, sizeof(double))};
  };
  const Doubles shifted = ToDoubles(Function::Argument(&Arguments::firstRow) + row) + term(offsetof(Slope, shift));
  const Doubles place =
      Let(f, (shifted * term(offsetof(Slope, rise)) / term(offsetof(Slope, run))) + term(offsetof(Slope, offset)));
  const Doubles below = Let(f, Floor(place));
  const Int first = f.Let(LaneOf(Apply(SimdOp::DoubleToInteger, {&below.bits}), 0));
  const Doubles fraction = Let(f, place - below);
  const auto source = [&](const Int& index, const Doubles& weight) {
    const Int inside = Min(Max(index, 0), Function::Argument(&Arguments::lastInput));
    const Vec narrow = f.Let(NarrowLow(weight));
    return Source{f.Let(Function::Argument(&Arguments::input) + (inside * rowBytes)),
                  f.Let(Shuffle(narrow, narrow, {0, 0, 0, 0}))};
  };
  // A tap without weight repeats the other, or an infinity beside it would spread.
  return {source(first, ToDoubles(1) - fraction), source(f.Let(first + AnyOf(fraction.bits)), fraction)};
}

/// A weighted sum of rows, in one chunk of columns.
class Mixture {
 public:
  Mixture(Function& f, const BlendSpec& spec, const Chunk& chunk, const Source& first)
      : f_(f), chunk_(chunk), first_(Read(first)), sum_(f.Let(first_ * first.weight)) {
    if (spec.keepsFlat != 0) isFlat_ = f.Let(IsLess(Zero(), Abs(first.weight)), chunk.width);
  }

  void Add(const Source& source) const {
    const Vec x = Read(source);
    sum_.Set(f_.MulAdd(x, source.weight, sum_));
    if (isFlat_) isFlat_->Set(*isFlat_ & IsEqual(x - first_, Zero()));
  }

  Vec Result() const { return isFlat_ ? f_.Let(f_.Select(*isFlat_, first_, sum_)) : sum_; }

 private:
  Vec Read(const Source& source) const { return f_.Let(Load(source.row + chunk_.ByteOffset(), chunk_.width)); }

  Function& f_;
  const Chunk& chunk_;
  Vec first_;
  VecVariable sum_;
  std::optional<VecVariable> isFlat_;
};

Vec SumHeldTaps(Function& f, const BlendSpec& spec, const std::vector<Source>& sources, const Chunk& chunk) {
  if (sources.size() == 1) return f.Let(Load(sources[0].row + chunk.ByteOffset(), chunk.width));
  const Mixture mixture(f, spec, chunk, sources[0]);
  for (size_t i = 1; i < sources.size(); ++i) mixture.Add(sources[i]);
  return mixture.Result();
}

Vec SumListedTaps(Function& f, const BlendSpec& spec, const Int& firstTap, const Chunk& chunk) {
  const IntVariable tap = f.Let(firstTap);
  const Mixture mixture(f, spec, chunk, ReadTap(f, tap));
  f.Repeat(Function::Argument(&Arguments::taps) - 1, [&] {
    tap.Advance(kTapBytes);
    mixture.Add(ReadTap(f, tap));
  });
  return mixture.Result();
}

}  // namespace

void Emit(Function& f, const BlendSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  const IntVariable taps = f.Let(Function::Argument(&Arguments::table));
  const IntVariable row = f.Let(0);
  const Int columns = Function::FixedOr(spec.columns, &Arguments::columns);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    std::vector<Source> sources;
    if (spec.findsTaps != 0) sources = FindTaps(f, row, columns * kFloatBytes);
    for (auto i = static_cast<int>(sources.size()); i < spec.taps; ++i)
      sources.push_back(ReadTap(f, taps + (i * kTapBytes)));
    ForEachChunk(f, columns, 4, [&](const Chunk& chunk) {
      const Vec sum =
          spec.taps != kArgument ? SumHeldTaps(f, spec, sources, chunk) : SumListedTaps(f, spec, taps, chunk);
      epilogue.Finish({sum}, row, chunk.column, chunk.lanes);
    });
    taps.Advance(Function::FixedOr(spec.taps, &Arguments::taps) * kTapBytes);
    row.Advance(1);
  });
}

}  // namespace weft::codegen
