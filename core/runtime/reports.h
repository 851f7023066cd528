// What a loaded network tells about its last run.
#pragma once

#include "runtime/executor.h"

namespace weft {

/// The steps of subgraphs follow the If or Loop that ran them, each once, with the totals of all rounds.
std::vector<LayerProfile> ProfileOf(const Executor& executor);

struct MemoryUse {
  /// The constants, before any backend repacks them.
  int64_t weightBytes = 0;
  /// The other tensors, the caches and the scratch memory, for the shapes of the last run.
  int64_t workingBytes = 0;
};
MemoryUse MemoryUseOf(const Executor& executor);

}  // namespace weft
