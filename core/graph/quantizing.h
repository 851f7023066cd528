// What readers and passes share to spell out quantization.
#pragma once

#include <string_view>

#include "graph/builder.h"
#include "layers/quantize.h"

namespace weft {

/// Whether each is positive and finite.
bool AreUsableScales(const Reals& scales);
/// Throws, with the tensor's name, unless the scales are usable and each zero point fits the type.
void CheckQuantization(const Quantization& quantization, DataType type, std::string_view name);

/// Notes what a tensor's integers stand for, for whoever gives, takes or watches it.
void DeclareQuantization(OutputSlot& tensor, Quantization quantization);

/// The whole number that a zero point holds throughout, if that is known. A missing one is 0.
std::optional<double> UniformZeroPoint(const OutputSlot* zeroPoint);

/// An integer product's input: 8-bit integers less their zero point, which may be null, as int16.
Value Center(const Builder& builder, Value integers, Value zeroPoint);
/// The same for its weights, which stay int8 if there is nothing to subtract.
Value CenterWeights(const Builder& builder, Value integers, Value zeroPoint);

/// How to quantize a tensor while the network runs, so that 255 steps span its values and zero.
struct DynamicRange {
  Value scale;
  /// How far below zero the values reach.
  Value depth;
};
/// Over the given axes, which are kept; or over all, as scalars.
DynamicRange FindDynamicRange(const Builder& builder, Value input, const Ints& axes = {});

}  // namespace weft
