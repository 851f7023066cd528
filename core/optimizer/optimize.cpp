#include "weft/optimize.h"

#include <algorithm>

#include "backends/backend.h"
#include "layers/control_flow.h"
#include "optimizer/passes.h"
#include "optimizer/support/origins.h"

namespace weft {
namespace {

using Backends = std::vector<std::shared_ptr<const Backend>>;

constexpr void (*kPasses[])(Network&) = {
    ExposeNarrowWeights,
    ComputeInFloat32,
    KeepIntegers,
    FoldConstants,
    RecognizeDilation,
    SimplifyShapes,
    SliceConstantIndices,
    MergeDuplicates,
    SimplifyLayers,
    RecognizeFormulas,
    RecognizeAttention,
    ShortenDecoderLayers,
    CancelTransposes,
    SimplifyLayers,
    MergeDuplicates,
    // A normalization over channels can be seen only once they are last.
    RecognizeFormulas,
    GatherOneHotProducts,
    FoldPadding,
    FoldScaleAndShift,
    DropUnreadChannels,
    ConvolveBeforeUpsampling,
    TakeOverNarrowWeights,
    // The passes above would fold its whole numbers and their scales together.
    Requantize,
    WidenTransposeConvolutions,
    KeepCachesNarrow,
};

Backends FindBackends(const std::vector<BackendId>& ids, const DeviceSpec& deviceSpec) {
  if (ids.empty()) Fail(ErrorCode::InvalidArgument, "the list of backends is empty");
  const std::vector<BackendId> supported = deviceSpec.GetSupportedBackends();
  Backends backends;
  for (const BackendId& id : ids) {
    const auto found = std::ranges::find(supported, id);
    if (found != supported.end()) {
      backends.push_back(deviceSpec.backends[static_cast<size_t>(found - supported.begin())]);
    } else if (!DependsOnHost(id)) {
      Fail(ErrorCode::InvalidArgument, "there is no backend '", id, "' here, only ", Join(supported));
    }
  }
  if (backends.empty())
    Fail(ErrorCode::InvalidArgument, "there is no backend '", ids[0], "' here, only ", Join(supported));
  return backends;
}

OptimizedNetwork OptimizeFor(Network network, const Backends& backends, const OptimizerOptions& options) {
  network.Sort();
  network.InferTensorInfos();
  const OriginTracker origins(network);
  AddDebugLayers(network, options);
  RemoveDeadLayers(network);
  for (const auto pass : kPasses) {
    const size_t count = network.GetNumLayers();
    pass(network);
    if (network.GetNumLayers() != count) network.Sort();
    RemoveDeadLayers(network);
  }
  network.Sort();
  ImplementationOf(*backends.front()).Lower(network);
  origins.Finish(network);

  OptimizedNetwork optimized{.graph = std::move(network), .backend = backends.front()};
  optimized.partitions = AssignBackends(optimized.graph, backends);
  for (OptimizedNetwork::Partition& partition : optimized.partitions) {
    for (const Subgraph* subgraph : SubgraphsOf(*partition.layers.front())) {
      partition.subgraphs.push_back(OptimizeFor((*subgraph)->Clone(), backends, {}));
    }
  }
  return optimized;
}

}  // namespace

OptimizedNetwork Optimize(Network&& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options) {
  const Backends found = FindBackends(backends, deviceSpec);
  return OptimizeFor(std::move(network), found, options);
}

OptimizedNetwork Optimize(const Network& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options) {
  return Optimize(network.Clone(), backends, deviceSpec, options);
}

}  // namespace weft
