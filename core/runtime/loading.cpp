#include <algorithm>
#include <unordered_map>

#include "graph/inference.h"
#include "layers/control_flow.h"
#include "runtime/executor.h"
#include "runtime/executor_workloads.h"

namespace weft {
namespace {

/// Descriptors would otherwise keep alive the weights that workloads pack.
void DropWeights(Layer& layer) {
  if (layer.GetType() == LayerType::Constant) return layer.SetDescriptor(ConstantDescriptor{});
  for (Subgraph* subgraph : SubgraphsOf(layer)) {
    *subgraph = std::make_shared<Network>((*subgraph)->Clone());
    for (Layer* inner : (*subgraph)->GetLayers()) {
      DropWeights(*inner);
      for (size_t i = 0; i < inner->GetNumOutputSlots(); ++i) inner->GetOutputSlot(i).known.Place(nullptr);
    }
  }
}

Device* DeviceOfResults(const OptimizedNetwork::Partition& partition) {
  const LayerType type = partition.layers.back()->GetType();
  const bool isOnHost = type == LayerType::Input || type == LayerType::MemCopy;
  return isOnHost ? nullptr : ImplementationOf(*partition.backend).GetDevice();
}

void CreateSteps(Plan& plan, OptimizedNetwork& network) {
  using enum Storage::Kind;
  std::unordered_map<const Tensor*, Storage*> storageOf;
  plan.steps.reserve(network.partitions.size());
  for (OptimizedNetwork::Partition& partition : network.partitions) {
    const size_t index = plan.steps.size();
    Step& step = plan.steps.emplace_back(Step{.partition = &partition});
    step.operations.reserve(partition.layers.size());
    for (Layer* layer : partition.layers) {
      const bool isConstant = layer->GetType() == LayerType::Constant;
      DropWeights(*layer);
      Operation& operation = step.operations.emplace_back(*layer);

      for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
        if (!operation.Has(slot)) continue;
        Storage* input = storageOf.at(operation.inputs[slot]);
        operation.inputs[slot] = &input->tensor;
        if (input->kind == Fused) continue;
        step.inputs.push_back(input);
        if (SignatureOf(layer->GetType()).At(slot).field) step.shapeSources.push_back(input);
      }

      Storage::Kind kind = operation.Definition().isView ? View : Planned;
      if (layer != partition.layers.back()) kind = Fused;
      if (operation.Definition().allocatesOutputs) kind = Late;
      if (partition.runsAtBinding) kind = Early;
      if (isConstant) kind = Constant;
      for (Tensor*& output : operation.outputs) {
        Storage& storage =
            plan.storage.emplace_back(Storage{.tensor = *output, .kind = kind, .firstStep = index, .lastStep = index});
        storage.owner = kind == View ? step.inputs.front()->owner : &storage;
        if (kind == Planned) storage.device = DeviceOfResults(partition);
        storageOf[output] = &storage;
        output->Place(nullptr);
        output = &storage.tensor;
        if (kind != Fused) step.outputs.push_back(&storage);
      }
    }

    const Layer& layer = step.LastLayer();
    if (layer.GetType() != LayerType::Input && layer.GetType() != LayerType::Output) continue;
    const bool isInput = layer.GetType() == LayerType::Input;
    Storage* storage = (isInput ? step.outputs : step.inputs).front();
    (isInput ? plan.inputs : plan.outputs)
        .push_back({BindingIdOf(layer), KeyOf(layer), storage->tensor.info, &storage->tensor, storage, &layer});
  }
}

// Each constant is freed as soon as all its readers have packed it, so that the weights are never held twice over.
void CreateWorkload(Plan& plan, Step& step, ExecutionContext& context) {
  step.workload = IsRunByExecutor(step.LastLayer())
                      ? CreateExecutorWorkload(step, context)
                      : context.FactoryFor(step.partition->backend).CreateWorkload(step.operations);
  if (!step.workload) return;
  step.scratch = &plan.storage.emplace_back();
  for (const Tensor* copied : step.workload->copiedConstants) {
    const auto input = std::ranges::find(step.inputs, copied, [](const Storage* each) { return &each->tensor; });
    if (input != step.inputs.end() && ++(*input)->copiers == (*input)->readers.size()) (*input)->tensor.Place(nullptr);
  }
}

}  // namespace

WorkloadFactory& ExecutionContext::FactoryFor(const std::shared_ptr<const Backend>& backend) {
  for (const auto& [owner, factory] : factories) {
    if (owner == backend) return *factory;
  }
  return *factories.emplace_back(backend, ImplementationOf(*backend).CreateWorkloadFactory()).second;
}

void LoadSteps(Plan& plan, OptimizedNetwork& network, const std::shared_ptr<ExecutionContext>& context) {
  plan.backend = network.backend;
  if (network.deviceBackend) context->deviceFactory = &context->FactoryFor(network.deviceBackend);
  CreateSteps(plan, network);
  for (Step& step : plan.steps) {
    if (step.partition->runsAtBinding) continue;
    for (OptimizedNetwork& subgraph : step.partition->subgraphs)
      step.subgraphs.push_back(std::make_unique<Executor>(subgraph, context));
  }
}

bool Executor::LoadMore() {
  if (loadedSteps_ < plan_.steps.size()) {
    Step& step = plan_.steps[loadedSteps_];
    if (std::ranges::any_of(step.subgraphs, &Executor::LoadMore)) return true;
    if (!step.partition->runsAtBinding) CreateWorkload(plan_, step, *context_);
    ++loadedSteps_;
    return true;
  }
  if (!ownedNetwork_) return false;
  for (const auto& [backend, factory] : context_->factories) {
    if (factory->LoadMore()) return true;
  }
  for (const auto& [backend, factory] : context_->factories) factory->FinishLoading();
  return false;
}

}  // namespace weft
