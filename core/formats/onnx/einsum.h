#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// Contracts the operands from left to right, each pair as one MatMul.
Value Einsum(Node& node);

}  // namespace weft::onnx
