#include "base/memory.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/check.h"
#include "base/shape.h"

namespace weft {

std::shared_ptr<std::byte> AllocateBytes(int64_t count) {
  // Not aligned_alloc, which asks for more than it keeps, so that a freed weight's hole would never fit its like.
  const int64_t padded = RoundUp(CheckedAdd(count, 2 * kAlignment), kAlignment);
  void* memory = std::in_range<size_t>(padded) ? std::malloc(static_cast<size_t>(padded)) : nullptr;
  if (memory == nullptr) Fail(ErrorCode::OutOfMemory, "out of memory: ", count, " more bytes were needed");
  const std::shared_ptr<std::byte> owner(static_cast<std::byte*>(memory), std::free);
  return {owner, owner.get() + ((0 - reinterpret_cast<uintptr_t>(memory)) % kAlignment)};
}

std::byte* ReusableBuffer::Reserve(int64_t count) {
  if (count > capacity_) {
    memory_.reset();
    capacity_ = -1;
    memory_ = AllocateBytes(count);
    capacity_ = count;
  }
  return memory_.get();
}

}  // namespace weft
