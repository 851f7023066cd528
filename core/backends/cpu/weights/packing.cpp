#include "backends/cpu/weights/packing.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/scheduling/recorder.h"
#include "base/numbers.h"
#include "codegen/wasm/kernels/product.h"
#include "layers/product_weights.h"
#include "layers/quantize.h"

namespace weft::cpu {
namespace {

using codegen::kLanes;
using codegen::kPanelColumns;
using Words [[gnu::aligned(1), gnu::may_alias]] = uint32_t __attribute__((vector_size(16)));

/// Packs weights of one type as another. A step is the weights of one column that fill a word.
template <class Weight, class Packed>
class Packer {
 public:
  Packer(const StridedMatrix& matrix, int16_t offset)
      : depth_(static_cast<size_t>(matrix.depth)),
        depthStride_(static_cast<size_t>(matrix.depthStride)),
        columnStride_(static_cast<size_t>(matrix.columnStride)),
        offset_(static_cast<Weight>(offset)) {}

  /// One tap of one panel. Returns where the next goes.
  uint32_t* PackTap(const Weight* from, size_t columns, uint32_t* to) const {
    constexpr size_t kPerSquare = kLanes * kPerStep;
    const bool isWhole = columns == kPanelColumns;
    size_t left = depth_;
    for (; isWhole && depthStride_ == 1 && left >= kPerSquare; left -= kPerSquare) {
      for (size_t c = 0; c < columns; c += kLanes) PackSquare(from + (c * columnStride_), to + c);
      from += kPerSquare;
      to += size_t{kLanes} * kPanelColumns;
    }
    for (; isWhole && columnStride_ == 1 && left >= kPerStep; left -= kPerStep) {
      for (size_t c = 0; c < columns; c += kLanes) *reinterpret_cast<Words*>(to + c) = ReadFourColumns(from + c);
      from += kPerStep * depthStride_;
      to += kPanelColumns;
    }
    for (; left > 0; left -= std::min(left, kPerStep), from += kPerStep * depthStride_, to += kPanelColumns) {
      for (size_t c = 0; c < kPanelColumns; ++c) to[c] = c < columns ? ReadStep(from + (c * columnStride_), left) : 0;
    }
    return to;
  }

 private:
  static constexpr size_t kBits = 8 * sizeof(Packed);
  static constexpr size_t kPerStep = 32 / kBits;
  static constexpr uint32_t kMask = std::numeric_limits<Packed>::max();

  uint32_t ReadStep(const Weight* from, size_t left) const {
    uint32_t step = 0;
    for (size_t i = 0; i < std::min(left, kPerStep); ++i)
      step |= (static_cast<uint32_t>(from[i * depthStride_] - offset_) & kMask) << (i * kBits);
    return step;
  }

  /// One step of four columns that are neighbours.
  [[gnu::always_inline]] Words ReadFourColumns(const Weight* from) const {
    using Four [[gnu::aligned(1), gnu::may_alias]] = Weight __attribute__((vector_size(kLanes * sizeof(Weight))));
    Words steps{};
    for (size_t i = 0; i < kPerStep; ++i) {
      const Words row = __builtin_convertvector(*reinterpret_cast<const Four*>(from + (i * depthStride_)), Words);
      steps |= ((row - static_cast<uint32_t>(offset_)) & kMask) << (i * kBits);
    }
    return steps;
  }

  /// Four steps of a column whose weights are neighbours.
  [[gnu::always_inline]] Words ReadFourSteps(const Weight* from) const {
    using Run [[gnu::aligned(1), gnu::may_alias]] =
        Weight __attribute__((vector_size(16 / sizeof(Packed) * sizeof(Weight))));
    using Steps = Packed __attribute__((vector_size(16)));
    return std::bit_cast<Words>(__builtin_convertvector(*reinterpret_cast<const Run*>(from) - offset_, Steps));
  }

  /// Four steps of four such columns.
  [[gnu::always_inline]] void PackSquare(const Weight* from, uint32_t* to) const {
    constexpr size_t kStep = kPanelColumns;
    const Words a = ReadFourSteps(from);
    const Words b = ReadFourSteps(from + columnStride_);
    const Words c = ReadFourSteps(from + (2 * columnStride_));
    const Words d = ReadFourSteps(from + (3 * columnStride_));
    const Words abFirst = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    const Words abLast = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    const Words cdFirst = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    const Words cdLast = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *reinterpret_cast<Words*>(to) = __builtin_shufflevector(abFirst, cdFirst, 0, 1, 4, 5);
    *reinterpret_cast<Words*>(to + kStep) = __builtin_shufflevector(abFirst, cdFirst, 2, 3, 6, 7);
    *reinterpret_cast<Words*>(to + (2 * kStep)) = __builtin_shufflevector(abLast, cdLast, 0, 1, 4, 5);
    *reinterpret_cast<Words*>(to + (3 * kStep)) = __builtin_shufflevector(abLast, cdLast, 2, 3, 6, 7);
  }

