#pragma once

#include <vector>

#include "backends/cpu/scheduling/schedule.h"

namespace weft::cpu {

/// Where a kernel's results go: a matrix, and a program to run on them on the way.
struct Sink {
  struct Operand {
    Address address;
    codegen::Access access;
    /// In elements, for operands that vary along both rows and columns.
    int64_t stride = 0;
    DataType type = DataType::Float32;
  };

  Address address;
  /// In elements of the program's result type.
  int64_t stride;
  /// Whether kernels may build the stride in. Full operands must then have it too.
  bool isStrideFixed = false;
  codegen::Program program;
  std::vector<Operand> operands;

  /// Adds an operand, and the instruction that reads it.
  int32_t Read(const Operand& operand);
  /// The part from a row and column on, taking only every `rowStep`th row.
  Sink From(int64_t row, int64_t column, int64_t rowStep = 1) const;
  codegen::Destination At(int64_t row, int64_t column = 0) const;
  int32_t SpecStride() const { return SpecSize(stride, isStrideFixed); }
};

/// Runs the sink's program, which has no head, over a matrix.
void ScheduleProgram(Schedule& schedule, const Sink& sink, int64_t rows, int64_t columns);

/// How many rows of this much work make a call that is worth its overhead, and no longer.
int64_t RowsPerCall(int64_t floatsPerRow);

}  // namespace weft::cpu
