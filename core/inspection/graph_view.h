#pragma once

#include <string>
#include <vector>

#include "weft/optimize.h"

namespace weft {

/// What the JSON and DOT forms show of a network, before or after optimizing.
struct GraphView {
  struct Node {
    const Layer* layer = nullptr;
    /// Why its outputs could not be inferred, unless that is the fault of an earlier layer.
    std::string error;
    /// These two are set once the network is optimized.
    const OptimizedNetwork::Partition* partition = nullptr;
    size_t partitionIndex = 0;
  };

  /// Infers as much as it can, since a faulty network is the one most worth looking at.
  explicit GraphView(const Network& network);
  explicit GraphView(const OptimizedNetwork& network);

  std::vector<Node> nodes;

 private:
  Network inferred_;
};

/// The names of the written layers that the optimizer folded into this one.
std::vector<std::string> AbsorbedNamesOf(const Layer& layer);

/// A Constant's descriptor is left out: its output slot says as much, and a loaded network no longer has it.
std::vector<Field> FieldsToShow(const Layer& layer);

}  // namespace weft
