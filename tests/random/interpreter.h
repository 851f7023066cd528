#pragma once

// The reference: a network's layers one by one, with no optimizer, executor or arena.
#include <unordered_map>

#include "dice.h"

namespace weft::testing {

using Tensors = std::vector<Tensor>;
using TensorsBySlot = std::unordered_map<const OutputSlot*, Tensor>;

/// Adds the layer's outputs to the tensors. With `noise`, floats are put off by a few times their rounding error,
/// but for zeros, whole numbers and the like that plain arithmetic gives exactly.
void Interpret(const Layer& layer, TensorsBySlot& tensors, Dice* noise = nullptr);

/// Every tensor of a sorted network. The inputs are listed by binding id.
TensorsBySlot InterpretLayers(const Network& network, const Tensors& inputs, Dice* noise = nullptr);

/// The inputs and the results are listed by binding id.
Tensors Interpret(const Network& network, const Tensors& inputs, Dice* noise = nullptr);

}  // namespace weft::testing
