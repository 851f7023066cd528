#include "base/memory.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/check.h"
#include "base/shape.h"

namespace weft {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(std::shared_ptr<std::byte> memory, int64_t size)
      : Buffer(memory.get(), size), memory_(std::move(memory)) {}

 private:
  std::shared_ptr<std::byte> memory_;
};

}  // namespace

std::shared_ptr<std::byte> AllocateBytes(int64_t count) {
  // Not aligned_alloc, which asks for more than it keeps, so that a freed weight's hole would never fit its like.
  const int64_t padded = RoundUp(CheckedAdd(count, 2 * kAlignment), kAlignment);
  void* memory = std::in_range<size_t>(padded) ? std::malloc(static_cast<size_t>(padded)) : nullptr;
  if (memory == nullptr) Fail(ErrorCode::OutOfMemory, "out of memory: ", count, " more bytes were needed");
  const std::shared_ptr<std::byte> owner(static_cast<std::byte*>(memory), std::free);
  std::byte* start = owner.get() + ((0 - reinterpret_cast<uintptr_t>(memory)) % kAlignment);
  // A kernel's unused lanes compute on the spare bytes. What the heap left there is often subnormal, which is slow.
  std::fill_n(start + count, kAlignment, std::byte{});
  return {owner, start};
}

std::shared_ptr<Buffer> AllocateHostBuffer(int64_t bytes) {
  return std::make_shared<HostBuffer>(AllocateBytes(bytes), bytes);
}

}  // namespace weft
