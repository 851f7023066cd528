// Constants of 4 or 2 bits, and those with a scale for each block. Lowerings get layers that unpack them. Those that
// can work on the bytes ask for these instead, and the optimizer drops the unpacking if nothing else reads it.
#pragma once

#include "formats/tflite/graph_reader.h"

namespace weft::tflite {

class PackedWeights {
 public:
  /// A matrix whose rows each start at a new byte. An element stands for (field - zeroPoint) * scale.
  struct Matrix {
    int64_t bits;
    /// The unsigned fields, low bits first.
    Value bytes;
    /// [rows, blocks], as float32. Without zero points they are 2 ^ (bits - 1).
    Value scales = nullptr;
    Value zeroPoints = nullptr;
  };

  Value Add(File& file, GraphReader& reader, const Composer& c, const TensorEntry& tensor);
  /// What a float32 tensor was unpacked and dequantized from, if that is such a matrix.
  std::optional<Matrix> FindMatrix(const Composer& c, Value floats) const;

 private:
  Value AddFields(File& file, const Composer& c, const TensorEntry& tensor, int64_t bits);

  /// By the guid of the layer that unpacks them. Only those with blocks have their scales here.
  std::map<LayerGuid, Matrix> sources_;
  /// By the place of their bytes in the file, and what was done to those.
  std::map<std::tuple<const std::byte*, size_t, uint8_t>, Tensor> fields_;
};

}  // namespace weft::tflite