  size_t depth_;
  size_t depthStride_;
  size_t columnStride_;
  Weight offset_;
};

/// Keeps the low byte of each int16. Returns where the next go.
uint32_t* Halve(std::span<const uint32_t> steps, uint32_t* to) {
  using Halves [[gnu::aligned(1), gnu::may_alias]] = uint16_t __attribute__((vector_size(codegen::kPanelStepBytes)));
  using Bytes [[gnu::aligned(1), gnu::may_alias]] = uint8_t __attribute__((vector_size(codegen::kVectorBytes)));
  for (size_t i = 0; i < steps.size(); i += kPanelColumns, to += kLanes)
    *reinterpret_cast<Bytes*>(to) = __builtin_convertvector(*reinterpret_cast<const Halves*>(&steps[i]), Bytes);
  return to;
}

template <class Weight, class Packed>
void PackAs(const Tensor& weights, const StridedMatrix& matrix, const Ints& tapOffsets, WeightForm form, uint32_t* to) {
  std::vector<uint32_t> wide(form.isHalved ? static_cast<size_t>(form.CountSteps(matrix.depth) * kPanelColumns) : 0);
  const auto packTap = [&](const Packer<Weight, Packed>& packer, const Weight* from, size_t columns) {
    to = form.isHalved ? Halve({wide.data(), packer.PackTap(from, columns, wide.data())}, to)
                       : packer.PackTap(from, columns, to);
  };
  // Bytes come with their zero point still in them, so it is enough to make them signed.
  const int16_t ofBytes = weights.info.type == DataType::Uint8 ? INT8_MIN : 0;
  const Packer<Weight, Packed> packer(matrix, sizeof(Weight) == 1 ? ofBytes : form.offset);
  for (int64_t first = 0; first < matrix.columns; first += kPanelColumns) {
    const auto columns = static_cast<size_t>(std::min<int64_t>(matrix.columns - first, kPanelColumns));
    const Weight* panel = reinterpret_cast<const Weight*>(weights.Data()) + (first * matrix.columnStride);
    for (const int64_t tap : tapOffsets) packTap(packer, panel + tap, columns);
  }
  if (form.offset == 0) return;
  const auto same = static_cast<Weight>(form.offset);
  const Packer<Weight, Packed> repeater({.depth = matrix.depth}, 0);
  for (size_t i = 0; i < tapOffsets.size(); ++i) packTap(repeater, &same, kPanelColumns);
}

}  // namespace

int64_t StridedMatrix::PackedFloats() const { return depth * RoundUp(columns, kPanelColumns); }

std::optional<WeightForm> WeightForm::Of(const Operation& product) {
  // Widening costs a fifth of the speed where the weights are in the cache, as all of a small model's are.
  constexpr int64_t kLeastHalved = 1 << 18;
  const DataType input = product.InputType();
  const Tensor& weights = product.Input(1);
  const bool isHalved = input == DataType::Int16 && IsByte(weights.info.type) && weights.HasMemory() &&
                        (product.Has(kWeightZeroPoint) || Volume(weights.info.shape) >= kLeastHalved);
  if (!IsByte(input) && !isHalved) return WeightForm{input};
  if (!weights.HasMemory()) return {};
  if (product.Has(kWeightZeroPoint)) return WeightForm{input, 1, isHalved, &product.Input(kWeightZeroPoint)};
  const std::optional<int16_t> offset = FindOffsetIntoInt8(weights);
  return offset ? std::optional(WeightForm{input, *offset, isHalved}) : std::nullopt;
}

void WeightForm::Inspect(const Tensor& panels) {
  if (input != DataType::Int8) return;
  using Pairs [[gnu::aligned(1), gnu::may_alias]] = uint16_t __attribute__((vector_size(codegen::kVectorBytes)));
  const auto* pairs = reinterpret_cast<const Pairs*>(panels.Data());
  Pairs found{};
  for (size_t left = panels.info.ByteCount() / sizeof(Pairs); left > 0; --left) found |= *pairs++ == 0x8080;
  hasLeastPairs = hasLeastPairs || __builtin_reduce_or(found) != 0;
}

int32_t WeightForm::StepBytes() const { return codegen::kPanelStepBytes / (isHalved ? 2 : 1); }

int64_t WeightForm::CountSteps(int64_t depth) const {
  return DivideRoundingUp(depth * static_cast<int64_t>(SizeOf(input)), codegen::kFloatBytes);
}

Tensor Pack(const Tensor& weights, const StridedMatrix& matrix, const Ints& tapOffsets, WeightForm form) {
  const int64_t columns = RoundUp(matrix.columns, kPanelColumns) + (form.offset != 0 ? kPanelColumns : 0);
  const int64_t panelWords =
      std::ssize(tapOffsets) * form.CountSteps(matrix.depth) * form.StepBytes() / codegen::kFloatBytes;
  const int64_t words = columns / kPanelColumns * panelWords;
  Tensor panels({.shape = {words + (form.zeroPoints != nullptr ? columns : 0)}});
  panels.Allocate();
  const bool areBytes = IsByte(weights.info.type);
  auto pack = PackAs<uint32_t, uint32_t>;
  if (form.input == DataType::Int16) pack = areBytes ? PackAs<int8_t, uint16_t> : PackAs<int16_t, uint16_t>;
  if (IsByte(form.input)) pack = areBytes ? PackAs<int8_t, uint8_t> : PackAs<int16_t, uint8_t>;
  pack(weights, matrix, tapOffsets, form, panels.Elements<uint32_t>().data());
  if (form.zeroPoints != nullptr) {
    const Ints zeroPoints = Read<int64_t>(*form.zeroPoints);
    const int flip = weights.info.type == DataType::Uint8 ? -INT8_MIN : 0;
    const std::span<int32_t> offsets = panels.Elements<int32_t>().subspan(static_cast<size_t>(words));
    for (size_t i = 0; i < offsets.size(); ++i)
      offsets[i] = flip - static_cast<int32_t>(zeroPoints[std::min(i, zeroPoints.size() - 1)]);
  }
  if (Recorder* recorder = Recorder::Active()) recorder->NotePacked(panels, matrix, tapOffsets.size(), form);
  return panels;
}

}  // namespace weft::cpu
