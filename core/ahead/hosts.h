#pragma once

#include <vector>

#include "codegen/wasm/encoding.h"
#include "codegen/wasm/target.h"

namespace weft::ahead {

struct Host {
  /// As web/src/compile/standalone/host.ts makes it from what a probe tells.
  std::string name;
  codegen::Target target;
};

/// Every kind that `load` writes other code for.
std::vector<Host> ListHosts();

/// A module whose function "probe" leaves three words at the start of its memory: 0 / 0, whose sign tells x86 from Arm,
/// and, with relaxed SIMD, the dot products of -128, -127, -128, -127 with four bytes of 0x80, and with four of 0xff.
codegen::Code Probe(bool isRelaxed);

}  // namespace weft::ahead
