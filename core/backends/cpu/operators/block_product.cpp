// Products of floats and constant weights that are not packed as floats: those of a BlockMatMul, float16 and 8-bit
// ones, and tables that are read where they lie.
#include "codegen/wasm/kernels/block_product.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/convolution.h"
#include "backends/cpu/operators/products.h"
#include "backends/cpu/weights/narrow_weights.h"

namespace weft::cpu {
namespace {

using codegen::DigitsSpec;
using codegen::kPanelColumns;

/// How to write the input as whole numbers, for integer products. The count of digits is 0 if floats must be used.
DigitsSpec ChooseDigits(const codegen::WeightFormat& format, bool roundsInput, int64_t rows,
                        const codegen::Target& target) {
  if (format.IsFloat() || format.hasLevels != 0 || format.zeroPointBytes == kFloatBytes || format.GroupSize() < 16)
    return {};
  // A dot product of bytes that is not exact for all of them takes three instructions.
  const bool hasBytes = format.bits == 8 ? target.dotBytes == DataType::Uint8
                                         : target.dotBytes.has_value() || (roundsInput && target.hasRelaxedSimd);
  // A second byte adds about a tenth to a decoder's step, and makes its rounding 256 times as fine.
  constexpr int64_t kFewRows = 4;
  const int32_t roundedCount = hasBytes && rows <= kFewRows ? 2 : 1;
  const int32_t fullCount = hasBytes ? 3 : 2;
  return {.groupSize = format.GroupSize(),
          .weightBits = format.bits,
          .digitBits = hasBytes ? 8 : 16,
          .count = roundsInput ? roundedCount : fullCount,
          .sumFactor = format.zeroPointBytes == 0 ? -format.UsualZeroPoint() : -1};
}

/// Up to this many rows are quicker if each widens the weights for itself.
int64_t MostDirectRows(const DigitsSpec& digits) {
  if (digits.count > 0 && digits.Rounds()) return INT32_MAX;
  return digits.digitBits == 8 ? 8 : 3;
}

class BlockProduct final : public Head {
 public:
  explicit BlockProduct(const Operation& operation) : operation_(&operation), weights_(operation, *this) {
    const auto* block = operation.descriptor.If<BlockMatMulDescriptor>();
    roundsInput_ = block != nullptr && block->roundsInput;
    hasBias_ = block == nullptr && HasColumnBias(operation);
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const WindowedImage image = InputImage(schedule);
    const Sink sink = outlet.Open(weights_.columns, /*areColumnsFixed=*/true);
    const DigitsSpec digits = ChooseDigits(weights_.format, roundsInput_, image.x.output, schedule.GetTarget());
    const bool isMatrix = operation_->descriptor.Type() != LayerType::Convolution || KeepsEveryPixel(*operation_);
    if (isMatrix && image.x.output <= MostDirectRows(digits) && image.channels == weights_.format.Depth() &&
        image.channels % codegen::kLanes == 0 && !HasNarrowOperand(sink)) {
      MultiplyDirectly(schedule, image.x.output, digits, sink);
    } else {
      MultiplyWidened(schedule, image, sink);
    }
  }

 private:
  WindowedImage InputImage(Schedule& schedule) const {
    if (operation_->descriptor.Type() == LayerType::Convolution) return ImageToConvolve(schedule, *operation_);
    const int64_t rows = Volume(operation_->OutputShape()) / weights_.columns;
    return {.address = AddressOf(operation_->Input()),
            .x = {.input = rows, .output = rows},
            .channels = Volume(operation_->InputShape()) / rows,
            .isWidthFixed = IsFixed(*operation_, 0)};
  }

  Address BiasAt(int64_t column) const { return hasBias_ ? BiasOf(*operation_, column) : Address::None; }

  /// Writes the rows as the kernel reads them, if that is not as they are.
  Address PrepareRows(Schedule& schedule, int64_t rows, const codegen::BlockProductSpec& spec) const {
    const int64_t rowBytes = spec.PreparedRowBytes();
    if (rowBytes == 0) return Address::None;
    const int32_t depth = spec.weights.Depth();
    const bool hasDigits = spec.digits.count > 0;
    const Address prepared = schedule.Scratch(rows * rowBytes / kFloatBytes);
    const Kernel* kernel =
        hasDigits ? schedule.KernelFor(spec.digits) : schedule.KernelFor(codegen::ScalingSpec{depth});
    for (int64_t row = 0; row < rows; row += RowsPerCall(depth)) {
      const int64_t count = std::min(rows - row, RowsPerCall(depth)) * (hasDigits ? depth / spec.digits.groupSize : 1);
      schedule.Call(kernel, codegen::PreparingArguments{Skip(AddressOf(operation_->Input()), row * depth),
                                                        Skip(prepared, row * rowBytes, 1), Narrow(count)});
    }
    schedule.Barrier(2 * rows * depth);
    return prepared;
  }

