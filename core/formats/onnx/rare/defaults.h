#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// For an attribute of which only the default is supported.
inline void RequireDefault(Node& node, std::string_view name, int64_t fallback) {
  if (const int64_t value = node.GetInt(name, fallback); value != fallback)
    Node::Refuse(Text("a ", name, " of ", value));
}

}  // namespace weft::onnx
