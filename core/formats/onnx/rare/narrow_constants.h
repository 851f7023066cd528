// Constants of narrow floats. Large ones are kept as float16, which products and Gather read as it is.
#pragma once

#include "formats/onnx/operators.h"
#include "formats/onnx/rare/narrow_floats.h"

namespace weft::onnx {

/// Each element is exactly one of `elements` times the scale.
struct WidenedTensor {
  /// For a tensor whose type is a NarrowFloat.
  static WidenedTensor Read(Model& model, Message tensor);
  /// As float32.
  Value AddTo(const Composer& c) const;

  /// float16 or float32.
  Tensor elements;
  /// A power of 2.
  double scale = 1;
};

/// Rounds large constant weights as they are read, which folding the layers that round would take far longer for. They
/// are divided by a constant `divisor` first, if that is given: one number, or one for each index of the axis. Null for
/// any other tensors.
Value RoundWeights(const Node& node, const NarrowFloat& format, bool saturates, Value divisor = nullptr,
                   int64_t axis = 0);

/// A MatMul, Gemm or Gather whose weights are such float16 times a scale, with the scale moved to its result. Loading
/// would otherwise multiply them into float32. Null, with nothing changed, for any other node.
Value ScaleAfterwards(Node& node, const Lowering& lowering);

}  // namespace weft::onnx
