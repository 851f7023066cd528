#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft {

class Device;

/// A block of memory that a backend has allocated. A tensor's place is a buffer and an offset.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  Buffer(std::byte* data, int64_t size) : data_(data), size_(size) {}
  Buffer(Device& device, int64_t size) : device_(&device), size_(size) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// Where the host sees it, or else the device that holds it. The other is null.
  std::byte* Data() const { return data_; }
  Device* GetDevice() const { return device_; }
  int64_t Size() const { return size_; }

  /// How many elements each tensor in it has that outlives a run. An arena holds none.
  std::vector<size_t> keptCounts;

 private:
  std::byte* data_ = nullptr;
  Device* device_ = nullptr;
  int64_t size_;
};

}  // namespace weft
