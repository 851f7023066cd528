#pragma once

#include <span>

#include "weft/formats.h"

namespace weft {

/// The format has no identifier, so this verifies the whole file.
bool IsArmNn(std::span<const std::byte> bytes);

/// Inputs and outputs have no names, and so go by their binding ids.
Network ReadArmNn(std::span<const std::byte> bytes, const ParseOptions& options);

}  // namespace weft
