// Sorting tokens by the experts that they choose.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// How often an int64 list names each expert.
Value CountChoices(const Node& node, Value choices, int64_t experts);
/// The positions that would sort a list.
Value OrderOf(const Node& node, Value list);

}  // namespace weft::onnx