  void MultiplyDirectly(Schedule& schedule, int64_t rows, const DigitsSpec& digits, const Sink& sink) const {
    constexpr int64_t kRowsPerCall = 16;
    const codegen::WeightFormat& format = weights_.format;
    codegen::BlockProductSpec spec{.weights = format, .digits = digits, .hasBias = hasBias_ ? 1 : 0};
    const Address prepared = PrepareRows(schedule, rows, spec);
    if (schedule.IsMeasuring()) return;
    const int64_t panelsPerCall =
        ColumnsPerCall(weights_.columns, format.ColumnBytes(), rows, schedule.CountThreads()) / kPanelColumns;
    const int64_t wholePanels = weights_.columns / kPanelColumns;
    for (int64_t panel = 0; panel < weights_.CountPanels();) {
      const int64_t most =
          std::max<int64_t>(weights_.EndOfRun(panel, std::min(panel + panelsPerCall, wholePanels)) - panel, 1);
      const int streams = weights_.CountStreams(most);
      const int64_t column = panel * kPanelColumns;
      spec.weights = weights_.FormatAt(panel);
      spec.streams = streams;
      spec.columns = Narrow(std::min<int64_t>(weights_.columns - column, kPanelColumns));
      const Kernel* kernel = schedule.KernelFor(spec, sink.program);
      for (int64_t row = 0; row < rows; row += kRowsPerCall) {
        schedule.Call(
            kernel, codegen::BlockProductArguments{.weights = weights_.AddressesAt(panel),
                                                   .panels = Narrow(most / streams),
                                                   .input = Skip(AddressOf(operation_->Input()), row * format.Depth()),
                                                   .prepared = Skip(prepared, row * spec.PreparedRowBytes(), 1),
                                                   .rows = Narrow(std::min(rows - row, kRowsPerCall)),
                                                   .bias = BiasAt(column),
                                                   .destination = sink.At(row, column)});
      }
      panel += most - (most % streams);
    }
    schedule.Barrier(rows * format.Depth() * weights_.columns / 6);
  }

  void MultiplyWidened(Schedule& schedule, const WindowedImage& image, const Sink& sink) const {
    const int64_t depth = weights_.format.Depth();
    const int64_t threads = schedule.CountThreads();
    int64_t partColumns = std::min(ColumnsPerCall(weights_.columns, depth * kFloatBytes, /*pixels=*/2, threads),
                                   RoundUp(DivideRoundingUp(weights_.columns, threads), kPanelColumns));
    if (HasNarrowOperand(sink)) partColumns = RoundUp(weights_.columns, kPanelColumns);
    const Address scratch = schedule.Scratch(depth * partColumns * threads);
    if (schedule.IsMeasuring()) return;
    const auto multiplyPart = [&](int64_t column, Address floats) {
      const int64_t columns = std::min(weights_.columns - column, partColumns);
      weights_.ScheduleWidening(schedule, column, columns, floats);
      ScheduleConvolution(schedule, image, image.channels,
                          {.address = floats,
                           .columns = columns,
                           .depth = depth,
                           .bias = BiasAt(column),
                           .following = weights_.StepsOf(column + columns, partColumns)},
                          sink.From(0, column));
    };
    schedule.ForEachTrack(DivideRoundingUp(weights_.columns, partColumns), threads,
                          [&](int64_t track, int64_t first, int64_t end) {
                            for (int64_t part = first; part < end; ++part)
                              multiplyPart(part * partColumns, Skip(scratch, track * depth * partColumns));
                          });
  }

  const Operation* operation_;
  NarrowWeights weights_;
  bool roundsInput_;
  bool hasBias_;
};

}  // namespace

std::unique_ptr<Head> CreateBlockProduct(const Operation& operation) {
  return std::make_unique<BlockProduct>(operation);
}

}  // namespace weft::cpu
