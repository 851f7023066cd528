// ONNX has no atan2, so PyTorch exports it as
//     x < 0 ? (y > 0 ? atan(y / x) + pi : atan(y / x) - pi) : atan(y / x)
// which gives -pi on the negative axis and NaN at the origin, where the model was trained with pi and 0.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// The true atan2 if the node is the outer Where of that formula, and otherwise null.
Value RecognizeAtan2(const Node& node);

}  // namespace weft::onnx
