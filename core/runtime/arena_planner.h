#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft {

/// Gives offsets in one block of memory to buffers that are each needed for a stretch of steps.
class ArenaPlanner {
 public:
  /// Buffers must be placed in the order of their first steps.
  int64_t Place(int64_t bytes, size_t firstStep, size_t lastStep);
  int64_t TotalBytes() const { return totalBytes_; }

 private:
  struct Buffer {
    int64_t start;
    int64_t end;
    size_t lastStep;
  };

  /// Sorted by start.
  std::vector<Buffer> live_;
  int64_t totalBytes_ = 0;
};

}  // namespace weft
