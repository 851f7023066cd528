// What passes use to look at a network and change it.
#pragma once

#include "base/shape.h"
#include "graph/builder.h"
#include "graph/inference.h"
#include "optimizer/support/origins.h"

namespace weft {

inline const Shape& ShapeOf(const OutputSlot* slot) { return slot->GetTensorInfo().shape; }
inline size_t RankOf(const OutputSlot* slot) { return ShapeOf(slot).size(); }
inline DataType TypeOf(const OutputSlot* slot) { return slot->GetTensorInfo().type; }

/// Null unless the tensor is the same in every run and its elements are at hand.
const Tensor* ConstantOf(const OutputSlot* slot);
/// The value of a constant that has one element.
std::optional<double> ScalarOf(const OutputSlot* slot);

/// The descriptor of the layer that yields a tensor, or null if that is of another type.
template <class D>
const D* MadeBy(const OutputSlot* slot) {
  return slot->GetLayer().GetDescriptor().If<D>();
}
/// An input of the layer that yields a tensor.
inline Value OperandOf(const OutputSlot* slot, size_t index = 0) { return slot->GetLayer().GetSource(index); }

/// The float16 tensor that this one is a widening of, or null.
Value NarrowFormOf(const OutputSlot* wide);

std::optional<BinaryOperation> BinaryOperationOf(const Layer& layer);
/// The least and the greatest result of the Relu or BoundedRelu that yields a tensor.
std::optional<std::pair<double, double>> ClampOf(const OutputSlot* slot);
/// A convolution of either kind, or a matrix product.
bool IsProduct(const Layer& layer);
/// A convolution with constant weights that takes each pixel by itself.
bool IsPointwise(const Layer& layer);
/// A Pad that can only fill with zeros, however many.
bool FillsWithZeros(const Layer& layer);
/// Whether each output element depends only on the same element of each input, once those are broadcast.
bool IsElementwise(const Layer& layer);
/// A Quantize or Dequantize. They are element-wise too, but may leave inputs out, and their first gives the shape.
bool ChangesRepresentation(const Layer& layer);
bool IsView(const Layer& layer);
/// Whether the rank of every input and output is known.
bool HasRanks(const Layer& layer);
/// Whether it has outputs and nothing reads them. An Input layer never is.
bool IsDead(const Layer& layer);

Producers SourcesOf(const Layer& layer);
/// Null unless exactly one input reads the slot.
Layer* OnlyReaderOf(const OutputSlot& slot);

/// Connects an input to another source, or with null to none. A constant that loses its last reader is freed.
void Reconnect(InputSlot& input, OutputSlot* source);

/// Cuts a layer that nothing reads any more off its inputs, so that their other readers can be seen to be alone.
void Detach(Layer& layer);

/// Moves a tensor's readers, its declared info and its origin to another that has the same value.
void Redirect(OutputSlot& tensor, Value replacement);
/// Detaches a layer if it is dead, and so on for those that this leaves dead, as absorbed by `heir`.
void Retire(Layer& dead, Layer& heir);
/// Redirects the tensor's readers, and then retires the layer that made it.
void Replace(OutputSlot& tensor, Value replacement);

/// Adds a layer, or a constant in its place if its inputs are constant.
Value AddFolded(const Builder& builder, const Descriptor& descriptor, const Producers& inputs);

/// Returns a replacement for the layer's first output, or null.
using Rule = Value (*)(const Builder& builder, Layer& layer);
/// Tries a rule on each layer in turn that has an output, is not dead, and whose ranks are known.
void RewriteLayers(Network& network, Rule rule);

}  // namespace weft
