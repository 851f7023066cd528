#include "gpu/reloading.h"

#include <algorithm>

#include "graph/inference.h"
#include "values.h"

namespace weft::js {
namespace {

std::vector<BackendId> BackendsInUse(const Recipe& recipe, bool isOnGpu) {
  const std::vector<BackendId> supported = TheRuntime().GetDeviceSpec().GetSupportedBackends();
  std::vector<BackendId> ids;
  for (const BackendId& id : recipe.backends) {
    if (id == "GpuAcc" ? isOnGpu : std::ranges::count(supported, id) > 0) ids.push_back(id);
  }
  return ids;
}

/// The binding ids of the model's inputs or outputs, in the order that JavaScript knows, or else in the graph's.
std::vector<BindingId> OrderOf(LayerType side, const ModelHandle& model, const Network& graph) {
  std::vector<BindingId> ids;
  if (model.executor != nullptr) {
    for (const Port& port : side == LayerType::Input ? model.executor->Inputs() : model.executor->Outputs())
      ids.push_back(port.bindingId);
    return ids;
  }
  for (const Layer* layer : graph.GetLayers()) {
    if (layer->GetType() == side) ids.push_back(BindingIdOf(*layer));
  }
  return ids;
}

/// Ports come in the order of their partitions, which GpuAcc sorts by the trips that they wait for.
void OrderPorts(OptimizedNetwork& network, const ModelHandle& model) {
  std::vector<OptimizedNetwork::Partition>& partitions = network.partitions;
  const auto find = [&](LayerType side, BindingId id) {
    return std::ranges::find_if(partitions, [&](const OptimizedNetwork::Partition& partition) {
      return partition.layers.back()->GetType() == side && BindingIdOf(*partition.layers.back()) == id;
    });
  };
  auto next = partitions.begin();
  for (const BindingId id : OrderOf(LayerType::Input, model, network.graph)) {
    const auto input = find(LayerType::Input, id);
    std::rotate(next++, input, input + 1);
  }
  for (const BindingId id : OrderOf(LayerType::Output, model, network.graph)) {
    const auto output = find(LayerType::Output, id);
    std::rotate(output, output + 1, partitions.end());
  }
}

}  // namespace

bool AllowsCpu(const Recipe& recipe) { return !BackendsInUse(recipe, false).empty(); }

std::unique_ptr<Loading> StartLoading(const ModelHandle& model, const Connection* gpu) {
  Recipe& recipe = *model.recipe;
  DeviceSpec spec = TheRuntime().GetDeviceSpec();
  if (gpu != nullptr) spec.backends.push_back(gpu->backend);
  auto loading = std::make_unique<Loading>(recipe, spec, /*consumes=*/!AllowsCpu(recipe));
  loading->arrange = [&model](OptimizedNetwork& network) { OrderPorts(network, model); };
  return loading;
}

void SwitchNetwork(ModelHandle& model, NetworkId network) {
  if (model.executor == nullptr) return UseNetwork(model, network);
  Executor& next = ExecutorOf(TheRuntime(), network);
  next.GetState().TakeOver(model.executor->GetState());
  next.Context().debugCallback = model.executor->Context().debugCallback;
  next.Context().isProfiling = model.executor->Context().isProfiling;
  // Its profile has other rows.
  model.profiledRuns = 0;
  TheRuntime().UnloadNetwork(model.id);
  UseNetwork(model, network);
}

void Settle(ModelHandle& model, bool isOnGpu, const std::string& reason) {
  model.choice.set(FromString("backends"), FromStrings(BackendsInUse(*model.recipe, isOnGpu)));
  model.choice.set(FromString("backendsReason"), reason.empty() ? val::undefined() : FromString(reason));
  model.choice.set(FromString("isChoosing"), val(false));
  if (!isOnGpu || !AllowsCpu(*model.recipe)) model.recipe.reset();
}

}  // namespace weft::js
