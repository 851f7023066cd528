#include "weft/optimize.h"

#include <algorithm>

#include "backends/backend.h"
#include "layers/control_flow.h"
#include "optimizer/passes.h"
#include "optimizer/support/origins.h"

namespace weft {
namespace {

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

bool HasDevice(const std::shared_ptr<const Backend>& backend) {
  return ImplementationOf(*backend).GetDevice() != nullptr;
}

/// A loop would wait for a device in every round, so its body stays on the host.
Backends BackendsInside(const Layer& layer, Backends backends) {
  if (layer.GetType() == LayerType::Loop) std::erase_if(backends, HasDevice);
  if (backends.empty()) Fail(ErrorCode::Unsupported, Describe(layer), " needs a backend on the CPU");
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
  if (const auto found = std::ranges::find_if(backends, HasDevice); found != backends.end()) {
    optimized.deviceBackend = *found;
    optimized.partitions = ImplementationOf(**found).Divide(optimized.graph, backends);
  } else {
    optimized.partitions = AssignBackends(optimized.graph, backends);
  }
  for (OptimizedNetwork::Partition& partition : optimized.partitions) {
    Layer& layer = *partition.layers.front();
    for (const Subgraph* subgraph : SubgraphsOf(layer)) {
      partition.subgraphs.push_back(OptimizeFor((*subgraph)->Clone(), BackendsInside(layer, backends), {}));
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
