#include "codegen/wasm/kernels/narrow_weights.h"

#include <cstddef>

#include "codegen/wasm/conversions.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {

WeightGroup::WeightGroup(Function& f, const WeightFormat& format, const Int& steps, const Int& parameters,
                         const Int& levels, int firstColumn)
    : f_(&f), format_(&format), steps_(steps), parameters_(parameters), levels_(levels), firstColumn_(firstColumn) {}

Vec WeightGroup::Scales() const { return Load(parameters_ + (firstColumn_ * kFloatBytes), Width()); }

Int WeightGroup::ZeroPointAddress() const {
  return parameters_ + (kPanelStepBytes + (firstColumn_ * format_->zeroPointBytes));
}

Vec WeightGroup::WholeZeroPoints() const { return LoadExtended(SimdOp::Load16x4Signed, ZeroPointAddress(), Width()); }

void WeightGroup::ForEachStep(Callback<void(const Vec&, int)> use) const {
  Function& f = *f_;
  const Vec flip = format_->isSigned != 0 ? f.Bits(0x80808080) : Vec();
  const auto load = [&](int offset) {
    const Vec words = Load(steps_ + offset, Width());
    return f.Let(format_->isSigned != 0 ? Apply(SimdOp::Xor, {&words, &flip}) : words);
  };
  const int stepsAtOnce = format_->isUnpacked != 0 ? kLanes : 1;
  for (int step = 0; step < format_->GroupSteps(); step += stepsAtOnce) {
    f.Scope([&] {
      if (format_->isUnpacked == 0) return use(load(step * kPanelStepBytes), step);
      std::vector<Vec> columns;
      for (int column = firstColumn_; column < firstColumn_ + kLanes; ++column)
        columns.push_back(load((column * format_->ColumnBytes()) + (step * kFloatBytes)));
      int next = step;
      for (const Vec& words : Transposed(f, columns, kLanes)) use(f.Let(words), next++);
    });
  }
}

void WeightGroup::ForEachRow(bool areHalvesScaled, Callback<void(const Vec&, int)> use) const {
  Function& f = *f_;
  const WeightFormat& format = *format_;
  if (format.bits == 32) return ForEachStep(use);
  if (format.bits == 16) {
    const HalfSpreader spreader(f);
    const Vec factor = areHalvesScaled ? Vec() : f.Constant(kSpreadHalfFactor);
    return ForEachStep([&](const Vec& words, int step) {
      for (const int half : {0, 1}) {
        const Vec spread = spreader.Spread(words, half);
        use(areHalvesScaled ? spread : spread * factor, (2 * step) + half);
      }
    });
  }
  const Vec mask = f.Bits((1U << format.bits) - 1);
  const Vec scales = f.Let(Scales());
  const DataType zeroType = format.zeroPointBytes == kFloatBytes ? DataType::Float32 : DataType::Int16;
  // The usual zero point is a power of two, so its product with a scale is exact.
  const Vec shift = f.Let(format.zeroPointBytes == 0 ? scales * f.Constant(static_cast<float>(-format.UsualZeroPoint()))
                                                     : LoadAs(f, ZeroPointAddress(), Width(), zeroType));
  const auto valueOf = [&](const Vec& integers) {
    if (format.hasLevels != 0) return LoadEach(levels_, f.Let(ShiftLeft(integers, 2))) * scales;
    if (format.zeroPointBytes == 0) return f.MulAdd(ToFloats(integers), scales, shift);
    return (ToFloats(integers) - shift) * scales;
  };
  ForEachStep([&](const Vec& words, int step) {
    for (int i = 0; i < format.PerStep(); ++i)
      use(valueOf((i == 0 ? words : ShiftRight(words, i * format.bits)) & mask), (step * format.PerStep()) + i);
  });
}

void ForEachWeightGroup(Function& f, const WeightFormat& format, const Int& addresses, const Int& panel, int streams,
                        const Int& spacing, Callback<void(const std::vector<WeightGroup>&)> body) {
  const int panelBytes = format.ColumnBytes() * kPanelColumns;
  const int parameterBytes = format.ParameterBytes() * format.blocks;
  const Int levels = LoadInt(addresses + offsetof(WeightAddresses, levels));
  std::vector<IntVariable> steps;
  std::vector<IntVariable> parameters;
  std::vector<WeightGroup> groups;
  for (int stream = 0; stream < streams; ++stream) {
    const Int own = panel + (spacing * stream);
    steps.push_back(f.Let(LoadInt(addresses) + (own * panelBytes)));
    parameters.push_back(f.Let(LoadInt(addresses + offsetof(WeightAddresses, parameters)) + (own * parameterBytes)));
    for (int column = 0; column < kPanelColumns; column += groups.back().Width() * kLanes)
      groups.emplace_back(f, format, steps.back(), parameters.back(), levels, column);
  }
  const int groupBytes = format.GroupSteps() * kPanelStepBytes;
  // The processor fetches ahead only along one long run of reads, which a panel's eight short columns aren't. So the
  // next panel is touched from its first byte to its last, while this one is used.
  const IntVariable ahead = f.Let(steps.front() + panelBytes);
  f.Repeat(format.blocks, [&] {
    f.Repeat(format.blockSize / format.GroupSize(), [&] {
      constexpr int kLineBytes = 64;
      for (int stream = 0; format.isUnpacked != 0 && stream < streams; ++stream) {
        for (int line = 0; line < groupBytes; line += kLineBytes)
          f.Let(LoadInt(ahead + (spacing * (stream * panelBytes)) + line));
      }
      ahead.Advance(format.isUnpacked * groupBytes);
      body(groups);
      for (const IntVariable& each : steps)
        each.Advance(format.isUnpacked != 0 ? groupBytes / kPanelColumns : groupBytes);
    });
    for (const IntVariable& each : parameters) each.Advance(format.ParameterBytes());
  });
}

}  // namespace weft::codegen
