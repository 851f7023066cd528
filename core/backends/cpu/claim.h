#pragma once

#include "backends/backend.h"

namespace weft::cpu {

/// Backend::Claim for CpuAcc: a layer that it has kernels for, and the element-wise layers that follow it.
std::vector<Layer*> Claim(Layer& first, const Backend::FreePosition& positionOf);

}  // namespace weft::cpu
