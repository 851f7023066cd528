// A network as a whole: its list of layers, and its other forms.
#include "descriptor_values.h"
#include "graph/names.h"
#include "graph/operation.h"
#include "handles.h"
#include "inspection/layer_catalogue.h"
#include "values.h"
#include "weft/formats.h"
#include "weft/inspection.h"

namespace weft::js {
namespace {

Network& NetworkAt(Address handle) { return At<NetworkHandle>(handle).network; }

Address CreateNetwork() { return AddressOf(new NetworkHandle); }

void DeleteNetwork(Address handle) { delete &At<NetworkHandle>(handle); }

/// Each of `inputs` is null, `{ layer, index }` or `{ constant }`. `info`, if given, is declared on the first output.
Address AddLayer(Address handle, const val& request, const val& codec) {
  Network& network = NetworkAt(handle);
  Descriptor descriptor(FindLayerType(ToString(request["type"], "a layer's type"), ErrorCode::InvalidArgument));
  const std::string name = ToString(request["name"], "a layer's name");
  const std::string owner =
      Text(name.empty() ? "the new layer" : Text("layer '", name, "'"), " (", NameOf(descriptor.Type()), ")");
  AssignFields(descriptor, request["descriptor"], codec, owner);
  if (const val info = request["info"]; !info.isUndefined()) {
    const TensorInfo declared = ToTensorInfo(info, Text("the info of ", owner));
    return AddressOf(network.AddInputLayer(descriptor.As<InputDescriptor>().bindingId, declared, name));
  }

  const std::vector<val> inputs = ToList(request["inputs"], "the inputs");
  Producers producers(inputs.size(), nullptr);
  std::vector<std::pair<size_t, Tensor>> constants;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].isNull()) continue;
    if (inputs[i]["layer"].isNumber()) {
      producers[i] = At<Layer>(inputs[i]["layer"].as<Address>()).GetOutputSlot(inputs[i]["index"].as<size_t>());
    } else {
      constants.emplace_back(i, ToTensor(inputs[i]["constant"], Text("input ", i, " of ", owner)));
    }
  }
  std::unordered_set<const Layer*> added;
  try {
    for (auto& [slot, value] : constants)
      producers[slot] = *added.insert(network.AddConstantLayer(std::move(value))).first;
    return AddressOf(network.AddLayer(descriptor, producers, name));
  } catch (const std::exception&) {
    if (!added.empty()) network.RemoveLayers([&](const Layer& layer) { return added.contains(&layer); });
    throw;
  }
}

void RemoveLayer(Address handle, Address layer) {
  At<NetworkHandle>(handle).inferred.clear();
  NetworkAt(handle).RemoveLayers([&](const Layer& each) { return AddressOf(&each) == layer; });
}

val ListLayers(Address handle) {
  const val addresses = val::array();
  for (const Layer* layer : NetworkAt(handle).GetLayers()) Push(addresses, val(AddressOf(layer)));
  return addresses;
}

void CheckNetwork(Address handle) { NetworkAt(handle).InferTensorInfos(); }

val SerializeNetwork(Address handle) {
  const std::vector<std::byte> bytes = Serialize(NetworkAt(handle));
  return val(emscripten::typed_memory_view(bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data())))
      .call<val>("slice");
}

val NetworkToJson(Address handle) { return FromJson(ToJson(NetworkAt(handle))); }

val NetworkToDot(Address handle) { return FromString(ToDot(NetworkAt(handle))); }

val LayerCatalogue() { return FromJson(LayerCatalogueJson()); }

}  // namespace

EMSCRIPTEN_BINDINGS(network) {
  Export<CreateNetwork>("createNetwork");
  Export<DeleteNetwork>("deleteNetwork");
  Export<AddLayer>("addLayer");
  Export<RemoveLayer>("removeLayer");
  Export<ListLayers>("listLayers");
  Export<CheckNetwork>("checkNetwork");
  Export<SerializeNetwork>("serialize");
  Export<NetworkToJson>("networkToJson");
  Export<NetworkToDot>("networkToDot");
  Export<LayerCatalogue>("layerCatalogue");
}

}  // namespace weft::js
