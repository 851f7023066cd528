// What a wasm kernel needs to run a program.
#pragma once

#include <array>

#include "codegen/wasm/constant_pool.h"
#include "fusion/program.h"

namespace weft::codegen {

using fusion::Access;
using fusion::Instruction;
using fusion::Program;

inline constexpr size_t kMaxOperands = 8;

/// Whether a program needs so few registers that it can run while a kernel's sums fill the rest.
bool IsLight(const Program& program);

/// A matrix in memory, as a kernel's argument.
struct Rows {
  Address address;
  /// In elements.
  int32_t stride;
};

/// Where a call's results go, and where its program's operands are, each at the call's first row and column.
struct Destination {
  Rows output;
  std::array<Rows, kMaxOperands> operands;
};

}  // namespace weft::codegen
