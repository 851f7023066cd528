#pragma once

#include <optional>

#include "formats/common/bounds.h"
#include "formats/onnx/message.h"
#include "weft/formats.h"

namespace weft::onnx {

/// From ONNX's number for it. Throws Unsupported, with its name, for a type that we lack.
DataType ToDataType(int64_t code);

/// Of a graph's input. Sizes that are named, missing or negative are open.
TensorInfo ReadTensorInfo(Message value);

/// The file that holds a tensor's elements, if it is not the model's own.
std::optional<std::string> ExternalFileOf(Message tensor);

/// These copy the elements out of the file.
Tensor ReadTensor(Message message, const ParseOptions& options);
Tensor ReadSparseTensor(Message sparse, const ParseOptions& options, common::Expansion& expansion);

}  // namespace weft::onnx
