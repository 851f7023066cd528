// An operator's lowering sees floats: its quantized inputs are dequantized before it, and its outputs quantized after.
#pragma once

#include "formats/tflite/node.h"

namespace weft::tflite {

weft::Quantization QuantizationOf(const TensorEntry& tensor);

/// Makes the node's quantized inputs and declared outputs float32. There is an entry, or null, for each of them.
void DequantizeOperands(Node& node, const Lowering& lowering, const std::vector<const TensorEntry*>& inputs,
                        const std::vector<const TensorEntry*>& outputs);

/// Turns a float32 result into the tensor that the file declares, if that is quantized.
Value QuantizeResult(const Builder& builder, Value result, const TensorEntry& tensor, DataType type);

/// Notes the scale and zero point on the slot, if the tensor has usable ones.
void DeclareQuantization(OutputSlot& slot, const TensorEntry& tensor);

/// Where input 0 is float and input 1 quantized: rounds `input`, a view of the first, to 8 bits too, with a scale for
/// each slice of the axes from `firstAxis` on. Otherwise it is returned as it is.
Value MatchWeights(const Node& node, Value input, int64_t firstAxis);

}  // namespace weft::tflite
