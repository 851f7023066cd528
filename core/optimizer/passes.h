// Each pass takes a sorted network whose infos are inferred, and keeps them right for the layers that it adds.
// It may leave dead layers and an unsorted order: Optimize tidies up after it.
#pragma once

#include "weft/optimize.h"

namespace weft {

/// Adds a Debug layer to each tensor that is watched. Being one more reader, it keeps the tensor from being fused away.
void AddDebugLayers(Network& network, const OptimizerOptions& options);

/// Replaces what depends on constants alone with its value, and writes constant inputs into the fields they supply.
void FoldConstants(Network& network);

/// Removes layers that lead to no Output or Debug layer. Inputs stay.
void RemoveDeadLayers(Network& network);

/// Moves zero padding of the spatial axes into the convolution or pooling that reads it.
void FoldPadding(Network& network);

/// Moves constant multiplies and adds, such as a bias or batch normalization, into the weights and bias before them.
void FoldScaleAndShift(Network& network);

/// Divides the layers among the backends, which fuse what they can.
std::vector<OptimizedNetwork::Partition> AssignBackends(const Network& network,
                                                        const std::vector<std::shared_ptr<const Backend>>& backends);

}  // namespace weft
