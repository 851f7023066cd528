#include "backends/cpu/weights/narrow_weights.h"

#include <algorithm>

#include "base/numbers.h"
#include "codegen/wasm/kernels/block_product.h"
#include "layers/product_weights.h"

namespace weft::cpu {
namespace {

using codegen::kPanelColumns;
using codegen::WeightFormat;

constexpr int kStreams = codegen::kMostPanelsPerTile;

/// In the weights' elements, or in words for a BlockMatMul.
StridedMatrix MatrixOf(const Operation& product) {
  const Shape& shape = product.InputShape(1);
  if (OutputAxisOfWeights(*product.layer) == 1) return {shape[0], shape[1], shape[1], 1};
  const int64_t depth = Volume(shape, 1) / (product.descriptor.Type() == LayerType::BlockMatMul ? kFloatBytes : 1);
  return {depth, shape[0], 1, depth};
}

WeightFormat FormatOf(const Operation& product) {
  if (const auto* block = product.descriptor.If<BlockMatMulDescriptor>()) {
    return {.bits = Narrow(block->bits),
            .hasLevels = block->levels.empty() ? 0 : 1,
            .blockSize = Narrow(block->blockSize),
            .blocks = Narrow(product.InputShape(1)[1])};
  }
  const auto bits = static_cast<int32_t>(8 * SizeOf(product.InputType(1)));
  return {.bits = bits,
          .isSigned = product.InputType(1) == DataType::Int8 ? 1 : 0,
          .blockSize = Narrow(RoundUp(MatrixOf(product).depth, 32 / bits)),
          .blocks = 1};
}

/// Scales or zero points: one for each block of each column, or one for all.
class Parameter {
 public:
  Parameter(const Operation& product, size_t input, float otherwise) : otherwise_(otherwise) {
    if (!product.Has(input)) return;
    data_ = product.Input(input).Data();
    type_ = product.InputType(input);
    step_ = Volume(product.InputShape(input)) > 1 ? 1 : 0;
  }

  [[gnu::always_inline]] float operator[](size_t index) const {
    if (data_ == nullptr) return otherwise_;
    if (type_ == DataType::Float32) return reinterpret_cast<const float*>(data_)[index * step_];
    const auto byte = static_cast<uint8_t>(data_[index * step_]);
    return type_ == DataType::Int8 ? static_cast<float>(static_cast<int8_t>(byte)) : static_cast<float>(byte);
  }

