#include "formats/common/growing_bytes.h"

#include <algorithm>

#include "base/check.h"
#include "weft/tensor.h"

namespace weft::common {

void GrowingBytes::Reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  std::byte* old = memory_.release();
  auto* grown = static_cast<std::byte*>(std::realloc(old, capacity));
  memory_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) Fail(ErrorCode::OutOfMemory, "out of memory: a file needed ", capacity, " bytes");
  capacity_ = capacity;
}

std::span<std::byte> GrowingBytes::Extend(size_t count) {
  const size_t size = size_ + count;
  if (size > capacity_) Reserve(std::max(size, std::min<size_t>(capacity_ + (capacity_ / 2), kMaxFileBytes)));
  size_ = size;
  return Bytes().last(count);
}

void GrowingBytes::Append(std::span<const std::byte> bytes) {
  CopyBytes(Extend(bytes.size()).data(), bytes.data(), bytes.size());
}

}  // namespace weft::common
