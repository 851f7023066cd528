#pragma once

#include "backends/accelerated/heads.h"

namespace weft::accelerated {

/// Whether the scalar kernel can run this element-wise layer or reduction.
bool HasScalarForm(const Layer& layer);
std::unique_ptr<Head> CreateScalarHead(const Operation& operation);

}  // namespace weft::accelerated
