#pragma once

#include "formats/common/bounds.h"
#include "formats/common/model_files.h"
#include "formats/onnx/message.h"

namespace weft::onnx {

/// From ONNX's number for it. Throws Unsupported, with its name, for a type that we lack.
DataType ToDataType(int64_t code);

/// Of a graph's input. Sizes that are named, missing or negative are open. `holder` takes the place of a type that we
/// lack.
TensorInfo ReadTensorInfo(Message value, std::optional<DataType> holder = {});

/// If another file holds the tensor's elements, asks for their range of it.
void WantIfExternal(Message tensor, common::ModelFiles& files);

/// Elements that were set apart as they arrived are shared, and the rest are copied.
Tensor ReadTensor(Message message, const common::ModelFiles& files);
/// The same, but a type that we lack comes as a list of its bytes, or bfloat16 as uint16, and is not refused.
Tensor ReadStoredTensor(Message message, const common::ModelFiles& files);
Tensor ReadSparseTensor(Message sparse, const common::ModelFiles& files, common::Expansion& expansion);

}  // namespace weft::onnx
