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

/// A weighted sum, in one chunk of columns.
class Mixture {
 public:
  Mixture(Function& f, const BlendSpec& spec, const Vec& first, const Vec& weight)
      : f_(f), first_(f.Let(first)), sum_(f.Let(spec.taps == 1 ? first_ : first_ * weight)) {
    if (spec.keepsFlat != 0) isFlat_ = f.Let(IsLess(Zero(), Abs(weight)), first.Width());
  }

  void Add(const Vec& values, const Vec& weight) const {
    const Vec x = f_.Let(values);
    sum_.Set(f_.MulAdd(x, weight, sum_));
    if (isFlat_) isFlat_->Set(*isFlat_ & IsEqual(x - first_, Zero()));
  }

  Vec Result() const { return isFlat_ ? f_.Let(f_.Select(*isFlat_, first_, sum_)) : sum_; }

 private:
  Function& f_;
  Vec first_;
  VecVariable sum_;
  std::optional<VecVariable> isFlat_;
};

/// `read` gives the values of the source with that number.
Vec SumHeldTaps(Function& f, const BlendSpec& spec, const std::vector<Source>& sources, Callback<Vec(size_t)> read) {
  const Mixture mixture(f, spec, read(0), sources[0].weight);
  for (size_t i = 1; i < sources.size(); ++i) mixture.Add(read(i), sources[i].weight);
  return mixture.Result();
}

Vec Read(const Source& source, const Chunk& chunk) { return Load(source.row + chunk.ByteOffset(), chunk.width); }

Vec SumListedTaps(Function& f, const BlendSpec& spec, const Int& firstTap, const Chunk& chunk) {
  const IntVariable tap = f.Let(firstTap);
  const Source first = ReadTap(f, tap);
  const Mixture mixture(f, spec, Read(first, chunk), first.weight);
  f.Repeat(Function::Argument(&Arguments::taps) - 1, [&] {
    tap.Advance(kTapBytes);
    const Source next = ReadTap(f, tap);
    mixture.Add(Read(next, chunk), next.weight);
  });
  return mixture.Result();
}

/// Each lane is an output with taps of its own, which are read once for all the rows.
void BlendAlongRows(Function& f, const BlendSpec& spec, const Epilogue& epilogue, const Chunk& chunk) {
  const int outputBytes = spec.taps * kTapBytes;
  const Int table = f.Let(Function::Argument(&Arguments::table) + (chunk.column * outputBytes));
  std::vector<Source> sources;
  std::vector<Int> offsets;
  for (int tap = 0; tap < outputBytes; tap += kTapBytes) {
    std::vector<Int> entries;
    for (int lane = 0; lane < kLanes; ++lane) {
      entries.emplace_back((lane * outputBytes) + tap);
      offsets.push_back(f.Let(LoadInt(table + entries.back())));
    }
    sources.push_back({0, f.Let(LoadLanes(table + offsetof(BlendTap, weight), entries))});
  }
  const IntVariable input = f.Let(Function::Argument(&Arguments::input));
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    const Vec sum = SumHeldTaps(f, spec, sources,
                                [&](size_t tap) { return LoadLanes(input, std::span(offsets).subspan(tap * kLanes)); });
    epilogue.Finish({sum}, row, chunk.column, chunk.lanes);
    input.Advance((Function::Argument(&Arguments::lastInput) + 1) * kFloatBytes);
    row.Advance(1);
  });
}

}  // namespace

void Emit(Function& f, const BlendSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  const Int columns = Function::FixedOr(spec.columns, &Arguments::columns);
  if (spec.isAlongRows != 0)
    return ForEachChunk(f, columns, 1, [&](const Chunk& chunk) { BlendAlongRows(f, spec, epilogue, chunk); });
  const IntVariable taps = f.Let(Function::Argument(&Arguments::table));
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    std::vector<Source> sources;
    if (spec.findsTaps != 0) sources = FindTaps(f, row, columns * kFloatBytes);
    for (auto i = static_cast<int>(sources.size()); i < spec.taps; ++i)
      sources.push_back(ReadTap(f, taps + (i * kTapBytes)));
    ForEachChunk(f, columns, 4, [&](const Chunk& chunk) {
      const auto read = [&](size_t tap) { return Read(sources[tap], chunk); };
      const Vec sum =
          spec.taps != kArgument ? SumHeldTaps(f, spec, sources, read) : SumListedTaps(f, spec, taps, chunk);
      epilogue.Finish({sum}, row, chunk.column, chunk.lanes);
    });
    taps.Advance(Function::FixedOr(spec.taps, &Arguments::taps) * kTapBytes);
    row.Advance(1);
  });
}

}  // namespace weft::codegen
