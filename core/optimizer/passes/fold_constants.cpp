#include <algorithm>

#include "base/overloaded.h"
#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/quantized/narrow_weights.h"
#include "optimizer/support/constant_folder.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

void WriteSuppliedFields(Layer& layer) {
  const Signature& signature = SignatureOf(layer.GetType());
  std::vector<size_t> slots;
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    if (!signature.At(i).field || layer.GetSource(i) == nullptr) continue;
    if (!layer.GetSource(i)->GetTensorInfo().IsFixed()) return;
    if (CanBecomeField(layer, i)) slots.push_back(i);
  }
  if (slots.empty()) return;
  Operation operation(layer);
  operation.Infer();
  const Descriptor descriptor = layer.GetDescriptor();
  const std::vector<Field> fields = descriptor.Fields();
  const std::vector<Field> filled = operation.descriptor.Fields();
  for (const size_t slot : slots) {
    const size_t index = *signature.At(slot).field;
    std::visit(
        Overloaded{[&]<class T>(T* field) { *field = *std::get<T*>(filled[index].value); }, [](EnumReference) {}},
        fields[index].value);
    Reconnect(layer.GetInputSlot(slot), nullptr);
  }
  layer.SetDescriptor(descriptor);
  InferOutputs(layer);
}

/// Left until the end of the pass, every step of every weight's folding would be in memory at once.
void FreeIfUnread(OutputSlot* slot) {
  if (slot == nullptr || MadeBy<ConstantDescriptor>(slot) == nullptr || !IsDead(slot->GetLayer())) return;
  slot->GetLayer().SetDescriptor(ConstantDescriptor{});
  slot->known.Place(nullptr);
}

}  // namespace

ConstantFolder::ConstantFolder(Network& network) : network_(&network), layers_(network.GetLayers()) {
  for (const Layer* layer : layers_) {
    if (const auto* constant = layer->GetDescriptor().If<ConstantDescriptor>())
      workLeft_ += kFoldingWorkPerByte * static_cast<int64_t>(constant->value.info.ByteCount());
  }
}

bool ConstantFolder::Affords(const Operation& operation) {
  int64_t allowance = kFreeFoldingBytes;
  for (const Tensor* input : operation.inputs) {
    if (input != nullptr) allowance += kMaxFoldingGrowth * static_cast<int64_t>(input->info.ByteCount());
  }
  for (const Tensor* output : operation.outputs) {
    if (output->info.IsFixed()) allowance -= static_cast<int64_t>(output->info.ByteCount());
  }
  if (allowance < 0) return false;
  const int64_t work = operation.EstimateWork();
  if (work > workLeft_) return false;
  workLeft_ -= work;
  return true;
}

bool ConstantFolder::TryToReplace(Layer& layer) {
  if (!IsPure(layer) || WidensNarrowWeights(layer)) return false;
  Operation operation(layer);
  if (!std::ranges::all_of(operation.outputs, &Tensor::HasMemory)) {
    if (!std::ranges::all_of(operation.inputs, [](const Tensor* input) { return !input || input->HasMemory(); }))
      return false;
    try {
      // First, since the work depends on the fields that inputs supply.
      operation.Infer();
      if (!Affords(operation)) return false;
      operation.Evaluate();
    } catch (const Error& error) {
      Blame(layer, error);
    }
  }
  for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
    OutputSlot& slot = layer.GetOutputSlot(i);
    slot.MoveConnectionsTo(*Builder(*network_, layer).Constant(slot.known));
    slot.known.Place(nullptr);
  }
  Detach(layer);
  return true;
}

void ConstantFolder::Fold(Layer& layer) {
  // What was folded before it may have made its shape known.
  InferOutputs(layer);
  if (!TryToReplace(layer)) WriteSuppliedFields(layer);
}

bool ConstantFolder::FoldNext() {
  if (next_ == layers_.size()) return false;
  Layer& layer = *layers_[next_++];
  const Producers sources = SourcesOf(layer);
  Fold(layer);
  for (const Producer source : sources) FreeIfUnread(source.slot);
  return true;
}

void FoldConstants(Network& network) {
  ConstantFolder folder(network);
  while (folder.FoldNext()) continue;
}

}  // namespace weft
