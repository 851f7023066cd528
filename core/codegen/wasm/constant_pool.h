#pragma once

#include <cstdint>
#include <set>

#include "codegen/wasm/expression.h"

namespace weft::codegen {

/// A place in the WebAssembly memory. It is no number, so that an argument list can't take it for a size.
enum class Address : uint32_t { None };

inline Address AddressOf(const void* pointer) { return static_cast<Address>(reinterpret_cast<uintptr_t>(pointer)); }

/// Keeps kernels' constants in memory: loading one takes one instruction, and V8 takes four for a `v128.const`.
class ConstantPool {
 public:
  static constexpr int kMaskLanes = 4 * kLanes;

  /// A float is in the low half.
  Address Find(uint64_t bits);
  /// kMaskLanes lanes of ones, then as many of zeros.
  static Address MaskTable();
  /// kMaskLanes floats: 0, 1, 2 and so on.
  static Address CountingTable();

 private:
  std::set<uint64_t> bits_;
};

}  // namespace weft::codegen
