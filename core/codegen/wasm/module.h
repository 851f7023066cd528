#pragma once

#include <span>

#include "codegen/wasm/encoding.h"
#include "codegen/wasm/target.h"

namespace weft::codegen {

// clang-format off
enum class Section : uint8_t {
  Custom = 0, Types = 1, Imports = 2, Functions = 3, Tables = 4, Memories = 5, Exports = 7, Elements = 9, Bodies = 10,
  Data = 11,
};
// clang-format on

/// The header, and the one type of function.
Code StartModule();
void AppendSection(Code& module, Section section, uint32_t count, const Code& entries);

/// A module that imports its memory as env.memory, and exports function i, of type (i32) -> (), under the name "i".
/// Functions that call others need env.table too.
Code AssembleModule(std::span<const Code> functionBodies, const Target& target, bool importsTable = false);

}  // namespace weft::codegen
