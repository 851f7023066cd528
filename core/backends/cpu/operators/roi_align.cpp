#include "codegen/wasm/kernels/roi_align.h"

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "layers/roi_align.h"

namespace weft::cpu {
namespace {

class RoiAlign final : public Head {
 public:
  explicit RoiAlign(const Operation& operation) : operation_(&operation) {}

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const Operation& operation = *operation_;
    const auto& align = operation.As<RoiAlignDescriptor>();
    const Shape& input = operation.InputShape();
    const Shape& output = operation.OutputShape();
    if (Volume(input) == 0) return ScheduleFill(schedule, 0, outlet.OpenPlain(), Volume(output));

    const Sink sink = outlet.Open(input[3], IsFixed(operation, 0, 3));
    const codegen::RoiAlignSpec spec{.channels = sink.SpecStride(),
                                     .isMax = align.function == PoolingFunction::Max ? 1 : 0,
                                     .samples = Narrow(align.samples),
                                     .halfPixel = align.halfPixel ? 1 : 0,
                                     .nearest = align.nearest ? 1 : 0};
    const Kernel* kernel = schedule.KernelFor(spec, sink.program);
    const auto axisOf = [&](size_t axis) {
      return codegen::RoiAxis{
          .bins = Narrow(output[axis]),
          .pixels = Narrow(input[axis]),
          .pixelBytes = Narrow(Volume(input, axis + 1) * kFloatBytes),
          .taps = schedule.Scratch(MostRoiTaps(operation, axis) * codegen::kRoiTapBytes / kFloatBytes)};
    };
    // Boxes differ in size, so each thread gets several tracks.
    schedule.ForEachTrack(output[0], 4 * schedule.CountThreads(), [&](int64_t, int64_t first, int64_t end) {
      codegen::RoiAlignArguments arguments{.images = AddressOf(operation.Input()),
                                           .imageBytes = Narrow(Volume(input, 1) * kFloatBytes),
                                           .channels = Narrow(input[3]),
                                           .scale = static_cast<float>(align.scale),
                                           .rows = axisOf(1),
                                           .columns = axisOf(2)};
      for (int64_t box = first; box < end; ++box) {
        arguments.image = Skip(AddressOf(operation.Input(2)), box, SizeOf(operation.InputType(2)));
        arguments.columns.edges = Skip(AddressOf(operation.Input(1)), 4 * box);
        arguments.rows.edges = Skip(arguments.columns.edges, 1);
        arguments.destination = sink.At(box * output[1] * output[2]);
        schedule.Call(kernel, arguments);
      }
      schedule.Barrier((end - first) * output[1] * output[2] * ((2 * input[3]) + 100));
    });
  }

  Guard GetGuard() const override {
    return {Guard::Kind::Positions, &operation_->Input(2), operation_->InputShape()[0]};
  }

 private:
  const Operation* operation_;
};

}  // namespace

std::unique_ptr<Head> CreateRoiAlign(const Operation& operation) { return std::make_unique<RoiAlign>(operation); }

}  // namespace weft::cpu
