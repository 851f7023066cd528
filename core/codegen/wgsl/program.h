#pragma once

#include <span>

#include "codegen/wgsl/shader.h"
#include "fusion/program.h"

namespace weft::wgsl {

/// Adds a chain's program as a function `(i: u32) -> vec4f`, and returns its name. `operands` names a function of `i`
/// for each, which gives a vec4f or a vec4i. That of a table gives the one entry at `i`.
std::string AddProgram(Shader& shader, const fusion::Program& program, std::span<const std::string> operands);

/// Adds a function `(x: vec4f) -> vec4f`, and returns its name.
std::string AddActivation(Shader& shader, const ActivationDescriptor& activation);

}  // namespace weft::wgsl
