#pragma once

#include <memory>

#include "backends/gpu/host.h"

namespace weft::js {

/// The host whose calls go to one of the carriers in web/src/gpu/carrier.ts, by its index.
std::unique_ptr<gpu::Host> CreateWebHost(uint32_t carrier);

}  // namespace weft::js
