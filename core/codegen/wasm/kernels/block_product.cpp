#include "codegen/wasm/kernels/block_product.h"

#include <cstddef>

#include "codegen/wasm/conversions.h"
#include "codegen/wasm/epilogue.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = BlockProductArguments;

/// The rows take turns among the sums, so that no addition waits for the one before.
void AddFloats(Function& f, const WeightGroup& group, const Int& input, const std::vector<VecVariable>& sums) {
  group.ForEachRow(/*areHalvesScaled=*/true, [&](const Vec& weights, int row) {
    const VecVariable& sum = sums[static_cast<size_t>(row) % sums.size()];
    f.Scope([&] { sum.Set(f.MulAdd(f.Let(LoadSplat(input + (row * kFloatBytes))), weights, sum)); });
  });
}

/// The relaxed dot product is exact on every host if its second operand has under 8 bits.
Vec AddDots(Function& f, const DigitsSpec& spec, const Vec& digits, const Vec& weights, const Vec& sum) {
  if (spec.digitBits == 16) return AddIntegers(sum, DotOfPairs(digits, weights));
  if (f.GetTarget().hasRelaxedSimd) return Apply(SimdOp::RelaxedDotOfBytes, {&digits, &weights, &sum});
  return f.AddDotsOfBytes(digits, weights, DataType::Uint8, sum);
}

/// The integer sums are exact, and start from what the zero points take away.
void AddDigits(Function& f, const BlockProductSpec& spec, const WeightGroup& group, const Int& input,
               const VecVariable& sum) {
  const DigitsSpec& digits = spec.digits;
  std::vector<VecVariable> places;
  for (int place = 0; place < digits.count; ++place) {
    const Vec start = f.Let(LoadSplat(input + (place * kFloatBytes)));
    places.push_back(f.Let(spec.weights.zeroPointBytes == 0 ? start : MultiplyIntegers(start, group.WholeZeroPoints()),
                           group.Width()));
  }
  const Vec mask = f.Bits(((1U << digits.weightBits) - 1) * (digits.digitBits == 8 ? 0x01010101 : 0x00010001));
  group.ForEachStep([&](const Vec& words, int step) {
    for (int plane = 0; plane < digits.Planes(); ++plane) {
      f.Scope([&] {
        const Vec shifted = plane == 0 ? words : ShiftRight(words, plane * digits.weightBits);
        const Vec weights = digits.Planes() == 1 ? words : f.Let(shifted & mask);
        Int word = input + offsetof(DigitGroup, digits) + (((step * digits.Planes()) + plane) * kFloatBytes);
        for (const VecVariable& place : places) {
          place.Set(AddDots(f, digits, f.Let(LoadSplat(word)), weights, place));
          word = word + digits.BytesPerDigit();
        }
      });
    }
  });
  // Products of 8-bit weights would overflow if their places were joined as integers.
  const bool joinsFloats = digits.weightBits == 8;
  const Vec base = joinsFloats ? f.Constant(static_cast<float>(1 << digits.digitBits)) : Vec();
  Vec total = joinsFloats ? ToFloats(places.back()) : places.back();
  for (size_t place = places.size() - 1; place-- > 0;) {
    total = joinsFloats ? f.MulAdd(total, base, ToFloats(places[place]))
                        : AddIntegers(ShiftLeft(total, digits.digitBits), places[place]);
  }
  if (!joinsFloats) total = ToFloats(total);
  sum.Set(f.MulAdd(total * f.Let(LoadSplat(input + offsetof(DigitGroup, unit))), group.Scales(), sum));
}

/// One row of the input.
struct Row {
  Int floats;
  Int prepared;
};

