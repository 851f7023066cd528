// What can be checked and known about a network before it has inputs.
#pragma once

#include <unordered_set>

#include "graph/operation.h"
#include "weft/network.h"

namespace weft {

/// Checks a layer whose producers have been inferred, and fills in what is known of its outputs.
/// Small results that are the same in every run are computed too, so that shapes made by arithmetic are known.
void InferOutputs(const Layer& layer);

/// Whether every layer that it reads is in the set.
bool HasAllSourcesIn(const Layer& layer, const std::unordered_set<const Layer*>& layers);

/// Whether a tensor is a short list of integers, as arithmetic on shapes yields.
bool MayHoldSizes(const Tensor& tensor);
/// Runs a layer that only rearranges such lists on stand-ins for the elements that are not constant. Gives nothing for
/// any other layer. The operation's fields must be filled in, and it can't be used again.
std::optional<Ints> MoveSizes(Operation& operation, const std::function<Ints(const OutputSlot&)>& standInsOf);

/// No two inputs, and no two outputs, may share a binding id or a key.
void CheckBindings(const Network& network);

/// Of an Input or Output layer.
BindingId BindingIdOf(const Layer& layer);
/// What a run calls an Input or Output layer: its name, or its binding id if it has none.
std::string KeyOf(const Layer& layer);

/// Whether the input, which supplies a field, is a constant that the field would hold exactly.
bool CanBecomeField(const Layer& layer, size_t slot);
/// Whether the descriptor says it all: no input supplies a field.
bool HasFixedFields(const Layer& layer);

/// Whether the outputs are a function of the inputs alone, which the reference kernel can compute at any time.
bool IsPure(const Layer& layer);

}  // namespace weft
