#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// A matrix product as a BlockMatMul, so that its weights stay packed, if they are dequantized integers of 4 or 2 bits
/// in blocks that it can take. Otherwise null.
Value MultiplyByPacked(const Node& node, Value input, Value weights, bool isTransposed);

}  // namespace weft::onnx
