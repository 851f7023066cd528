#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace weft {

/// For a file that is often taken for a model of ours, what it is and what to do about it. Otherwise empty.
std::string_view DescribeForeignFile(std::span<const std::byte> start);

}  // namespace weft
