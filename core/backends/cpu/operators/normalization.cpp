#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"

namespace weft::cpu {

// The squares go between margins of zeros, so that each neighbour is the same matrix from a later column.
void PlanNormalization(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  using codegen::Access;
  const auto& normalization = operation.As<NormalizationDescriptor>();
  const int64_t channels = operation.InputShape().back();
  const int64_t rows = Volume(operation.InputShape()) / channels;
  const Sink::Operand input{AddressOf(operation.Input()), Access::Full, channels};
  const int64_t stride = channels + normalization.size - 1;
  const Address padded = schedule.Scratch(rows * stride);
  ScheduleFill(schedule, 0, padded, rows * stride);

  Sink squares{.address = Skip(padded, (normalization.size - 1) / 2), .stride = stride};
  squares.program.Unary(UnaryOperation::Square, squares.Read(input));
  ScheduleProgram(schedule, squares, rows, channels);

  Sink result{.address = outlet.OpenPlain(), .stride = channels};
  codegen::Program& program = result.program;
  int32_t value = result.Read({padded, Access::Full, stride});
  for (int64_t i = 1; i < normalization.size; ++i) {
    value = program.Binary(BinaryOperation::Add, value, result.Read({Skip(padded, i), Access::Full, stride}));
  }
  value = program.Activation(
      {.function = ActivationFunction::Linear, .alpha = normalization.alpha, .beta = normalization.k}, value);
  value = program.Binary(BinaryOperation::Power, value, program.Constant(static_cast<float>(normalization.beta)));
  program.Binary(BinaryOperation::Div, result.Read(input), value);
  ScheduleProgram(schedule, result, rows, channels);
}

}  // namespace weft::cpu
