#pragma once

#include "formats/onnx/body.h"
#include "formats/onnx/node.h"

namespace weft::onnx {

/// The most tensors that the reader keeps in a list.
inline constexpr int64_t kMaxListLength = 4096;

/// How many tensors a SplitToSequence gives, or kOpen unless it can be a list.
int64_t CountParts(Node& node);

/// Throws Unsupported if the node has a container where its lowering, which may be null, would take it for a tensor.
void RefuseStrayContainers(const Node& node, const Lowering* lowering);

}  // namespace weft::onnx
