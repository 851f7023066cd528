#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft {

/// A cache line.
inline constexpr size_t kAlignment = 64;

/// Aligned, with no defined contents, and followed by kAlignment spare bytes so that a kernel may read a whole vector
/// at the last element. Throws OutOfMemory with the size.
std::shared_ptr<std::byte> AllocateBytes(int64_t count);

/// Memory that is kept from one use to the next, and only grows.
class ReusableBuffer {
 public:
  /// Growing loses the contents.
  std::byte* Reserve(int64_t count);
  std::byte* Data() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t capacity_ = -1;
};

}  // namespace weft
