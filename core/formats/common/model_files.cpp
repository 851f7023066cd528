#include "formats/common/model_files.h"

#include <algorithm>

#include "base/check.h"

namespace weft::common {

void GrowingBytes::Reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  std::byte* old = memory_.release();
  auto* grown = static_cast<std::byte*>(std::realloc(old, capacity));
  memory_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) Fail(ErrorCode::OutOfMemory, "out of memory: a file needed ", capacity, " bytes");
  capacity_ = capacity;
}

void GrowingBytes::Append(std::span<const std::byte> bytes) {
  const size_t size = size_ + bytes.size();
  if (size > capacity_) Reserve(std::max(size, std::min<size_t>(capacity_ + (capacity_ / 2), kMaxFileBytes)));
  CopyBytes(memory_.get() + size_, bytes.data(), bytes.size());
  size_ = size;
}

}  // namespace weft::common