 private:
  const std::byte* data_ = nullptr;
  DataType type_ = DataType::Float32;
  size_t step_ = 0;
  float otherwise_;
};

/// Also settles how the format holds its zero points.
Tensor PackParameters(const Operation& product, WeightFormat& format, int64_t columns) {
  const bool isBlock = product.descriptor.Type() == LayerType::BlockMatMul;
  const auto usual = static_cast<float>(format.UsualZeroPoint());
  const float flip = format.isSigned != 0 ? usual : 0;
  const Parameter scales(product, isBlock ? 2 : kWeightScale, 1);
  const Parameter zeroPoints(product, isBlock ? 3 : kWeightZeroPoint, isBlock ? usual : 0);
  const auto blocks = static_cast<size_t>(format.blocks);
  const size_t count = static_cast<size_t>(columns) * blocks;
  for (size_t i = 0; i < count; ++i) {
    const float zero = zeroPoints[i] + flip;
    if (zero == usual) continue;
    const bool isWeight = zero >= 0 && zero < 2 * usual && zero == static_cast<uint8_t>(zero);
    format.zeroPointBytes = std::max(format.zeroPointBytes, isWeight ? 2 : kFloatBytes);
  }

  const auto blockBytes = static_cast<size_t>(format.ParameterBytes());
  const Tensor packed = Tensor::Zeros(
      {.shape = {DivideRoundingUp(columns, kPanelColumns), format.blocks, format.ParameterBytes() / kFloatBytes}});
  for (size_t column = 0, i = 0; i < count; ++column) {
    const size_t lane = column % kPanelColumns;
    std::byte* to = packed.Data() + (column / kPanelColumns * blocks * blockBytes);
    for (const size_t end = i + blocks; i < end; ++i, to += blockBytes) {
      auto* floats = reinterpret_cast<float*>(to);
      floats[lane] = scales[i];
      if (format.zeroPointBytes == kFloatBytes) floats[kPanelColumns + lane] = zeroPoints[i];
      if (format.zeroPointBytes == 2)
        reinterpret_cast<int16_t*>(floats + kPanelColumns)[lane] = static_cast<int16_t>(zeroPoints[i] + flip);
    }
  }
  return packed;
}

}  // namespace

bool AreReadInPlace(const Operation& product) {
  constexpr int64_t kMegabyte = 1 << 20;
  const StridedMatrix matrix = MatrixOf(product);
  const auto bytes = static_cast<int64_t>(product.Input(1).info.ByteCount());
  if (matrix.depthStride != 1 || bytes < kMegabyte) return false;
  const WeightFormat format = FormatOf(product);
  if (format.GroupSteps() % codegen::kLanes != 0 || format.ColumnBytes() * matrix.columns != bytes) return false;
  const auto gathers = [](const InputSlot* reader) { return reader->GetLayer().GetType() == LayerType::Gather; };
  // A table with a column for each word of a vocabulary is often gathered from too, under another shape.
  const bool isVocabulary = bytes >= 8 * kMegabyte && matrix.columns >= 8 * int64_t{format.Depth()};
  return isVocabulary || bytes >= 64 * kMegabyte ||
         std::ranges::any_of(product.layer->GetSource(1)->GetConnections(), gathers);
}

NarrowWeights::NarrowWeights(const Operation& product, Head& owner)
    : original(&product.Input(1)), format(FormatOf(product)), columns(MatrixOf(product).columns) {
  if (AreReadInPlace(product)) unpackedPanels = std::max<int64_t>((columns / kPanelColumns) - 1, 0);
  StridedMatrix rest = MatrixOf(product);
  rest.columns -= unpackedPanels * kPanelColumns;
  const auto* block = product.descriptor.If<BlockMatMulDescriptor>();
  // Their bits are moved as they are, as those of any type of that size would be.
  DataType type = format.bits == 8 ? DataType::Int8 : DataType::Int16;
  if (block != nullptr || format.bits == 32) type = DataType::Float32;
  Tensor source = *original;
  source.info = {.type = type};
  if (unpackedPanels > 0) source.Place(source.Data() + (unpackedPanels * kPanelColumns * format.ColumnBytes()));
  owner.pendingPack = {source, rest, {.input = type}, &packed};
  if (!format.IsFloat()) parameters = PackParameters(product, format, columns);
  if (format.hasLevels != 0) levels = MakeTensor({.shape = {std::ssize(block->levels)}}, block->levels);

  owner.packedWeights = {&parameters};
  if (unpackedPanels == 0) owner.copiedConstants.push_back(original);
  for (const size_t input : {size_t{3}, block != nullptr ? 2 : kWeightZeroPoint}) {
    if (product.Has(input)) owner.copiedConstants.push_back(&product.Input(input));
  }
}

int64_t NarrowWeights::EndOfRun(int64_t panel, int64_t limit) const {
  return std::min(limit, panel < unpackedPanels ? unpackedPanels : CountPanels());
}

// Floats wait for memory, which gives more to several long streams than to one. Integers wait for arithmetic.
int NarrowWeights::CountStreams(int64_t panels) const { return format.IsFloat() && panels >= kStreams ? kStreams : 1; }

WeightFormat NarrowWeights::FormatAt(int64_t panel) const {
  WeightFormat own = format;
  own.isUnpacked = panel < unpackedPanels ? 1 : 0;
  return own;
}

codegen::WeightAddresses NarrowWeights::AddressesAt(int64_t panel) const {
  const int64_t panelBytes = int64_t{format.ColumnBytes()} * kPanelColumns;
  return {.steps = panel < unpackedPanels ? Skip(AddressOf(*original), panel * panelBytes, 1)
                                          : Skip(AddressOf(packed), (panel - unpackedPanels) * panelBytes, 1),
          .parameters = Skip(AddressOf(parameters), panel * format.blocks * format.ParameterBytes(), 1),
          .levels = AddressOf(levels)};
}

ByteRange NarrowWeights::StepsOf(int64_t first, int64_t count) const {
  const int64_t panel = DivideRoundingUp(first, kPanelColumns);
  const int64_t panels = EndOfRun(panel, panel + (count / kPanelColumns)) - panel;
  return {AddressesAt(panel).steps, panels * kPanelColumns * format.ColumnBytes()};
}

void NarrowWeights::ScheduleWidening(Schedule& schedule, int64_t first, int64_t count, Address floats) const {
  const int64_t end = DivideRoundingUp(first + count, kPanelColumns);
  for (int64_t panel = first / kPanelColumns; panel < end;) {
    const int64_t most = EndOfRun(panel, std::min(end, panel + RoundUp(RowsPerCall(format.Depth()), kStreams))) - panel;
    const int streams = CountStreams(most);
    schedule.Call(schedule.KernelFor(codegen::WideningSpec{FormatAt(panel), streams}),
                  codegen::WideningArguments{AddressesAt(panel), Narrow(most / streams),
                                             Skip(floats, ((panel * kPanelColumns) - first) * format.Depth())});
    panel += most - (most % streams);
  }
  schedule.Barrier(count * format.Depth() / 3);
}

Address NarrowWeights::ScheduleWidening(Schedule& schedule) const {
  const Address floats = schedule.Scratch(CountPanels() * kPanelColumns * format.Depth());
  ScheduleWidening(schedule, 0, columns, floats);
  return floats;
}

}  // namespace weft::cpu
