#pragma once

#include <span>

#include "codegen/encoding.h"

namespace weft::codegen {

/// A module that imports its memory as env.memory, and exports function i, of type (i32) -> (), under the name "i".
Code AssembleModule(std::span<const Code> functionBodies);

}  // namespace weft::codegen
