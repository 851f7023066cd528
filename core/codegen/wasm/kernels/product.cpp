#include "codegen/wasm/kernels/product.h"

#include <algorithm>
#include <utility>

#include "codegen/wasm/epilogue.h"

namespace weft::codegen {
namespace {

using Arguments = ProductArguments;

/// V8 keeps the sums in registers only through short stretches of code: nine steps in a row ran a third slower than a
/// loop of two. Long runs repay a loop of four.
constexpr int kLeastLongRun = 16;

/// The sums of one tile's pixels over a few panels.
class Block {
 public:
  /// Its panels are `spacing` panels apart.
  Block(Function& f, const ProductSpec& spec, const Tile& tile, int panels, Int spacing, int columns)
      : f_(f), spec_(spec), tile_(tile), panels_(panels), spacing_(spacing), columns_(columns) {}

  void TouchAhead(const IntVariable& ahead) { ahead_ = &ahead; }

  /// What the weights' offset adds to each of a pixel's sums.
  std::vector<VecVariable> SumOffsets(const Int& input) {
    panelStarts_ = {0};
    for (int pixel = 0; pixel < tile_.pixels; ++pixel) sums_.push_back(f_.Let(Zero()));
    AddTapRows(input, Function::Argument(&Arguments::offsets));
    return sums_;
  }

  void Emit(const Epilogue& epilogue, const Int& input, const Int& weights, const Int& column,
            const std::vector<VecVariable>& offsetSums) {
    for (int panel = 0; panel < panels_; ++panel) {
      const Int place = (column + (spacing_ * (panel * kPanelColumns))) * kFloatBytes;
      panelStarts_.push_back(
          f_.Hold(Function::FixedOr(spec_.panelStride, &Arguments::panelStride) * (spacing_ * panel)));
      const Vec start =
          f_.Let(spec_.hasBias != 0 ? Load(Function::Argument(&Arguments::bias) + place, Width()) : Zero());
      const auto startWith = [&](const Vec& offsetSum) {
        if (spec_.hasColumnOffsets == 0) return AddIntegers(start, offsetSum);
        return AddIntegers(
            start, MultiplyIntegers(offsetSum, Load(Function::Argument(&Arguments::columnOffsets) + place, Width())));
      };
      for (size_t pixel = 0; std::cmp_less(pixel, tile_.pixels); ++pixel)
        sums_.push_back(f_.Let(offsetSums.empty() ? start : startWith(offsetSums[pixel]), Width()));
    }
    AddTapRows(input, weights);
    for (int panel = 0; panel < panels_; ++panel) {
      const auto first = sums_.begin() + (static_cast<ptrdiff_t>(panel) * tile_.pixels);
      epilogue.Finish({first, first + tile_.pixels}, tile_.firstOutput, column + (spacing_ * (panel * kPanelColumns)),
                      columns_);
    }
  }

 private:
  /// For each pixel, how far from the input pointer it reads, or nothing if it doesn't.
  using Reads = std::vector<std::optional<Int>>;

  DataType InputType() const { return static_cast<DataType>(spec_.inputType); }
  int Width() const { return columns_ > kLanes ? 2 : 1; }
  Int Depth() const { return Function::FixedOr(spec_.depth, &Arguments::depth); }
  const VecVariable& Sum(int panel, size_t pixel) const {
    return sums_[static_cast<size_t>(panel * tile_.pixels) + pixel];
  }

  void AddTapRows(const Int& firstInput, const Int& firstWeights) {
    const Int tapBytes = Depth() * spec_.stepBytes;
    const TapRows rows{.arguments = Function::AddressOfArgument(&Arguments::tapRows),
                       .rows = spec_.tapRows,
                       .planes = spec_.tapPlanes,
                       .input = firstInput,
                       .weights = firstWeights,
                       .weightBytes = tapBytes * spec_.row.kernel};
    ForEachTapRow(f_, rows, [&](const Int& input, const Int& weights) {
      for (int tap = 0, count = 0; tap < spec_.row.kernel; tap += count) {
        for (count = 1; tap + count < spec_.row.kernel && AreReadAlike(tap, tap + count);) ++count;
        AddTaps(input, weights + (tapBytes * tap), tap, count);
      }
    });
  }

