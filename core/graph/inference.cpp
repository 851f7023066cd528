#include "graph/inference.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/numbers.h"
#include "graph/operation.h"

namespace weft {
namespace {

/// Enough for any arithmetic on shapes. Larger constants wait for the optimizer.
constexpr int64_t kMaxKnownElements = 64;

bool IsSmall(const Tensor* tensor) { return tensor->info.IsFixed() && Volume(tensor->info.shape) <= kMaxKnownElements; }

void CheckConnections(const Layer& layer) {
  const Signature& signature = SignatureOf(layer.GetType());
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    const Signature::Input& input = signature.At(i);
    Require(input.isOptional || layer.GetSource(i) != nullptr, "input ", i, " (", input.name, ") is not connected");
  }
}

void ApplyDeclaredInfo(OutputSlot& slot) {
  const std::optional<TensorInfo>& declared = slot.GetDeclaredTensorInfo();
  if (!declared) return;
  TensorInfo& info = slot.known.info;
  Require(MayBeEqual(*declared, info), "output ", slot.GetIndex(), " is declared as ", *declared, ", but comes out as ",
          info);
  info.quantization = declared->quantization;
  if (!declared->hasRank) return;
  const TensorInfo inferred = std::exchange(info, *declared);
  for (size_t axis = 0; axis < inferred.shape.size(); ++axis) {
    info.shape[axis] = MergeSizes(info.shape[axis], inferred.shape[axis]);
  }
  CheckLimits(info);
}

void RecordPartlyKnown(OutputSlot& slot, const Ints& values) {
  if (IsKnown(values)) {
    slot.known = MakeTensor(slot.known.info, values);
  } else {
    slot.partlyKnown = values;
  }
}

void InferValues(Operation& operation) {
  const Layer& layer = *operation.layer;
  if (const auto* constant = operation.descriptor.If<ConstantDescriptor>()) {
    return operation.Output().ShareMemoryOf(constant->value);
  }
  if (layer.GetType() == LayerType::Shape) {
    if (!operation.Input().info.hasRank) return;
    Ints sizes = operation.InputShape();
    std::ranges::replace(sizes, kOpen, kUnknown);
    return RecordPartlyKnown(layer.GetOutputSlot(), sizes);
  }
  if (!IsPure(layer)) return;
  const bool hasInputs = std::ranges::all_of(
      operation.inputs, [](const Tensor* input) { return !input || (input->HasMemory() && IsSmall(input)); });
  if (hasInputs) {
    if (std::ranges::all_of(operation.outputs, IsSmall) && operation.EstimateWork() <= kFreeFoldingBytes)
      operation.Evaluate();
  } else if (const auto moved = MoveSizes(operation, [](const OutputSlot& source) { return source.partlyKnown; })) {
    RecordPartlyKnown(layer.GetOutputSlot(), *moved);
  }
}

}  // namespace

bool MayHoldSizes(const Tensor& tensor) {
  return IsSmall(&tensor) && (tensor.info.type == DataType::Int64 || tensor.info.type == DataType::Int32);
}

std::optional<Ints> MoveSizes(Operation& operation, const std::function<Ints(const OutputSlot&)>& standInsOf) {
  const LayerType type = operation.descriptor.Type();
  const LayerDefinition& definition = operation.Definition();
  const bool onlyMoves =
      definition.isView || definition.listMoves != nullptr || type == LayerType::Gather || type == LayerType::Cast;
  if (!onlyMoves || operation.outputs.size() != 1 || !MayHoldSizes(operation.Output())) return {};

  std::vector<Tensor> standIns(operation.inputs.size());
  for (size_t i = 0; i < standIns.size(); ++i) {
    if (!operation.Has(i)) continue;
    const OutputSlot& source = *operation.layer->GetSource(i);
    const bool isMoved = i == 0 || type == LayerType::Concat;
    if (!MayHoldSizes(source.known) || !(isMoved || source.known.HasMemory())) return {};
    Ints values = source.known.HasMemory() ? Read<int64_t>(source.known) : standInsOf(source);
    values.resize(source.known.info.ElementCount(), kUnknown);
    standIns[i] = MakeTensor({.shape = source.known.info.shape, .type = DataType::Int64}, values);
    operation.inputs[i] = &standIns[i];
  }
  Tensor result({.shape = operation.OutputShape(), .type = DataType::Int64});
  operation.outputs[0] = &result;
  operation.Evaluate();
  return Read<int64_t>(result);
}

void InferOutputs(const Layer& layer) {
  try {
    CheckConnections(layer);
    for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
      layer.GetOutputSlot(i).known.Place(nullptr);
      layer.GetOutputSlot(i).partlyKnown.clear();
    }
    Operation operation(layer);
    operation.Infer();
    for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) ApplyDeclaredInfo(layer.GetOutputSlot(i));
    InferValues(operation);
  } catch (const Error& error) {
    Blame(layer, error);
  }
}

bool HasAllSourcesIn(const Layer& layer, const std::unordered_set<const Layer*>& layers) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    const OutputSlot* source = layer.GetSource(i);
    if (source != nullptr && !layers.contains(&source->GetLayer())) return false;
  }
  return true;
}

void CheckBindings(const Network& network) {
  std::map<std::string, const Layer*> owners;
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() != LayerType::Input && layer->GetType() != LayerType::Output) continue;
    for (const std::string& label : {Text("binding id ", BindingIdOf(*layer)), Text("name '", KeyOf(*layer), "'")}) {
      const auto [entry, isNew] = owners.emplace(Text(NameOf(layer->GetType()), label), layer);
      if (!isNew) {
        Fail(ErrorCode::InvalidNetwork, Describe(*entry->second), " and ", Describe(*layer), " both have the ", label);
      }
    }
  }
}

BindingId BindingIdOf(const Layer& layer) {
  const auto* input = layer.GetDescriptor().If<InputDescriptor>();
  return input != nullptr ? input->bindingId : layer.GetDescriptor().As<OutputDescriptor>().bindingId;
}

std::string KeyOf(const Layer& layer) { return layer.GetName().empty() ? Text(BindingIdOf(layer)) : layer.GetName(); }

bool CanBecomeField(const Layer& layer, size_t slot) {
  const Tensor& known = layer.GetSource(slot)->known;
  if (!known.HasMemory()) return false;
  // Only a Pad takes integers of any size for a real.
  const bool isRounded = layer.GetType() == LayerType::Pad && !IsFloat(known.info.type);
  return !isRounded || std::ranges::all_of(Read<double>(known), [](double value) { return std::abs(value) < 0x1p53; });
}

bool HasFixedFields(const Layer& layer) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    if (layer.GetSource(i) != nullptr && SignatureOf(layer.GetType()).At(i).field) return false;
  }
  return true;
}

bool IsPure(const Layer& layer) {
  const LayerDefinition& definition = DefinitionOf(layer.GetType());
  return !definition.hasEffects &&
         (definition.compute != nullptr || definition.listMoves != nullptr || definition.isView);
}

}  // namespace weft
