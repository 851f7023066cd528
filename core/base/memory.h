#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "weft/buffer.h"

namespace weft {

/// A cache line.
inline constexpr size_t kAlignment = 64;

/// Aligned, with no defined contents, and followed by kAlignment spare bytes so that a kernel may read a whole vector
/// at the last element. Throws OutOfMemory with the size.
std::shared_ptr<std::byte> AllocateBytes(int64_t count);

/// On such memory.
std::shared_ptr<Buffer> AllocateHostBuffer(int64_t bytes);

}  // namespace weft
