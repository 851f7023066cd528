// Growing a chain through the graph, from the layer that a backend is offered.
#pragma once

#include <functional>

#include "fusion/chain.h"

namespace weft::fusion {

/// A layer's place in the network's order, or nothing if it can't join a partition any more.
using FreePosition = std::function<std::optional<size_t>(const Layer&)>;

/// What a backend's kernels can do.
struct Abilities {
  /// How many tensors a program may read, besides what the kernel that it is attached to computes.
  size_t mostOperands;
  /// Whether there is a kernel for a layer that is not a link.
  bool (*canBeHead)(const Layer& layer);
  /// Whether links after a layer may join its partition.
  bool (*takesChain)(const Layer& layer);
  /// Whether a chain would run inside the kernel of its head, which makes rows of `columns`. Only there can it read a
  /// narrow operand.
  bool (*runsInHead)(const Chain& chain, int64_t columns);
};

/// For Backend::Claim: a layer that the backend has a kernel for, and the element-wise layers that follow it.
std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf, const Abilities& abilities);

/// Adds to a partition each Dequantize of 8 or 16 bits that only its chain reads, such as that of a shortcut.
void AbsorbWidenings(std::vector<Layer*>& layers, const FreePosition& positionOf, size_t mostOperands);

}  // namespace weft::fusion
