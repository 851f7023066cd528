#pragma once

#include <cstdint>
#include <memory>

#include "weft/tensor.h"

namespace weft {

/// Memory that the host can't address. Work on it is queued, and is done in order.
class Device {
 public:
  virtual ~Device() = default;

  /// Makes a buffer on the device. Its contents are undefined.
  virtual std::shared_ptr<Buffer> Allocate(int64_t bytes) = 0;
  /// Both lie on this device, and `to` is dense.
  virtual void Copy(const Tensor& from, const Tensor& to) = 0;
};

}  // namespace weft
