#include "base/memory.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/check.h"
#include "base/shape.h"

namespace weft {

std::shared_ptr<std::byte> AllocateBytes(int64_t count) {
  const int64_t padded = RoundUp(CheckedAdd(count, kAlignment), kAlignment);
  void* memory = std::in_range<size_t>(padded) ? std::aligned_alloc(kAlignment, static_cast<size_t>(padded)) : nullptr;
  if (memory == nullptr) Fail(ErrorCode::OutOfMemory, "out of memory: ", count, " more bytes were needed");
  return {static_cast<std::byte*>(memory), std::free};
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
