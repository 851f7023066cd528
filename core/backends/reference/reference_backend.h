#pragma once

#include "backends/backend.h"

namespace weft {

/// "CpuRef": each layer's plain kernel, one layer at a time.
std::shared_ptr<const Backend> ReferenceBackend();

}  // namespace weft
