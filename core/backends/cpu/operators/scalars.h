#pragma once

#include "backends/cpu/heads.h"

namespace weft::cpu {

/// Whether this is a reduction, or an element-wise layer that no chain takes, which the scalar kernel can run.
bool HasScalarForm(const Layer& layer);
/// Logic that broadcasts nothing. On its own it does 16 booleans to a vector here, and 4 in a chain.
bool IsPlainLogic(const Layer& layer);
std::unique_ptr<Head> CreateScalarHead(const Operation& operation);

}  // namespace weft::cpu
