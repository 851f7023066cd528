#include "runtime/arena_planner.h"

#include <algorithm>

#include "base/memory.h"
#include "base/shape.h"

namespace weft {

// The lowest gap that fits, which keeps the working set small and so in the cache.
int64_t ArenaPlanner::Place(int64_t bytes, size_t firstStep, size_t lastStep) {
  if (bytes == 0) return 0;
  const int64_t size = RoundUp(bytes, kAlignment);
  std::erase_if(live_, [&](const Buffer& buffer) { return buffer.lastStep < firstStep; });
  int64_t start = 0;
  auto next = live_.begin();
  for (; next != live_.end() && next->start - start < size; ++next) start = next->end;
  live_.insert(next, {start, start + size, lastStep});
  totalBytes_ = std::max(totalBytes_, start + size);
  return start;
}

}  // namespace weft