  bool AreReadAlike(int tap, int other) const {
    for (int pixel = 0; pixel < tile_.pixels; ++pixel) {
      if (tile_.InputOffset(pixel, tap).has_value() != tile_.InputOffset(pixel, other).has_value()) return false;
    }
    return true;
  }

  void AddTaps(const Int& firstInput, const Int& firstWeights, int tap, int count) {
    const Int pixelStride = f_.Hold(Function::FixedOr(spec_.pixelStride, &Arguments::pixelStride));
    Reads reads(static_cast<size_t>(tile_.pixels));
    for (int pixel = 0; pixel < tile_.pixels; ++pixel) {
      if (const auto offset = tile_.InputOffset(pixel, tap))
        reads[static_cast<size_t>(pixel)] = f_.Hold(pixelStride * *offset);
    }
    if (std::ranges::none_of(reads, [](const auto& read) { return read.has_value(); })) return;

    // In a channels-last row, neighbouring taps are one run of floats.
    const bool isOneRun = count == 1 || (spec_.row.dilation == 1 && spec_.pixelStride == spec_.depth * kFloatBytes);
    if (isOneRun) return AddRun(firstInput, firstWeights, reads, Depth() * count);
    const IntVariable input = f_.Let(firstInput);
    const IntVariable weights = f_.Let(firstWeights);
    f_.Repeat(count, [&] {
      AddRun(input, weights, reads, Depth());
      input.Advance(pixelStride * spec_.row.dilation);
      weights.Advance(Depth() * spec_.stepBytes);
    });
  }

  void AddRun(const Int& firstInput, const Int& firstWeights, const Reads& reads, const Int& steps) {
    const std::optional<int32_t> known = steps.AsConstant();
    const int unrolled = known && *known < kLeastLongRun && InputType() == DataType::Float32 ? 2 : kStepsPerTurn;
    const int perTurn = f_.GetTarget().hoistsLoads ? 1 : unrolled;
    if (known && *known <= perTurn) return AddSteps(firstInput, firstWeights, reads, *known);
    const IntVariable input = f_.Let(firstInput);
    const IntVariable weights = f_.Let(firstWeights);
    const auto turn = [&](int count) {
      AddSteps(input, weights, reads, count);
      input.Advance(count * kFloatBytes);
      weights.Advance(count * spec_.stepBytes);
      if (ahead_ == nullptr) return;
      const Int spacing = f_.Let(Function::Argument(&Arguments::aheadStreamBytes));
      for (int stream = 0; stream < kAheadStreams; ++stream) f_.Let(LoadInt(*ahead_ + (spacing * stream)));
      ahead_->Advance(Function::Argument(&Arguments::aheadBytesPerTurn));
    };
    const Int rest = steps & (perTurn - 1);
    const Int end = f_.Let(input + ((steps - rest) * kFloatBytes));
    f_.If(steps >= perTurn, [&] { f_.DoWhile([&] { turn(perTurn); }, Differs(input, end)); });
    if (known) return AddSteps(input, weights, reads, *known % perTurn);
    f_.Repeat(rest, [&] { turn(1); });
  }

  Vec LoadStep(const Int& weights) const {
    if (spec_.stepBytes == kPanelStepBytes) return Load(weights, Width());
    return LoadExtended(SimdOp::Load8x8Signed, weights, Width());
  }

  Vec AddProducts(const Vec& pixel, const Vec& factors, const Vec& sum) const {
    if (InputType() == DataType::Float32) return f_.MulAdd(pixel, factors, sum);
    if (InputType() == DataType::Int16) return AddIntegers(sum, DotOfPairs(pixel, factors));
    if (spec_.hasLeastPairs != 0) return Function::AddPlainDotsOfBytes(factors, pixel, InputType(), sum);
    return f_.AddDotsOfBytes(factors, pixel, InputType(), sum);
  }

