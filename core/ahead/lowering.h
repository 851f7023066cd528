#pragma once

#include "backends/backend.h"

namespace weft::ahead {

/// CpuAcc, but it spells out some layers that it would leave to CpuRef, in layers that it has kernels for. That needs
/// fixed shapes, and is no faster, so `load` does without.
std::shared_ptr<const Backend> WithoutCpuRef(std::shared_ptr<const Backend> cpu);

}  // namespace weft::ahead
