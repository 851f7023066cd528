#pragma once

#include "backends/cpu/heads.h"
#include "backends/cpu/weights/panels.h"

namespace weft::cpu {

/// For a float product of the rows of an operation's input with its constant weights. Null unless enough of those are
/// zero, and there are enough rows, for skipping them to be faster.
std::unique_ptr<Head> CreateSparseProduct(const Operation& operation, const StridedMatrix& weights);

}  // namespace weft::cpu
