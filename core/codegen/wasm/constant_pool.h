#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "codegen/wasm/expression.h"

namespace weft::codegen {

/// A place in the WebAssembly memory. It is no number, so that an argument list can't take it for a size.
enum class Address : uint32_t { None };

/// Gives bytes their place in the memory of a model that is compiled ahead, which is not this program's memory.
class Relocator {
 public:
  virtual ~Relocator() = default;

  /// If it could throw, the clean-up around every use of an address would add to the download.
  virtual Address Relocate(std::span<const std::byte> bytes) noexcept = 0;

  /// Null unless a model is being compiled ahead.
  static Relocator* active;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
};

/// Every address that a kernel is given must start here, with all the bytes that it stands for.
Address AddressOf(std::span<const std::byte> bytes) noexcept;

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
