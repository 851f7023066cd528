#pragma once

#include <optional>

#include "weft/tensor.h"

namespace weft::codegen {

/// What the host's processor and WebAssembly engine allow.
struct Target {
  bool hasRelaxedSimd = false;
  /// How many vectors of sums the engine can keep in registers through a product's inner loop, without spilling.
  int accumulators = 8;
  bool hasSharedMemory = false;
  /// Whether the engine does all of a loop's loads before any of its arithmetic, so that each needs a register.
  bool hoistsLoads = false;
  /// The bytes that the relaxed dot product multiplies by int8 exactly: uint8 with x86's VNNI, and int8 on Arm.
  /// There it may sum pairs in 16 bits, which overflows only where two neighbouring weights are both -128.
  std::optional<DataType> dotBytes;
};

/// For Target::accumulators. Arm has 32 vector registers and x86 has 16, of which the engine keeps one. A separate
/// multiply takes one more.
constexpr int CountAccumulators(bool isX86, bool hasRelaxedSimd, bool hoistsLoads) {
  if (!isX86) return 16;
  if (hoistsLoads) return 8;
  return hasRelaxedSimd ? 12 : 10;
}

}  // namespace weft::codegen
