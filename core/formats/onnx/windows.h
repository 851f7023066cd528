#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// What a Conv node with these operands does, in ONNX's layout. The bias may be null.
Value Convolve(Node& node, Value input, Value weights, Value bias);

/// What the ONNX nodes of these names do, also in ONNX's layout.
Value AveragePool(Node& node, Value input);
Value GlobalAveragePool(Node& node, Value input);

}  // namespace weft::onnx