/// The sums of all the streams' panels, with a column in each lane all along.
VecVariable SumAcrossColumns(Function& f, const BlockProductSpec& spec, const Row& row, const Int& panel) {
  const WeightFormat& format = spec.weights;
  const bool hasDigits = spec.digits.count > 0;
  const IntVariable input = f.Let(format.bits == 16 ? row.prepared + ScalingSpec::kFloatsOffset : row.floats);
  const IntVariable digits = f.Let(row.prepared);
  std::vector<VecVariable> sums = {f.Let(Zero(), 2 * spec.streams)};
  if (!hasDigits && spec.streams <= 2) sums.push_back(f.Let(Zero(), 2 * spec.streams));

  const auto addGroups = [&](const std::vector<WeightGroup>& groups, bool asFloats) {
    int first = 0;
    for (const WeightGroup& group : groups) {
      std::vector<VecVariable> own;
      for (const VecVariable& sum : sums) own.push_back(sum.Slice(first, group.Width()));
      first += group.Width();
      f.Scope([&] {
        if (!asFloats) return AddDigits(f, spec, group, digits, own.front());
        if (hasDigits) own.push_back(f.Let(Zero(), group.Width()));
        AddFloats(f, group, input, own);
        if (hasDigits) own.front().Set(own.front() + own.back());
      });
    }
  };
  const auto addAndAdvance = [&](const std::vector<WeightGroup>& groups) {
    f.IfElse(
        hasDigits ? LoadInt(digits + offsetof(DigitGroup, isUneven)) : 1, [&] { addGroups(groups, /*asFloats=*/true); },
        [&] { addGroups(groups, /*asFloats=*/false); });
    input.Advance(format.GroupSize() * kFloatBytes);
    digits.Advance(hasDigits ? sizeof(DigitGroup) : 0);
  };
  ForEachWeightGroup(f, format, Function::AddressOfArgument(&Arguments::weights), panel, spec.streams,
                     Function::Argument(&Arguments::panels), addAndAdvance);
  if (sums.size() > 1) sums.front().Set(sums.front() + sums.back());
  return sums.front();
}

/// The same for floats that are not packed. Each stream is read from its first byte to its last, a column at a time.
VecVariable SumAlongColumns(Function& f, const BlockProductSpec& spec, const Row& row, const Int& panel) {
  const WeightFormat& format = spec.weights;
  const int panelBytes = format.ColumnBytes() * kPanelColumns;
  const int perStep = format.PerStep();
  const HalfSpreader spreader(f);
  std::vector<IntVariable> streams;
  for (int stream = 0; stream < spec.streams; ++stream) {
    streams.push_back(f.Let(LoadInt(Function::AddressOfArgument(&Arguments::weights)) +
                            ((panel + (Function::Argument(&Arguments::panels) * stream)) * panelBytes)));
  }
  const VecVariable results = f.Let(Zero(), 2 * spec.streams);
  f.Repeat(kPanelColumns, [&] {
    const VecVariable sums = f.Let(Zero(), 2 * spec.streams);
    const IntVariable input =
        f.Let(perStep == 2 ? row.prepared + ScalingSpec{format.Depth()}.PartedOffset() : row.floats);
    const int vectors = std::gcd(format.ColumnBytes() / kVectorBytes, f.GetTarget().hoistsLoads ? 1 : 4);
    f.Repeat(format.ColumnBytes() / kVectorBytes / vectors, [&] {
      for (int vector = 0; vector < vectors; ++vector) {
        const VecVariable x = f.Let(Load(input + (vector * perStep * kVectorBytes), perStep));
        for (int stream = 0; stream < spec.streams; ++stream) {
          const Vec words = f.Let(Load(streams[static_cast<size_t>(stream)] + (vector * kVectorBytes)));
          for (int half = 0; half < perStep; ++half) {
            const VecVariable sum = sums.Slice((2 * stream) + ((vector + half) % 2));
            sum.Set(f.MulAdd(x.Slice(half), perStep == 2 ? spreader.Spread(words, half) : words, sum));
          }
        }
      }
      input.Advance(vectors * perStep * kVectorBytes);
      for (const IntVariable& stream : streams) stream.Advance(vectors * kVectorBytes);
    });
    // The column's sum moves in from the last lane.
    for (int first = 0; first < results.Width(); first += 2) {
      const Vec total = JoinLanes(f, sums.Slice(first, 2), SimdOp::Add);
      results.Slice(first).Set(Shuffle(results.Slice(first), results.Slice(first + 1), {1, 2, 3, 4}));
      results.Slice(first + 1).Set(Shuffle(results.Slice(first + 1), total, {1, 2, 3, 4}));
    }
  });
  return results;
}

