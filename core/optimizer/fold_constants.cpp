#include <algorithm>

#include "base/overloaded.h"
#include "graph/inference.h"
#include "graph/operation.h"
#include "optimizer/passes.h"
#include "optimizer/rewriting.h"

namespace weft {
namespace {

/// A result that is much larger than its inputs is computed at binding, if it is ever needed.
bool IsWorthFolding(const Operation& operation) {
  int64_t allowance = kFreeFoldingBytes;
  for (const Tensor* input : operation.inputs) {
    if (input == nullptr) continue;
    if (!input->HasMemory()) return false;
    allowance += kMaxFoldingGrowth * static_cast<int64_t>(input->info.ByteCount());
  }
  for (const Tensor* output : operation.outputs) {
    if (output->info.IsFixed()) allowance -= static_cast<int64_t>(output->info.ByteCount());
  }
  return allowance >= 0;
}

bool TryToFold(Network& network, Layer& layer) {
  if (!IsPure(layer)) return false;
  Operation operation(layer);
  if (!std::ranges::all_of(operation.outputs, &Tensor::HasMemory)) {
    if (!IsWorthFolding(operation)) return false;
    try {
      operation.Infer();
      operation.Evaluate();
    } catch (const Error& error) {
      Blame(layer, error);
    }
  }
  for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
    OutputSlot& slot = layer.GetOutputSlot(i);
    slot.MoveConnectionsTo(*Builder(network, layer.GetName()).Constant(slot.known));
    slot.known.Place(nullptr);
  }
  Detach(layer);
  return true;
}

void WriteSuppliedFields(Layer& layer) {
  const Signature& signature = SignatureOf(layer.GetType());
  std::vector<size_t> slots;
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    if (!signature.At(i).field || layer.GetSource(i) == nullptr) continue;
    if (!layer.GetSource(i)->GetTensorInfo().IsFixed()) return;
    if (ConstantOf(layer.GetSource(i)) != nullptr) slots.push_back(i);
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

}  // namespace

void FoldLayer(Network& network, Layer& layer) {
  // What was folded before it may have made its shape known.
  InferOutputs(layer);
  if (!TryToFold(network, layer)) WriteSuppliedFields(layer);
}

void FoldConstants(Network& network) {
  for (Layer* layer : network.GetLayers()) FoldLayer(network, *layer);
}

}  // namespace weft
