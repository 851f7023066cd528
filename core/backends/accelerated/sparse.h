#pragma once

#include "backends/accelerated/heads.h"
#include "backends/accelerated/panels.h"

namespace weft::accelerated {

/// For a float product of the rows of an operation's input with its constant weights. Null unless enough of those are
/// zero, and there are enough rows, for skipping them to be faster.
std::unique_ptr<Head> CreateSparseProduct(const Operation& operation, const StridedMatrix& weights);

}  // namespace weft::accelerated
