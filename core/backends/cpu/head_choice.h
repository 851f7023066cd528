// Which layers CpuAcc has kernels for, other than the element-wise ones.
#pragma once

#include <memory>

#include "backends/cpu/heads.h"

namespace weft::cpu {

using HeadFactory = std::unique_ptr<Head> (*)(const Operation&);

/// Null if it has none for this layer.
HeadFactory FindHeadFactory(const Layer& layer);
/// Whether there is one, and it can pack these weights. Ask while the graph still holds them.
bool CanBeHead(const Layer& layer);
/// Whether element-wise layers after it may join its partition.
bool TakesChain(const Layer& layer);

}  // namespace weft::cpu
