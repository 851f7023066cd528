// The operators that make, read or ask for a narrow type.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// A node's first output, and the narrow type that it stands for, or 0. That is unset if it follows from the inputs.
struct Lowered {
  Value value;
  std::optional<int64_t> type;
};

/// Leaves whatever has nothing to do with narrow types to the lowering.
Lowered LowerOnNarrowTypes(Node& node, const Lowering& lowering);

}  // namespace weft::onnx
