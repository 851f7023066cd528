#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft {

/// A block of memory that a backend has allocated. A tensor's place is a buffer and an offset.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  Buffer(std::byte* data, int64_t size) : data_(data), size_(size) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// Where the host sees it.
  std::byte* Data() const { return data_; }
  int64_t Size() const { return size_; }

  /// How many elements each tensor in it has that outlives a run. An arena holds none.
  std::vector<size_t> keptCounts;

 private:
  std::byte* data_;
  int64_t size_;
};

}  // namespace weft
