#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// Throws Unsupported if the node has a sequence where its lowering, which may be null, would take it for a tensor.
void RefuseStraySequences(const Node& node, const Lowering* lowering);

}  // namespace weft::onnx