  // Whichever of the pixels and the weights there are fewer of stay in registers, while the others pass through.
  void AddSteps(const Int& input, const Int& weights, const Reads& reads, int count) {
    std::vector<Int> panelWeights;
    for (const Int& offset : panelStarts_) panelWeights.push_back(f_.Hold(weights + offset));
    for (int step = 0; step < count; ++step) {
      f_.Scope([&] {
        std::vector<Vec> pixels(reads.size());
        for (int panel = 0; panel < panels_; ++panel) {
          const Vec factors = f_.Let(LoadStep(panelWeights[static_cast<size_t>(panel)] + (step * spec_.stepBytes)));
          for (size_t pixel = 0; pixel < reads.size(); ++pixel) {
            const std::optional<Int>& read = reads[pixel];
            if (!read) continue;
            if (panel == 0) pixels[pixel] = f_.Let(LoadSplat(input + *read + (step * kFloatBytes)));
            const VecVariable& sum = Sum(panel, pixel);
            sum.Set(AddProducts(pixels[pixel], factors, sum));
          }
        }
      });
    }
  }

  Function& f_;
  const ProductSpec& spec_;
  const Tile& tile_;
  int panels_;
  Int spacing_;
  int columns_;
  const IntVariable* ahead_ = nullptr;
  std::vector<Int> panelStarts_;
  std::vector<VecVariable> sums_;
};

/// It takes eight independent sums to keep the multiply-add units busy.
int PanelsPerTile(int pixels) {
  if (pixels == 1) return kMostPanelsPerTile;
  return pixels == 2 ? 2 : 1;
}

}  // namespace

int ProductTilePixels(const Target& target, int64_t columns, DataType input) {
  // A product of int16 needs a register for each dot on its way to the sum.
  const int sums = input == DataType::Int16 && target.accumulators == 12 ? 10 : target.accumulators;
  return std::min(columns <= kLanes ? sums : sums / 2, 10);
}

void Emit(Function& f, const ProductSpec& spec, const Program& program) {
  const Epilogue epilogue(f, program, Function::AddressOfArgument(&Arguments::destination), spec.outputStride);
  const IntVariable ahead = f.Let(spec.touchesAhead != 0 ? Function::Argument(&Arguments::ahead) : 0);
  ForEachTile(f, spec.row, Function::Argument(&Arguments::middlePixels), [&](const Tile& tile) {
    const Int pixelStride = Function::FixedOr(spec.pixelStride, &Arguments::pixelStride);
    const Int input = f.Let(Function::Argument(&Arguments::input) + (tile.firstInput * pixelStride));
    const IntVariable weights = f.Let(Function::Argument(&Arguments::weights));
    const IntVariable column = f.Let(0);
    std::vector<VecVariable> offsetSums;
    if (spec.hasOffset != 0) offsetSums = Block(f, spec, tile, 1, 1, kLanes).SumOffsets(input);
    const auto emitBlock = [&](int panels, const Int& spacing, int columns) {
      Block block(f, spec, tile, panels, spacing, columns);
      if (spec.touchesAhead != 0 && tile.pixels == spec.row.tilePixels) block.TouchAhead(ahead);
      block.Emit(epilogue, input, weights, column, offsetSums);
    };
    const auto advance = [&](const Int& panels) {
      weights.Advance(Function::FixedOr(spec.panelStride, &Arguments::panelStride) * panels);
      column.Advance(panels * kPanelColumns);
    };
    const auto coverPanels = [&](int panels) {
      f.While(Function::Argument(&Arguments::wholeColumns) >= column + (panels * kPanelColumns), [&] {
        emitBlock(panels, 1, kPanelColumns);
        advance(panels);
      });
    };
    // One pixel waits for memory, which gives a sixth more to four long streams than to neighbouring panels.
    const auto coverStreams = [&] {
      const Int spacing = f.Let(Function::Argument(&Arguments::panelsPerStream));
      f.Repeat(spacing, [&] {
        emitBlock(kMostPanelsPerTile, spacing, kPanelColumns);
        advance(1);
      });
      advance(spacing * (kMostPanelsPerTile - 1));
    };
    const int panels = PanelsPerTile(tile.pixels);
    if (spec.panelMultiple > 0) panels == kMostPanelsPerTile ? coverStreams() : coverPanels(panels);
    if (spec.panelMultiple % panels != 0) coverPanels(1);
    f.If(spec.lastPanelColumns > 0 ? Function::Argument(&Arguments::hasLastPanel) : 0,
         [&] { emitBlock(1, 1, spec.lastPanelColumns); });
  });
}

}  // namespace weft::codegen
