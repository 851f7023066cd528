// Compiles a network ahead, into modules that run it with no runtime.
//
// It is the usual load: Optimize, and an executor on CpuAcc, once for each kind of host. But a recorder gives every
// tensor its address in the module's memory, and keeps the kernels and their calls.
#pragma once

#include "ahead/specialize.h"
#include "codegen/wasm/encoding.h"
#include "weft/runtime.h"

namespace weft::ahead {

struct CompiledModel {
  /// JSON: the `Description` of web/src/compile/standalone/description.ts.
  std::string description;
  codegen::Code weights;
  /// By the names that the description uses.
  std::vector<std::pair<std::string, codegen::Code>> modules;
};

/// Throws Unsupported, with the layers' names, for what needs a runtime. The same arguments give the same bytes.
CompiledModel Compile(const Network& network, const FixedInputs& inputs, const StateOptions& state);

}  // namespace weft::ahead
