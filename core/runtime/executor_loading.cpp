#include <algorithm>
#include <unordered_map>

#include "graph/inference.h"
#include "layers/control_flow.h"
#include "runtime/executor_parts.h"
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

}  // namespace

WorkloadFactory& ExecutionContext::FactoryFor(const std::shared_ptr<const Backend>& backend) {
  for (const auto& [owner, factory] : factories) {
    if (owner == backend) return *factory;
  }
  return *factories.emplace_back(backend, backend->CreateWorkloadFactory()).second;
}

Executor::Executor(OptimizedNetwork network)
    : ownedNetwork_(std::move(network)), network_(ownedNetwork_), context_(std::make_shared<ExecutionContext>()) {
  Load(false);
}

Executor::Executor(OptimizedNetwork& subgraph, std::shared_ptr<ExecutionContext> context)
    : network_(subgraph), context_(std::move(context)) {
  Load(true);
}

void Executor::Load(bool isSubgraph) {
  CreateSteps(isSubgraph);
  CreateWorkloads();
  DivideIntoStages();
}

Executor::~Executor() = default;

void Executor::CreateSteps(bool isSubgraph) {
  using enum Storage::Kind;
  std::unordered_map<const Tensor*, Storage*> storageOf;
  steps_.reserve(network_.partitions.size());
  for (OptimizedNetwork::Partition& partition : network_.partitions) {
    const size_t index = steps_.size();
    Step& step = steps_.emplace_back(Step{.partition = &partition});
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
        // A subgraph may hand back one of its inputs as a result.
        const size_t lastUse = layer->GetType() == LayerType::Output || !partition.subgraphs.empty() ? SIZE_MAX : index;
        input->owner->lastStep = std::max(input->owner->lastStep, lastUse);
      }

      Storage::Kind kind = layer == partition.layers.back() ? Planned : Fused;
      if (operation.Definition().isView) kind = View;
      if (operation.Definition().allocatesOutputs) kind = Late;
      if (partition.runsAtBinding) kind = Early;
      if (isConstant) kind = Constant;
      if (isSubgraph && layer->GetType() == LayerType::Input) kind = Borrowed;
      for (Tensor*& output : operation.outputs) {
        Storage& storage = storage_.emplace_back(Storage{*output, kind, nullptr, index, index});
        storage.owner = kind == View ? step.inputs.front()->owner : &storage;
        storageOf[output] = &storage;
        output->Place(nullptr);
        output = &storage.tensor;
        if (kind != Fused) step.outputs.push_back(&storage);
      }
    }

    const Layer& layer = step.FirstLayer();
    if (layer.GetType() != LayerType::Input && layer.GetType() != LayerType::Output) continue;
    const bool isInput = layer.GetType() == LayerType::Input;
    Tensor& tensor = (isInput ? step.outputs : step.inputs).front()->tensor;
    (isInput ? inputs_ : outputs_).push_back({BindingIdOf(layer), KeyOf(layer), tensor.info, &tensor});
  }
}

// Each constant is freed as soon as all its readers have packed it, so that the weights are never held twice over.
void Executor::CreateWorkloads() {
  std::unordered_map<const Tensor*, size_t> readers;
  for (const Step& step : steps_) {
    for (const Storage* input : step.inputs) ++readers[&input->tensor];
  }
  for (Step& step : steps_) {
    if (step.partition->runsAtBinding) continue;
    for (OptimizedNetwork& subgraph : step.partition->subgraphs) {
      step.subgraphs.push_back(std::make_unique<Executor>(subgraph, context_));
    }
    step.workload = IsRunByExecutor(step.FirstLayer())
                        ? CreateExecutorWorkload(step.operations.front(), step.subgraphs, *context_)
                        : context_->FactoryFor(step.partition->backend).CreateWorkload(step.operations);
    if (!step.workload) continue;
    for (const Tensor* copied : step.workload->copiedConstants) {
      if (--readers[copied] > 0) continue;
      for (Storage* input : step.inputs) {
        if (&input->tensor == copied) input->tensor.Place(nullptr);
      }
    }
  }
}

void Executor::DivideIntoStages() {
  using enum Storage::Kind;
  stages_.push_back({.firstStep = 0});
  std::vector<const Tensor*> lateOutputs;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    std::vector<const Tensor*> deciders;
    bool startsStage = !lateOutputs.empty();
    for (const Storage* source : step.shapeSources) {
      if (source->owner->kind == Constant || source->owner->kind == Early) continue;
      deciders.push_back(&source->tensor);
      source->owner->lastStep = SIZE_MAX;
      startsStage = startsStage || source->firstStep >= stages_.back().firstStep;
    }
    if (startsStage) {
      stages_.back().endStep = index;
      stages_.push_back({.firstStep = index, .lateInputs = std::exchange(lateOutputs, {})});
    }
    stages_.back().deciders.insert(stages_.back().deciders.end(), deciders.begin(), deciders.end());
    for (const Storage* output : step.outputs) {
      if (output->kind == Late) lateOutputs.push_back(&output->tensor);
    }
  }
  stages_.back().endStep = steps_.size();
  for (size_t stage = 0, index = 0; index < stages_.back().firstStep; ++index) {
    while (index == stages_[stage].endStep) ++stage;
    for (Storage* output : steps_[index].outputs) {
      if (output->kind == Planned && output->lastStep >= stages_[stage].endStep) output->kind = Kept;
    }
  }
}

}  // namespace weft
