// From contests between each two classes to one result for each class. The pairs come in the order (0, 1), (0, 2) and
// so on, and then (1, 2).
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

/// From each pair's share for its first class, [rows, pairs], to [rows, classes, classes]: the share of each class
/// against each other one, and 0 against itself.
Value SpreadPairs(const Node& node, Value shares, int64_t classes);

/// The probabilities, [rows, classes], that best explain such a table.
Value CouplePairs(const Node& node, Value table, int64_t classes);

}  // namespace weft::onnx
