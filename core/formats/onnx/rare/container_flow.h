#pragma once

#include "formats/onnx/control_flow.h"

namespace weft::onnx {

/// Adds a loop whose carried values may be sequences and optionals, and returns its outputs.
Values AddLoopOfContainers(const Node& node, Value count, Value condition, const Values& initial,
                           const BodyReader& read);

}  // namespace weft::onnx
