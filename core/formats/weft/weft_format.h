#pragma once

#include "weft/formats.h"

namespace weft {

/// Raise it whenever a reader of the version before could misread a new file.
inline constexpr uint32_t kWeftVersion = 1;
/// Of the weights in the file, and of each tensor in the weights.
inline constexpr int64_t kWeftAlignment = 64;

bool IsWeft(std::span<const std::byte> bytes);
Network ReadWeft(std::span<const std::byte> bytes, const ParseOptions& options);

}  // namespace weft
