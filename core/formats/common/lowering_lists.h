// Each reader keeps its lowerings in several tables, and finds them by their operators' names.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace weft::common {

template <typename Lowering>
std::vector<const Lowering*> JoinTables(std::initializer_list<std::span<const Lowering>> tables) {
  std::vector<const Lowering*> all;
  for (const std::span<const Lowering> table : tables) {
    for (const Lowering& lowering : table) all.push_back(&lowering);
  }
  return all;
}

/// Null if there is none.
template <typename Lowering>
const Lowering* FindNamed(const std::vector<const Lowering*>& lowerings, std::string_view name) {
  for (const Lowering* lowering : lowerings) {
    if (lowering->name == name) return lowering;
  }
  return nullptr;
}

}  // namespace weft::common
