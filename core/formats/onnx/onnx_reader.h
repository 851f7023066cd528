#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/formats.h"

namespace weft {

/// ONNX has no identifier, so this only says that the bytes start as a model does.
bool IsOnnx(std::span<const std::byte> bytes);

/// The network holds copies of the weights.
Network ReadOnnx(std::span<const std::byte> bytes, const ParseOptions& options);

/// The files that hold the model's external data, each once, as the model spells them.
std::vector<std::string> ListExternalFiles(std::span<const std::byte> bytes);

}  // namespace weft
