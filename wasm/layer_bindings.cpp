// One layer and its slots.
#include <ranges>

#include "descriptor_values.h"
#include "graph/inference.h"
#include "graph/operation.h"
#include "handles.h"
#include "values.h"

namespace weft::js {
namespace {

/// A layer that is about to change. Nothing inferred depends on one that was not inferred itself.
Layer& Edit(Address network, Address layer) {
  auto& inferred = At<NetworkHandle>(network).inferred;
  if (inferred.contains(&At<Layer>(layer))) inferred.clear();
  return At<Layer>(layer);
}

val FromSlot(const Layer& layer, size_t index) {
  val slot = val::object();
  slot.set("layer", val(AddressOf(&layer)));
  slot.set("index", val(index));
  return slot;
}

val DescribeLayer(Address address) {
  const auto& layer = At<Layer>(address);
  val description = val::object();
  description.set("guid", FromInteger(layer.GetGuid()));
  description.set("name", FromString(layer.GetName()));
  description.set("type", FromString(NameOf(layer.GetType())));
  description.set("isAuxiliary", val(layer.isAuxiliary));
  description.set("inputCount", val(layer.GetNumInputSlots()));
  description.set("outputCount", val(layer.GetNumOutputSlots()));
  return description;
}

void SetLayerName(Address layer, const val& name) { At<Layer>(layer).SetName(ToString(name, "a layer's name")); }

val GetDescriptor(Address layer, const val& codec) {
  return FromFields(At<Layer>(layer).GetDescriptor().Fields(), codec);
}

void UpdateDescriptor(Address network, Address address, const val& fields, const val& codec) {
  Layer& layer = Edit(network, address);
  Descriptor descriptor = layer.GetDescriptor();
  AssignFields(descriptor, fields, codec, Describe(layer));
  layer.SetDescriptor(descriptor);
}

void CheckInputSlot(Address network, Address layer, size_t index) {
  if (index >= At<Layer>(layer).GetNumInputSlots()) Edit(network, layer).GetInputSlot(index);
}

void CheckOutputSlot(Address layer, size_t index) { At<Layer>(layer).GetOutputSlot(index); }

void Connect(Address network, Address from, size_t output, Address to, size_t input) {
  At<Layer>(from).GetOutputSlot(output).Connect(Edit(network, to).GetInputSlot(input));
}

void Disconnect(Address network, Address layer, size_t input) { Edit(network, layer).GetInputSlot(input).Disconnect(); }

void MoveConnections(Address network, Address from, size_t output, Address to, size_t otherOutput) {
  Edit(network, from).GetOutputSlot(output).MoveConnectionsTo(At<Layer>(to).GetOutputSlot(otherOutput));
}

val GetSource(Address layer, size_t input) {
  const OutputSlot* source = At<Layer>(layer).GetSource(input);
  return source != nullptr ? FromSlot(source->GetLayer(), source->GetIndex()) : val::undefined();
}

val GetReaders(Address layer, size_t output) {
  const val readers = val::array();
  for (const InputSlot* reader : At<Layer>(layer).GetOutputSlot(output).GetConnections()) {
    Push(readers, FromSlot(reader->GetLayer(), reader->GetIndex()));
  }
  return readers;
}

val GetSlotName(Address layer, size_t output) { return FromString(At<Layer>(layer).GetOutputSlot(output).name); }

void SetSlotName(Address layer, size_t output, const val& name) {
  At<Layer>(layer).GetOutputSlot(output).name = ToString(name, "a tensor's name");
}

void SetTensorInfo(Address network, Address address, size_t output, const val& info) {
  Layer& layer = Edit(network, address);
  layer.GetOutputSlot(output).SetTensorInfo(ToTensorInfo(info, Text("the info of ", Describe(layer))));
}

/// The layer and all that it depends on, producers first.
std::vector<const Layer*> AncestryOf(const Layer& layer, const Network& network) {
  std::unordered_set<const Layer*> needed = {&layer};
  std::vector<const Layer*> ancestry;
  const std::vector<Layer*> order = network.GetLayersInOrder();
  for (const Layer* each : std::views::reverse(order)) {
    if (!needed.contains(each)) continue;
    ancestry.push_back(each);
    for (size_t i = 0; i < each->GetNumInputSlots(); ++i) {
      if (const OutputSlot* source = each->GetSource(i)) needed.insert(&source->GetLayer());
    }
  }
  return {ancestry.rbegin(), ancestry.rend()};
}

/// Infers no more than it must, so that it works while the rest of the network is unfinished.
val GetTensorInfo(Address handle, Address address, size_t output) {
  auto& [network, inferred] = At<NetworkHandle>(handle);
  const auto& layer = At<Layer>(address);
  for (const Layer* each : HasAllSourcesIn(layer, inferred) ? std::vector{&layer} : AncestryOf(layer, network)) {
    if (inferred.contains(each)) continue;
    InferOutputs(*each);
    inferred.insert(each);
  }
  return FromTensorInfo(layer.GetOutputSlot(output).GetTensorInfo());
}

}  // namespace

EMSCRIPTEN_BINDINGS(layer) {
  Export<DescribeLayer>("describeLayer");
  Export<SetLayerName>("setLayerName");
  Export<GetDescriptor>("getDescriptor");
  Export<UpdateDescriptor>("updateDescriptor");
  Export<CheckInputSlot>("checkInputSlot");
  Export<CheckOutputSlot>("checkOutputSlot");
  Export<Connect>("connect");
  Export<Disconnect>("disconnect");
  Export<MoveConnections>("moveConnections");
  Export<GetSource>("getSource");
  Export<GetReaders>("getReaders");
  Export<GetSlotName>("getSlotName");
  Export<SetSlotName>("setSlotName");
  Export<SetTensorInfo>("setTensorInfo");
  Export<GetTensorInfo>("getTensorInfo");
}

}  // namespace weft::js
