#pragma once

#include <array>

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

// One element-wise operation, for the types that a program's floats can't hold. It computes as CpuRef does, in int64 or
// float64, an element at a time and in order, unless a vector instruction gives the same results.

/// A lookup takes a byte, and then a table of 256 bytes that has no steps.
enum class ScalarKind : int32_t { Cast, Binary, Comparison, Select, Not, Lookup };

/// Up to three inputs, and then the result.
inline constexpr size_t kScalarTensors = 4;

struct ScalarSpec {
  ScalarKind kind;
  /// A BinaryOperation or a ComparisonOperation.
  int32_t function;
  /// Each is a DataType.
  std::array<int32_t, kScalarTensors> types;
  /// In bytes, from one column to the next.
  std::array<int32_t, kScalarTensors> steps;
};

struct ScalarArguments {
  int32_t rows;
  int32_t columns;
  std::array<Address, kScalarTensors> addresses;
  /// In bytes.
  std::array<int32_t, kScalarTensors> rowStrides;
};

bool HasScalarForm(DataType type);
/// An integer divisor must not be 0.
bool HasScalarForm(BinaryOperation operation, DataType type);

void Emit(Function& f, const ScalarSpec& spec, const Program& program);

}  // namespace weft::codegen
