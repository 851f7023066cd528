#pragma once

#include <span>

#include "weft/formats.h"

namespace weft {

bool IsTfLite(std::span<const std::byte> bytes);

/// Reads the file's main graph, or a signature's. The network holds copies of the weights.
Network ReadTfLite(std::span<const std::byte> bytes, const ParseOptions& options);

}  // namespace weft
