#include "codegen/wasm/constant_pool.h"

#include <algorithm>

namespace weft::codegen {

Relocator* Relocator::active = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

Address AddressOf(std::span<const std::byte> bytes) noexcept {
  if (Relocator::active != nullptr) return Relocator::active->Relocate(bytes);
  return static_cast<Address>(reinterpret_cast<uintptr_t>(bytes.data()));
}

Address ConstantPool::Find(uint64_t bits) { return AddressOf(std::as_bytes(std::span(&*bits_.insert(bits).first, 1))); }

Address ConstantPool::CountingTable() {
  static constexpr std::array<float, kMaskLanes> kTable = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return AddressOf(std::as_bytes(std::span(kTable)));
}

Address ConstantPool::MaskTable() {
  static constexpr auto kTable = [] {
    std::array<int32_t, size_t{2} * kMaskLanes> table{};
    std::fill_n(table.begin(), kMaskLanes, -1);
    return table;
  }();
  return AddressOf(std::as_bytes(std::span(kTable)));
}

}  // namespace weft::codegen
