#include "backends/cpu/scheduling/sink.h"

#include <algorithm>

#include "codegen/wasm/kernels/elementwise.h"

namespace weft::cpu {
namespace {

using codegen::Access;

constexpr int64_t kFloatsPerCall = 1 << 13;

Address Locate(const Sink::Operand& operand, int64_t row, int64_t column) {
  if (operand.access == Access::Scalar || operand.access == Access::Table) return operand.address;
  if (operand.access == Access::PerRow) return Skip(operand.address, row, SizeOf(operand.type));
  return Skip(operand.address, operand.access == Access::PerColumn ? column : (row * operand.stride) + column,
              SizeOf(operand.type));
}

}  // namespace

int32_t Sink::Read(const Operand& operand) {
  operands.push_back(operand);
  return program.Operand(operands.size() - 1, operand.access, operand.type);
}

Sink Sink::From(int64_t row, int64_t column, int64_t rowStep) const {
  Sink part = *this;
  part.address = At(row, column).output.address;
  part.stride *= rowStep;
  for (Operand& operand : part.operands) {
    operand.address = Locate(operand, row, column);
    operand.stride *= rowStep;
  }
  return part;
}

codegen::Destination Sink::At(int64_t row, int64_t column) const {
  codegen::Destination destination{
      .output = {Skip(address, (row * stride) + column, SizeOf(program.resultType)), Narrow(stride)}};
  for (size_t i = 0; i < operands.size(); ++i) {
    destination.operands.at(i) = {Locate(operands[i], row, column), Narrow(operands[i].stride)};
  }
  return destination;
}

int64_t RowsPerCall(int64_t floatsPerRow) {
  return DivideRoundingUp(kFloatsPerCall, std::max<int64_t>(floatsPerRow, 1));
}

void ScheduleProgram(Schedule& schedule, const Sink& sink, int64_t rows, int64_t columns) {
  const bool isFixed = sink.isStrideFixed && sink.stride == columns && columns <= kFloatsPerCall;
  const Kernel* kernel = schedule.KernelFor(codegen::ElementwiseSpec{SpecSize(columns, isFixed)}, sink.program);
  const int64_t rowsPerCall = RowsPerCall(columns);
  for (int64_t row = 0; row < rows; row += rowsPerCall) {
    for (int64_t column = 0; column < columns; column += kFloatsPerCall) {
      schedule.Call(kernel, codegen::ElementwiseArguments{.rows = Narrow(std::min(rows - row, rowsPerCall)),
                                                          .columns = Narrow(std::min(columns - column, kFloatsPerCall)),
                                                          .destination = sink.At(row, column)});
    }
  }
  schedule.Barrier(rows * columns * (codegen::IsLight(sink.program) ? 1 : 8) / 3);
}

}  // namespace weft::cpu
