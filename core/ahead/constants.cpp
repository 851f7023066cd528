#include "ahead/constants.h"

#include <algorithm>

#include "backends/cpu/operators/moves.h"
#include "backends/cpu/scheduling/sink.h"

namespace weft::ahead {
namespace {

using codegen::Access;
using cpu::Skip;

/// Whether the strand lies in its constant just as it is.
bool IsOneRun(const Strand& strand) { return strand.boxes.size() == 1 && strand.boxes[0].loops.strides[1] == Ints{1}; }

}  // namespace

void Constants::Add(Address address, Code bytes, const std::vector<Strand>& strands) {
  // A call takes about as many bytes as narrowing could save.
  constexpr size_t kLeastBytes = 64;
  for (const Strand& strand : std::span(strands).first(bytes.size() < kLeastBytes ? 0 : strands.size())) {
    const Tensor values = strand.TakeFrom(bytes);
    if (std::ranges::all_of(values.Bytes(), [](std::byte byte) { return byte == std::byte{0}; })) continue;
    Narrowed form = NarrowValues(values, strand.lowered);
    const Piece& piece = pieces_->Add(std::exchange(form.bytes, {}), this);
    shipments_.push_back({strand, form, &piece, address});
  }
  image_->Write(address, bytes);
}

Address Constants::ReserveStaging() {
  size_t widened = 0;
  for (const Shipment& shipment : shipments_) widened = std::max(widened, shipment.strand.info.ByteCount());
  widened_ = image_->Reserve(static_cast<int64_t>(widened));
  const std::vector<int64_t>& sizes = pieces_->BatchSizes();
  return staging_ = image_->Reserve(sizes.empty() ? 0 : std::ranges::max(sizes));
}

void Constants::ScheduleWidening(cpu::Schedule& schedule, const Shipment& shipment, Address from, Address to) {
  const Narrowed& form = shipment.form;
  const int64_t count = Volume(shipment.strand.info.shape);
  const int64_t rows = std::max<int64_t>(form.scales, 1);
  cpu::Sink sink{.address = to, .stride = count / rows};
  sink.program.resultType = shipment.strand.info.type;
  int32_t value = sink.Read({from, Access::Full, sink.stride, form.type});
  // As an operand, so that all offsets share a kernel.
  if (const auto offset = static_cast<float>(form.offset); offset != 0) {
    const Address address = codegen::AddressOf(std::as_bytes(std::span(&offset, 1)));
    value = sink.program.Binary(BinaryOperation::Add, value, sink.Read({address, Access::Scalar}));
  }
  if (form.scales > 0)
    sink.program.Binary(BinaryOperation::Mul, value, sink.Read({Skip(from, count, 1), Access::PerRow}));
  ScheduleProgram(schedule, sink, rows, sink.stride);
}

void Constants::ScheduleBatch(cpu::Schedule& schedule, std::optional<size_t> batch) const {
  for (const Shipment& shipment : shipments_) {
    const auto& [strand, form, piece, constant] = shipment;
    if (piece->batch != batch) continue;
    const bool isNarrow = form.type != strand.info.type || form.offset != 0;
    const Address start = Skip(constant, strand.boxes[0].to, 1);
    if (!batch && !isNarrow && IsOneRun(strand)) {
      image_->Write(start, piece->bytes);
      continue;
    }
    Address from = batch ? Skip(staging_, piece->offsetInBatch, 1) : image_->Add(piece->bytes);
    if (isNarrow) {
      ScheduleWidening(schedule, shipment, from, IsOneRun(strand) ? start : widened_);
      if (IsOneRun(strand)) continue;
      from = widened_;
    }
    for (const Box& box : strand.boxes) {
      ScheduleCopy(schedule, Skip(from, box.from, 1), Skip(constant, box.to, 1), box.loops, /*isFixed=*/false,
                   box.unitBytes);
    }
  }
}

}  // namespace weft::ahead
