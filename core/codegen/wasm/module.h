#pragma once

#include <span>

#include "codegen/wasm/encoding.h"
#include "codegen/wasm/target.h"

namespace weft::codegen {

/// A module that imports its memory as env.memory, and exports function i, of type (i32) -> (), under the name "i".
/// Functions that call others need env.table too.
Code AssembleModule(std::span<const Code> functionBodies, const Target& target, bool importsTable = false);

}  // namespace weft::codegen
