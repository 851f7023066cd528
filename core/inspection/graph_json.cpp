#include "base/overloaded.h"
#include "graph/names.h"
#include "inspection/fields_json.h"
#include "inspection/graph_view.h"
#include "inspection/json.h"
#include "weft/inspection.h"

namespace weft {
namespace {

template <class T>
std::string ListToJson(const std::vector<T>& numbers, std::string (*write)(T)) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const T number : numbers) items.push_back(write(number));
  return json::Array(items);
}

std::string FieldsToJson(const std::vector<Field>& fields, const OptimizedNetwork::Partition* partition = nullptr) {
  json::Members members;
  size_t subgraph = 0;
  for (const Field& field : fields) {
    const bool isOptimized = partition != nullptr && std::holds_alternative<Subgraph*>(field.value);
    members.emplace_back(field.name, isOptimized ? ToJson(partition->subgraphs.at(subgraph++)) : ToJson(field));
  }
  return json::Object(members);
}

std::string SourceToJson(const OutputSlot* source) {
  if (source == nullptr) return "null";
  return json::Object({{"guid", json::Integer(source->GetLayer().GetGuid())},
                       {"slot", json::Integer(static_cast<int64_t>(source->GetIndex()))}});
}

std::string SlotToJson(const OutputSlot& slot) {
  json::Members members = json::MembersOf(slot.GetTensorInfo());
  members.emplace(members.begin(), "name", json::String(slot.name));
  if (const std::optional<TensorOrigin>& origin = slot.origin) {
    members.emplace_back("origin", json::Object({{"guid", json::Integer(origin->layerGuid)},
                                                 {"slot", json::Integer(static_cast<int64_t>(origin->slotIndex))},
                                                 {"isConverted", json::Bool(origin->isConverted)}}));
  }
  return json::Object(members);
}

std::string NodeToJson(const GraphView::Node& node) {
  const Layer& layer = *node.layer;
  std::vector<std::string> inputs(layer.GetNumInputSlots());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = SourceToJson(layer.GetSource(i));
  std::vector<std::string> outputs(layer.GetNumOutputSlots());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = SlotToJson(layer.GetOutputSlot(i));
  json::Members members = {{"guid", json::Integer(layer.GetGuid())},
                           {"name", json::String(layer.GetName())},
                           {"type", json::String(NameOf(layer.GetType()))},
                           {"isAuxiliary", json::Bool(layer.isAuxiliary)},
                           {"descriptor", FieldsToJson(FieldsToShow(layer), node.partition)},
                           {"inputs", json::Array(inputs)},
                           {"outputs", json::Array(outputs)}};
  if (!layer.operatorName.empty()) members.emplace_back("operator", json::String(layer.operatorName));
  if (!node.error.empty()) members.emplace_back("error", json::String(node.error));
  if (node.partition != nullptr) {
    members.emplace_back("backend", json::String(node.partition->GetBackendId()));
    members.emplace_back("workload", json::Integer(static_cast<int64_t>(node.partitionIndex)));
    members.emplace_back("isMain", json::Bool(&layer == &node.partition->GetMainLayer()));
    Ints origins;
    for (const LayerOrigin* origin : node.partition->GetOriginsOf(layer)) origins.push_back(origin->guid);
    members.emplace_back("origins", ListToJson(origins, json::Integer));
    members.emplace_back("absorbed", json::Strings(AbsorbedNamesOf(layer)));
  }
  return json::Object(members);
}

std::string ViewToJson(const GraphView& view) {
  std::vector<std::string> layers;
  layers.reserve(view.nodes.size());
  for (const GraphView::Node& node : view.nodes) layers.push_back(NodeToJson(node));
  return json::Object({{"layers", json::Array(layers)}});
}

}  // namespace

std::string ToJson(const Field& field) {
  const std::string null = "null";
  return std::visit(Overloaded{
                        [](const bool* value) { return json::Bool(*value); },
                        [](const int64_t* value) { return json::Integer(*value); },
                        [](const double* value) { return json::Real(*value); },
                        [&](const std::optional<double>* value) { return *value ? json::Real(**value) : null; },
                        [](const std::string* value) { return json::String(*value); },
                        [](const Ints* value) { return ListToJson(*value, json::Integer); },
                        [](const Reals* value) { return ListToJson(*value, json::Real); },
                        [](EnumReference value) { return json::String(NameOf(value)); },
                        [](const Tensor* value) { return json::Object(json::MembersOf(value->info)); },
                        [&](const Subgraph* value) { return *value ? ToJson(**value) : null; },
                        [](Attributes* value) { return FieldsToJson(FieldsOf(*value)); },
                    },
                    field.value);
}

std::string ToJson(const Network& network) { return ViewToJson(GraphView(network)); }

std::string ToJson(const OptimizedNetwork& network) { return ViewToJson(GraphView(network)); }

}  // namespace weft
