// What passes use to look at a network and change it.
#pragma once

#include "graph/builder.h"

namespace weft {

/// Null unless the tensor is the same in every run and its elements are at hand.
const Tensor* ConstantOf(const OutputSlot* slot);

/// Null unless exactly one input reads the slot.
Layer* OnlyReaderOf(const OutputSlot& slot);

/// Connects an input to another source, or with null to none. A constant that loses its last reader is freed.
void Reconnect(InputSlot& input, OutputSlot* source);

/// Cuts a layer that nothing reads any more off its inputs, so that their other readers can be seen to be alone.
void Detach(Layer& layer);

/// Notes, for profiles and drawings, that `heir` now does the work of `absorbed`.
void RecordAbsorbed(Layer& heir, const Layer& absorbed);

}  // namespace weft
