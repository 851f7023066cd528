#pragma once

#include "formats/common/model_files.h"

namespace weft::onnx {

/// What it leaves of a file is still an ONNX model, but for one thing. Where a tensor's elements are set apart, their
/// field holds 64 bits in their place: their offset in the file.
std::unique_ptr<common::Splitter> CreateSplitter();

}  // namespace weft::onnx
