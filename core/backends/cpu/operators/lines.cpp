#include "codegen/wasm/kernels/lines.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "layers/lines.h"
#include "layers/reduce.h"

namespace weft::cpu {
namespace {

using codegen::LineFunction;

struct LineWork {
  LineFunction function;
  Address input;
  Lines lines;
  bool areColumnsFixed;
  float factor = 1;
  float count = 1;
  float epsilon = 0;

  bool AreLinesColumns() const { return lines.inner != 1; }
  int64_t Columns() const { return AreLinesColumns() ? lines.inner : lines.length; }
};

/// The lines along the axes from `first` up to but not including `last`, of a tensor with the input's axes.
LineWork LinesOf(const Operation& operation, LineFunction function, Address input, const Shape& shape, size_t first,
                 size_t last) {
  const Lines lines(shape, first, last);
  return {function, input, lines, IsFixed(operation, 0, lines.inner == 1 ? first : last)};
}

LineWork LinesOfInput(const Operation& operation, LineFunction function, size_t first, size_t last) {
  return LinesOf(operation, function, AddressOf(operation.Input()), operation.InputShape(), first, last);
}

void ScheduleLines(Schedule& schedule, const LineWork& work, const Sink& sink, bool isReduction) {
  const auto& [outer, length, inner] = work.lines;
  const bool areLinesColumns = work.AreLinesColumns();
  const bool hasBlocks = length / (areLinesColumns ? 1 : codegen::kLineStep) > codegen::kStepsPerBlock;
  const codegen::LinesSpec spec{work.function, areLinesColumns ? 1 : 0, SpecSize(work.Columns(), work.areColumnsFixed),
                                hasBlocks ? 1 : 0};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  const int64_t step = areLinesColumns ? 1 : RowsPerCall(length);
  for (int64_t first = 0; first < outer; first += step) {
    schedule.Call(kernel, codegen::LinesArguments{
                              .input = {Skip(work.input, first * length * inner), Narrow(work.Columns())},
                              .rows = Narrow(areLinesColumns ? length : std::min(outer - first, step)),
                              .columns = Narrow(work.Columns()),
                              .factor = work.factor,
                              .count = work.count,
                              .epsilon = work.epsilon,
                              .destination = sink.At(areLinesColumns && !isReduction ? first * length : first)});
  }
  schedule.Barrier(outer * length * inner * (isReduction ? 1 : 8) / 6);
}

LineFunction FunctionOf(ReduceOperation operation) {
  if (operation == ReduceOperation::Max) return LineFunction::Maximum;
  if (operation == ReduceOperation::Min) return LineFunction::Minimum;
  return operation == ReduceOperation::Product ? LineFunction::Product : LineFunction::Sum;
}

}  // namespace

void PlanSoftmax(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const auto& softmax = operation.As<SoftmaxDescriptor>();
  const size_t axis = ResolveAxis(softmax.axis, operation.InputShape().size());
  LineWork work =
      LinesOfInput(operation, softmax.logarithm ? LineFunction::LogSoftmax : LineFunction::Softmax, axis, axis + 1);
  work.factor = static_cast<float>(softmax.beta);
  Sink sink = outlet.Open(work.Columns(), work.areColumnsFixed);
  // The kernel keeps its exponentials in the output, which must therefore hold floats.
  if (sink.program.resultType != DataType::Float32) sink = {.address = outlet.OpenPlain(), .stride = work.Columns()};
  ScheduleLines(schedule, work, sink, /*isReduction=*/false);
}

void PlanLayerNormalization(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const auto& normalization = operation.As<LayerNormalizationDescriptor>();
  const size_t rank = operation.InputShape().size();
  const LineFunction function =
      normalization.subtractMean ? LineFunction::LayerNormalization : LineFunction::RmsNormalization;
  LineWork work = LinesOfInput(operation, function, ResolveAxis(normalization.axis, rank), rank);
  work.count = static_cast<float>(work.lines.length);
  work.epsilon = static_cast<float>(normalization.epsilon);
  ScheduleLines(schedule, work, outlet.Open(work.Columns(), work.areColumnsFixed), /*isReduction=*/false);
}

void PlanTopOne(const Operation& operation, Schedule& schedule, Outlet& /*outlet*/) {
  const auto& top = operation.As<TopKDescriptor>();
  const size_t axis = ResolveAxis(top.axis, operation.InputShape().size());
  const auto reduce = [&](LineFunction function, Address output) {
    const LineWork work = LinesOfInput(operation, function, axis, axis + 1);
    ScheduleLines(schedule, work, {.address = output, .stride = work.lines.inner}, /*isReduction=*/true);
  };
  const int64_t count = Volume(operation.OutputShape());
  const Address places = schedule.Scratch(count);
  reduce(top.largest ? LineFunction::Maximum : LineFunction::LeastNumber, AddressOf(operation.Output(0)));
  reduce(top.largest ? LineFunction::PlaceOfMaximum : LineFunction::PlaceOfLeastNumber, places);
  // Each place becomes the low half of an int64.
  const Address indices = AddressOf(operation.Output(1));
  ScheduleFill(schedule, 0, indices, 2 * count);
  ScheduleCopy(schedule, places, indices, {.sizes = {count}, .strides = {{1}, {2}}}, /*isFixed=*/true);
}

// One pass for each run of neighbouring axes. With nothing to reduce, the one pass has lines of length 1.
void PlanReduce(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const ReduceOperation reduction = operation.As<ReduceDescriptor>().operation;
  const Shape reduced = ReducedShape(operation);
  Shape shape = operation.InputShape();
  Address input = AddressOf(operation.Input());
  float count = 1;
  do {
    const auto first = static_cast<size_t>(std::ranges::mismatch(shape, reduced).in1 - shape.begin());
    size_t last = first;
    while (last < shape.size() && reduced[last] == 1) ++last;
    LineWork work = LinesOf(operation, FunctionOf(reduction), input, shape, first, last);
    std::fill(shape.begin() + static_cast<ptrdiff_t>(first), shape.begin() + static_cast<ptrdiff_t>(last), 1);
    // One division at the end keeps the mean of whole numbers exact.
    work.count = count *= static_cast<float>(work.lines.length);
    if (reduction == ReduceOperation::Mean && shape == reduced) work.function = LineFunction::Mean;
    const int64_t columns = work.lines.inner;
    const Sink sink = shape == reduced ? outlet.Open(columns, /*areColumnsFixed=*/false)
                                       : Sink{.address = schedule.Scratch(Volume(shape)), .stride = columns};
    ScheduleLines(schedule, work, sink, /*isReduction=*/true);
    input = sink.address;
  } while (shape != reduced);
}

}  // namespace weft::cpu
