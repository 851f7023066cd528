// What the attention operators share. Tensors with heads are [batch, heads, sequence, features].
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

inline constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// SplitHeads gives each head of [batch, sequence, heads * features] its own axis. The next function undoes that.
Value SplitHeads(const Node& node, Value input, int64_t heads);
Value JoinHeads(const Node& node, Value input);

/// The past, if there is any, followed by the new keys or values.
Value Append(const Node& node, Value past, Value recent);

/// 0 where `isVisible`, and `fill` elsewhere. It is float32, since float16 can't hold every fill.
Value AdditiveMask(const Node& node, Value isVisible, double fill = kHidden);
/// Either may be null. The sum is float32 at least.
Value AddMasks(const Node& node, Value a, Value b);
/// Hides the keys past the mask's end.
Value ExtendMask(const Node& node, Value mask, Value keyCount);

/// A sink that takes all the weight of a query whose keys are all hidden by the type's lowest number, and of no other.
Value SinkForBlindQueries(const Node& node, DataType type);

/// Turns pairs of the first features by the angles whose cosines and sines are given, as [batch, sequence, pairs].
/// A pair is two neighbours if `isInterleaved`, and otherwise one feature from each half.
Value Rotate(const Node& node, Value input, Value cosines, Value sines, bool isInterleaved);

}  // namespace weft::onnx
