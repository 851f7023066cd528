#pragma once

#include <vector>

#include "graph/operation.h"

namespace weft {

/// Throws past kMaxSubgraphDepth.
void CheckSubgraphDepth(int depth);
/// The same for all the subgraphs of a network that itself lies `depth` deep.
void CheckNesting(const Network& network, int depth = 0);

/// The fields of the layer's descriptor that hold subgraphs. Others may share those, so replace one to change it.
std::vector<Subgraph*> SubgraphsOf(const Layer& layer);

/// The tensors that an If or Loop layer passes to its subgraphs: all that follow its first `skipped` inputs.
std::vector<const Tensor*> ArgumentsOf(const Operation& operation, size_t skipped);

/// What is known of a tensor that is one of two. Throws if their types differ.
TensorInfo EitherOf(const TensorInfo& a, const TensorInfo& b);

}  // namespace weft
