#pragma once

#include <functional>
#include <optional>

#include "optimizer/optimization.h"
#include "runtime/executor.h"

namespace weft::js {

/// What a model is loaded from.
struct Recipe {
  Network network;
  std::vector<BackendId> backends;
  OptimizerOptions options;
  StateOptions state;
};

/// Loads a recipe into the runtime, in steps between which the page can respond.
class Loading {
 public:
  /// On those of its backends that are in `spec`. Unless it is consumed, the recipe can be loaded again.
  Loading(Recipe& recipe, const DeviceSpec& spec, bool consumes);

  /// The last step returns the network.
  std::optional<NetworkId> Step();

  /// If set, it may change the optimized network.
  std::function<void(OptimizedNetwork&)> arrange;

 private:
  const Recipe* recipe_;
  std::unique_ptr<Optimization> optimization_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace weft::js
