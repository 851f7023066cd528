#pragma once

#include <memory>
#include <optional>

#include "backends/backend.h"
#include "optimizer/support/constant_folder.h"
#include "optimizer/support/origins.h"

namespace weft {

/// The work of Optimize, in steps between which a host can pause. Each is a pass, or the folding of one layer.
class Optimization {
 public:
  Optimization(Network network, Backends backends, const OptimizerOptions& options);

  /// Takes a step, and tells whether there are more.
  bool Step();
  /// Takes all that are left.
  OptimizedNetwork Finish();

 private:
  void StepInPasses();
  void Divide();

  OptimizedNetwork result_;
  Backends backends_;
  OriginTracker origins_;
  size_t nextPass_ = 0;
  /// How many layers there were before that pass.
  size_t layerCount_ = 0;
  std::optional<ConstantFolder> folder_;
  /// The partition whose subgraphs are being optimized, and the present one of those.
  size_t nextPartition_ = 0;
  std::unique_ptr<Optimization> inner_;
};

/// Those of the ids that the host has.
Backends FindBackends(const std::vector<BackendId>& ids, const DeviceSpec& deviceSpec);

}  // namespace weft
