// What the lowerings of quantized operators share. A tensor's scale and zero point are the two inputs after it, unless
// they are named.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// Makes a scale or zero point broadcast against `x`. It may be null, one value, or one for each index of an axis.
Value PerAxis(const Node& node, Value parameter, Value x, int64_t axis);
/// For QuantizeLinear and DequantizeLinear, which may also have a scale and zero point for each block along the axis.
Value Spread(Node& node, Value parameter);

/// An input that is the scale of the named tensor, as float32. One that is not usable fails the load, or the run
/// if it is one of the model's inputs.
Value ScaleAt(const Node& node, size_t input, std::string_view tensor);

/// The input as floats.
Value DequantizeInput(const Node& node, size_t input);
/// To the scale at that input and the zero point after it. With no zero point, the result has the given type.
Value QuantizeTo(const Node& node, Value real, size_t scale, DataType type);

/// The int32 sums of 8-bit matrices. The zero points may be null, or one for each row of `a` or column of `b`.
Value MultiplyIntegers(const Node& node, Value a, Value zeroOfA, Value b, Value zeroOfB, Value bias = nullptr);

struct DynamicallyQuantized {
  Value integers;
  Value scale;
  Value zeroPoint;
};
/// What DynamicQuantizeLinear gives.
DynamicallyQuantized QuantizeDynamically(const Node& node, Value input);

}  // namespace weft::onnx
