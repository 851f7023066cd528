#pragma once

#include <span>

#include "formats/common/model_files.h"
#include "weft/formats.h"

namespace weft {

/// ONNX has no identifier, so this only says that the bytes start as a model does.
bool IsOnnx(std::span<const std::byte> bytes);

/// Asks for every range of an external file that holds a tensor.
void WantExternalData(common::ModelFiles& files);

Network ReadOnnx(const common::ModelFiles& files, const ParseOptions& options);

}  // namespace weft
