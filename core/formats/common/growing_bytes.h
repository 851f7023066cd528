#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>

namespace weft::common {

/// Unlike a vector, it grows in place where the heap allows, and not beside a copy of itself.
class GrowingBytes {
 public:
  void Reserve(size_t capacity);
  /// Adds this many bytes, with no defined contents. They move when more are added.
  std::span<std::byte> Extend(size_t count);
  void Append(std::span<const std::byte> bytes);
  void CutTo(size_t size) { size_ = size; }
  std::span<std::byte> Bytes() const { return {memory_.get(), size_}; }

 private:
  std::unique_ptr<std::byte, void (*)(void*)> memory_{nullptr, std::free};
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weft::common
