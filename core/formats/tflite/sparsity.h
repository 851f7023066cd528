#pragma once

#include "formats/tflite/file.h"

namespace weft::tflite {

/// Spreads the stored elements of a sparse tensor among zeros.
Tensor Densify(const TensorEntry& tensor, const TensorInfo& info, std::span<const std::byte> stored,
               common::Expansion& expansion);

}  // namespace weft::tflite
