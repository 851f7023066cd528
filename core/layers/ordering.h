// Sorting for the reference kernels, written once for all types, since each copy of a sort is kilobytes of code.
#pragma once

#include <functional>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// A number for each element that sorts as the element does. A NaN is the largest.
std::vector<uint64_t> SortKeysOf(const Tensor& tensor);

/// The first `kept` of the numbers from 0 to count - 1, in the given order. Equal ones stay as they are.
std::vector<size_t> SortedPositions(size_t count, size_t kept, const std::function<bool(size_t, size_t)>& isBefore);

}  // namespace weft
