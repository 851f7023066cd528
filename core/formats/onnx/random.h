#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// The layer that gives a random operator its noise, with the node's seed if it has one.
inline RandomDescriptor NoiseOf(Node& node) {
  return node.Has("seed") ? RandomDescriptor{node.GetReal("seed")} : RandomDescriptor{};
}

}  // namespace weft::onnx
