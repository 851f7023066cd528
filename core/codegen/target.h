#pragma once

namespace weft::codegen {

/// What the host's processor and WebAssembly engine allow.
struct Target {
  bool hasRelaxedSimd = false;
  /// How many vectors of sums the engine can keep in registers through a product's inner loop, without spilling.
  int accumulators = 8;
  bool hasSharedMemory = false;
  /// Whether the engine does all of a loop's loads before any of its arithmetic, so that each needs a register.
  bool hoistsLoads = false;
};

}  // namespace weft::codegen
