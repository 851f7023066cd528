#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/copy.h"

namespace weft::cpu {
namespace {

class Gather final : public Head {
 public:
  explicit Gather(const Operation& operation) : operation_(&operation) {}

  void Plan(Schedule& schedule, Outlet& /*outlet*/) const override {
    // With nothing to pick from, every index is refused before the run.
    if (schedule.IsMeasuring() || AxisSize() == 0) return;
    Lines lines(operation_->InputShape(), Axis(), Axis() + 1);
    lines.inner *= static_cast<int64_t>(SizeOf(operation_->InputType()));
    ScheduleGather(schedule, AddressOf(operation_->Input()), AddressOf(operation_->Output()), lines,
                   AddressOf(operation_->Input(1)), Volume(operation_->InputShape(1)),
                   SizeOf(operation_->InputType(1)));
  }

  Guard GetGuard() const override { return {Guard::Kind::Indices, &operation_->Input(1), AxisSize()}; }

 private:
  size_t Axis() const { return ResolveAxis(operation_->As<GatherDescriptor>().axis, operation_->InputShape().size()); }
  int64_t AxisSize() const { return operation_->InputShape()[Axis()]; }

  const Operation* operation_;
};

}  // namespace

void ScheduleGather(Schedule& schedule, Address from, Address to, const Lines& lines, Address indices, int64_t count,
                    size_t indexBytes) {
  const auto& [parts, length, sliceBytes] = lines;
  const bool isOneLoad = sliceBytes < codegen::kVectorBytes && std::has_single_bit(static_cast<uint32_t>(sliceBytes));
  const Kernel* kernel =
      schedule.KernelFor(codegen::CopySpec{.kind = codegen::CopyKind::Runs,
                                           .elementBytes = isOneLoad ? Narrow(sliceBytes) : 1,
                                           .runBytes = SpecSize(sliceBytes, sliceBytes < codegen::kVectorBytes),
                                           .indexBytes = static_cast<int32_t>(indexBytes)});
  const int64_t slicesPerCall = RowsPerCall(sliceBytes / kFloatBytes);
  const int64_t partsPerCall = DivideRoundingUp(slicesPerCall, count);
  for (int64_t part = 0; part < parts; part += partsPerCall) {
    for (int64_t slice = 0; slice < count; slice += slicesPerCall) {
      schedule.Call(kernel, codegen::CopyArguments{.from = Skip(from, part * length * sliceBytes, 1),
                                                   .to = Skip(to, ((part * count) + slice) * sliceBytes, 1),
                                                   .runBytes = Narrow(sliceBytes),
                                                   .outerCount = Narrow(std::min(parts - part, partsPerCall)),
                                                   .outerFromStride = Narrow(length * sliceBytes),
                                                   .outerToStride = Narrow(count * sliceBytes),
                                                   .innerCount = Narrow(std::min(count - slice, slicesPerCall)),
                                                   .innerFromStride = Narrow(sliceBytes),
                                                   .innerToStride = Narrow(sliceBytes),
                                                   .indices = Skip(indices, slice, indexBytes)});
    }
  }
  schedule.Barrier(parts * count * (2 + (sliceBytes / 8)));
}

std::unique_ptr<Head> CreateGather(const Operation& operation) { return std::make_unique<Gather>(operation); }

}  // namespace weft::cpu
