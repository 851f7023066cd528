#include "codegen/wasm/constant_pool.h"

#include <algorithm>

namespace weft::codegen {

Address ConstantPool::Find(uint64_t bits) { return AddressOf(&*bits_.insert(bits).first); }

Address ConstantPool::CountingTable() {
  static constexpr std::array<float, kMaskLanes> kTable = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return AddressOf(kTable.data());
}

Address ConstantPool::MaskTable() {
  static constexpr auto kTable = [] {
    std::array<int32_t, size_t{2} * kMaskLanes> table{};
    std::fill_n(table.begin(), kMaskLanes, -1);
    return table;
  }();
  return AddressOf(kTable.data());
}

}  // namespace weft::codegen
