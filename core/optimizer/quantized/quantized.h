// What the passes for quantized networks share.
#pragma once

#include "graph/quantizing.h"
#include "optimizer/support/rewriting.h"

namespace weft {

/// The operands of a Dequantize layer. The last two may be null.
struct Dequantized {
  Value integers;
  Value scale;
  Value zeroPoint;

  /// Nothing unless a Dequantize yields the tensor.
  static std::optional<Dequantized> Of(const OutputSlot* tensor);

  /// Whether all elements share one scale and one zero point.
  bool IsPerTensor() const;
  /// The scale, if it is one constant. A missing one is 1.
  std::optional<double> ConstantScale() const;
  /// The bounds of (x - zero point), for an x within `bounds`.
  IntegerBounds BoundsOfDifference(IntegerBounds bounds) const;
  Value Build(const Builder& builder) const;
  /// Like Build, but it only subtracts the zero point and doesn't scale.
  Value WholeNumbers(const Builder& builder) const;
};

bool HasQuantization(const Network& network);

/// Whether each output element is a copy of one of the first input's, wherever the other inputs put it.
bool OnlyMovesElements(const Layer& layer);

/// Whether a convolution has groups, and they are too small to fill the integer kernels' steps and panels.
bool HasSmallGroups(const Layer& convolution);

/// Whether it is a Resize or a Pooling each of whose results is one of its inputs.
bool OnlyPicksElements(const Layer& layer);

/// The integers that a Quantize would give back unchanged, if `input` was dequantized from them. Otherwise null.
Value FindUnchanged(const Layer& quantize, const OutputSlot* input);

/// What is sure of a tensor's integers, from the Quantize layers that they come from, or else from their type.
IntegerBounds FindBounds(const OutputSlot* integers);

/// Whether a scale is the same along each axis of a tensor of this rank but one.
bool VariesOnlyAlong(const OutputSlot* scale, size_t rank, size_t axis);

/// Multiplies two scales, where null stands for 1.
Value MultiplyScales(const Builder& builder, Value a, Value b);

/// Does to a scale or a zero point, which may be null, what the layer does to the elements.
Value MoveParameter(const Builder& builder, const Layer& layer, Value parameter);

/// Moves a Dequantize from before a layer that only moves elements to after it. Null if that can't be done.
Value DequantizeLater(const Builder& builder, Layer& layer);

/// Replaces a product of dequantized 8-bit tensors with the Dequantize of an integer product, or gives null.
Value MultiplyIntegers(const Builder& builder, const Layer& layer);

/// For a Quantize: replaces the function that leads to it with a table, or gives null.
Value LookUpActivation(const Builder& builder, Layer& quantize);

/// For a Quantize: makes the average, resize or softmax before it from exact sums, so that no backend's order of
/// additions can tip a rounding. Changes its input, if anything.
void SumExactly(const Builder& outer, Layer& quantize);

}  // namespace weft
