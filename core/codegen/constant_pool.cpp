#include "codegen/constant_pool.h"

#include <algorithm>
#include <bit>

namespace weft::codegen {

Address ConstantPool::Find(float value) { return AddressOf(&*bits_.insert(std::bit_cast<uint32_t>(value)).first); }

Address ConstantPool::MaskTable() {
  static constexpr auto kTable = [] {
    std::array<int32_t, size_t{2} * kMaskLanes> table{};
    std::fill_n(table.begin(), kMaskLanes, -1);
    return table;
  }();
  return AddressOf(kTable.data());
}

}  // namespace weft::codegen