/// One row times one panel of each stream.
void MultiplyRow(Function& f, const BlockProductSpec& spec, const Epilogue& epilogue, const Int& index,
                 const Int& panel) {
  const WeightFormat& format = spec.weights;
  const Row row{Function::Argument(&Arguments::input) + (index * (format.Depth() * kFloatBytes)),
                Function::Argument(&Arguments::prepared) + (index * spec.PreparedRowBytes())};
  const VecVariable sums =
      (format.IsFloat() && format.isUnpacked != 0 ? SumAlongColumns : SumAcrossColumns)(f, spec, row, panel);
  if (format.bits == 16) sums.Set(sums * f.Let(Load(row.prepared)));
  const int width = spec.columns > kLanes ? 2 : 1;
  for (int stream = 0; stream < spec.streams; ++stream) {
    const Int column = f.Let((panel + (Function::Argument(&Arguments::panels) * stream)) * kPanelColumns);
    const VecVariable sum = sums.Slice(2 * stream, width);
    if (spec.hasBias != 0) sum.Set(sum + Load(Function::Argument(&Arguments::bias) + (column * kFloatBytes), width));
    epilogue.Finish({sum}, index, column, spec.columns);
  }
}

/// Counts from 0 up to a count that is at least 1.
void CountUp(Function& f, const Int& count, Callback<void(const Int&)> body) {
  const IntVariable index = f.Let(0);
  f.DoWhile(
      [&] {
        body(index);
        index.Advance(1);
      },
      index < count);
}

}  // namespace

int32_t BlockProductSpec::PreparedRowBytes() const {
  if (weights.bits == 16) return ScalingSpec{weights.Depth()}.RowBytes();
  return digits.count > 0 ? weights.Depth() / digits.groupSize * static_cast<int32_t>(sizeof(DigitGroup)) : 0;
}

void Emit(Function& f, const BlockProductSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument);
  CountUp(f, Function::Argument(&Arguments::panels), [&](const Int& panel) {
    CountUp(f, Function::Argument(&Arguments::rows),
            [&](const Int& row) { MultiplyRow(f, spec, epilogue, row, panel); });
  });
}

void Emit(Function& f, const WideningSpec& spec, const Program& /*program*/) {
  const Int spacing = Function::Argument(&WideningArguments::panels);
  const IntVariable floats = f.Let(Function::Argument(&WideningArguments::floats));
  const Int streamBytes = f.Let(spacing * (spec.weights.Depth() * kPanelStepBytes));
  const auto widen = [&](const std::vector<WeightGroup>& groups) {
    int column = 0;
    for (const WeightGroup& group : groups) {
      const Int first =
          f.Let(floats + (streamBytes * (column / kPanelColumns))) + (column % kPanelColumns * kFloatBytes);
      group.ForEachRow(/*areHalvesScaled=*/false,
                       [&](const Vec& weights, int row) { f.Store(first + (row * kPanelStepBytes), weights); });
      column += group.Width() * kLanes;
    }
    floats.Advance(spec.weights.GroupSize() * kPanelStepBytes);
  };
  CountUp(f, spacing, [&](const Int& panel) {
    ForEachWeightGroup(f, spec.weights, Function::AddressOfArgument(&WideningArguments::weights), panel, spec.streams,
                       spacing, widen);
  });
}

}  // namespace weft::codegen
