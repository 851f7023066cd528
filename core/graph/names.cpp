#include "graph/names.h"

#include <algorithm>

#include "base/check.h"

namespace weft {

LayerType FindLayerType(std::string_view name, ErrorCode code) {
  for (const LayerType type : kLayerTypes) {
    if (NameOf(type) == name) return type;
  }
  Fail(code, "there is no type of layer called '", name, "'");
}

DataType FindDataType(std::string_view name, ErrorCode code) {
  return static_cast<DataType>(FindEnumerator(EnumerationOf(DataType{}), name, code));
}

uint8_t FindEnumerator(const Enumeration& enumeration, std::string_view name, ErrorCode code) {
  const std::vector<std::string> names = enumeration.Names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) Fail(code, "'", name, "' is no ", enumeration.typeName, ": expected one of ", Join(names));
  return static_cast<uint8_t>(found - names.begin());
}

const Field& FindField(const std::vector<Field>& fields, std::string_view name, ErrorCode code) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found != fields.end()) return *found;
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.emplace_back(field.name);
  Fail(code, "there is no field '", name, "'", names.empty() ? "" : ", only ", Join(names));
}

std::string NameOf(EnumReference value) { return value.enumeration->Names().at(*value.value); }

std::vector<Field> FieldsOf(Attributes& attributes) {
  std::vector<Field> fields;
  for (auto& [name, attribute] : attributes) fields.push_back(FieldOf(name, attribute));
  return fields;
}

Field FieldOf(std::string_view name, Attribute& attribute) {
  Field field = std::visit([](auto& value) { return Field(value); }, attribute);
  field.name = name;
  return field;
}

}  // namespace weft
