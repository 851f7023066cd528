#pragma once

#include "formats/onnx/message.h"

namespace weft::onnx {

/// Producers before their consumers, and otherwise as given. ONNX asks for that order, but tools that edit models
/// often break it. A node in a cycle comes before one that it needs, and so fails when it is read.
std::vector<Message> SortNodes(const std::vector<Message>& nodes);

}  // namespace weft::onnx
