#include "weft/optimize.h"

#include <algorithm>

#include "layers/control_flow.h"
#include "optimizer/optimization.h"
#include "optimizer/passes.h"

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

bool HasDevice(const std::shared_ptr<const Backend>& backend) {
  return ImplementationOf(*backend).GetDevice() != nullptr;
}

/// A loop would wait for a device in every round, so its body stays on the host.
Backends BackendsInside(const Layer& layer, Backends backends) {
  if (layer.GetType() == LayerType::Loop) std::erase_if(backends, HasDevice);
  if (backends.empty()) Fail(ErrorCode::Unsupported, Describe(layer), " needs a backend on the CPU");
  return backends;
}

const Network& SortAndInfer(Network& network) {
  network.Sort();
  network.InferTensorInfos();
  return network;
}

}  // namespace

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

Optimization::Optimization(Network network, Backends backends, const OptimizerOptions& options)
    : result_{.graph = std::move(network), .backend = backends.front()},
      backends_(std::move(backends)),
      origins_(SortAndInfer(result_.graph)) {
  AddDebugLayers(result_.graph, options);
  RemoveDeadLayers(result_.graph);
}

void Optimization::StepInPasses() {
  Network& network = result_.graph;
  if (!folder_) layerCount_ = network.GetNumLayers();
  // Folding goes through all the weights, so it can pause after each layer.
  if (kPasses[nextPass_] == FoldConstants) {
    if (!folder_) folder_.emplace(network);
    if (folder_->FoldNext()) return;
    folder_.reset();
  } else {
    kPasses[nextPass_](network);
  }
  if (network.GetNumLayers() != layerCount_) network.Sort();
  RemoveDeadLayers(network);
  ++nextPass_;
}

void Optimization::Divide() {
  Network& network = result_.graph;
  origins_.Finish(network);
  if (const auto found = std::ranges::find_if(backends_, HasDevice); found != backends_.end()) {
    result_.deviceBackend = *found;
    result_.partitions = ImplementationOf(**found).Divide(network, backends_);
  } else {
    result_.partitions = AssignBackends(network, backends_);
  }
}

bool Optimization::Step() {
  if (nextPass_ < std::size(kPasses)) {
    StepInPasses();
    return true;
  }
  if (nextPass_++ == std::size(kPasses)) {
    result_.graph.Sort();
    ImplementationOf(*result_.backend).Lower(result_.graph);
    Divide();
    return true;
  }
  for (; nextPartition_ < result_.partitions.size(); ++nextPartition_) {
    OptimizedNetwork::Partition& partition = result_.partitions[nextPartition_];
    Layer& layer = *partition.layers.front();
    const std::vector<Subgraph*> subgraphs = SubgraphsOf(layer);
    if (partition.subgraphs.size() == subgraphs.size()) continue;
    if (!inner_) {
      inner_ = std::make_unique<Optimization>((*subgraphs[partition.subgraphs.size()])->Clone(),
                                              BackendsInside(layer, backends_), OptimizerOptions{});
    } else if (!inner_->Step()) {
      partition.subgraphs.push_back(std::exchange(inner_, nullptr)->Finish());
    }
    return true;
  }
  return false;
}

OptimizedNetwork Optimization::Finish() {
  while (Step()) continue;
  return std::move(result_);
}

OptimizedNetwork Optimize(Network&& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options) {
  Backends found = FindBackends(backends, deviceSpec);
  return Optimization(std::move(network), std::move(found), options).Finish();
}

OptimizedNetwork Optimize(const Network& network, const std::vector<BackendId>& backends, const DeviceSpec& deviceSpec,
                          const OptimizerOptions& options) {
  return Optimize(network.Clone(), backends, deviceSpec, options);
}

}  // namespace weft
