#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/backend.h"
#include "weft/network.h"

namespace weft {

/// The backends that a Runtime has.
struct DeviceSpec {
  std::vector<BackendId> GetSupportedBackends() const;

  std::vector<std::shared_ptr<const Backend>> backends;
};

struct OptimizerOptions {
  /// Report every output of every layer to the debug callback, constants aside.
  bool debug = false;
  /// Report the layers or tensors of these names, and optimize the rest as usual.
  std::vector<std::string> debugNames;
};

/// A network that is ready to load: simplified, and divided among backends.
struct OptimizedNetwork {
  /// Layers that one backend runs as one workload. Only the last one's outputs reach memory.
  struct Partition {
    std::vector<Layer*> layers;
    std::shared_ptr<const Backend> backend;
    /// Set for arithmetic on shapes and constants, which runs when the input shapes change and not in every run.
    bool runsAtBinding = false;
    /// The layer's subgraphs, in the order of their fields.
    std::vector<OptimizedNetwork> subgraphs;

    BackendId GetBackendId() const;
    /// The one that does its main work, and after which a profile names it.
    const Layer& GetMainLayer() const;
    /// The origins of one of its layers, without a reader's wrappers that belong to another partition's operator.
    std::vector<const LayerOrigin*> GetOriginsOf(const Layer& layer) const;
    /// The names of all layers whose work it does, other than the main one's.
    std::vector<std::string> GetFusedNames() const;
  };

  void ExecuteStrategy(Strategy& strategy) const { graph.ExecuteStrategy(strategy); }

  Network graph;
  /// In the order in which they run.
  std::vector<Partition> partitions;
  /// The most preferred one, in whose buffers the host's tensors lie.
  std::shared_ptr<const Backend> backend;
  /// The one that has memory of its own, if any was asked for.
  std::shared_ptr<const Backend> deviceBackend;
};

/// Each layer goes to the first of `backends` that supports it.
OptimizedNetwork Optimize(const Network& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options = {});
/// Consumes the network, so that weights which the optimizer replaces are freed at once.
OptimizedNetwork Optimize(Network&& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options = {});

}  // namespace weft
