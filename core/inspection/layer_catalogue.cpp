#include "inspection/layer_catalogue.h"

#include "base/overloaded.h"
#include "graph/layer_definition.h"
#include "inspection/fields_json.h"
#include "inspection/json.h"

namespace weft {
namespace {

const char* KindOf(const Field& field) {
  return std::visit(Overloaded{
                        [](const bool*) { return "bool"; },
                        [](const int64_t*) { return "integer"; },
                        [](const double*) { return "real"; },
                        [](const std::optional<double>*) { return "real"; },
                        [](const std::string*) { return "string"; },
                        [](const Ints*) { return "integers"; },
                        [](const Reals*) { return "reals"; },
                        [](EnumReference) { return "enumerator"; },
                        [](const Tensor*) { return "tensor"; },
                        [](const Subgraph*) { return "subgraph"; },
                        [](const Attributes*) { return "attributes"; },
                    },
                    field.value);
}

std::string DescribeField(const Field& field) {
  json::Members members = {
      {"name", json::String(field.name)}, {"kind", json::String(KindOf(field))}, {"default", ToJson(field)}};
  if (const auto* choice = std::get_if<EnumReference>(&field.value)) {
    members.emplace_back("enumeration", json::String(choice->enumeration->typeName));
    members.emplace_back("enumerators", json::Strings(choice->enumeration->Names()));
  }
  return json::Object(members);
}

}  // namespace

std::string LayerCatalogueJson() {
  std::vector<std::string> layers;
  for (const LayerType type : kLayerTypes) {
    const Descriptor descriptor(type);
    std::vector<std::string> fields;
    for (const Field& field : descriptor.Fields()) fields.push_back(DescribeField(field));
    layers.push_back(json::Object({{"type", json::String(NameOf(type))},
                                   {"inputs", json::String(DefinitionOf(type).inputs)},
                                   {"fields", json::Array(fields)}}));
  }
  return json::Array(layers);
}

}  // namespace weft
