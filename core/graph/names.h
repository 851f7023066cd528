// Finds things by the names that files and JavaScript use. An unknown name is refused with the given code.
#pragma once

#include <string_view>
#include <vector>

#include "weft/descriptor.h"
#include "weft/error.h"

namespace weft {

LayerType FindLayerType(std::string_view name, ErrorCode code);
DataType FindDataType(std::string_view name, ErrorCode code);
uint8_t FindEnumerator(const Enumeration& enumeration, std::string_view name, ErrorCode code);
const Field& FindField(const std::vector<Field>& fields, std::string_view name, ErrorCode code);

std::string NameOf(EnumReference value);

/// References to the attributes, so that what handles a descriptor's fields handles these too.
std::vector<Field> FieldsOf(Attributes& attributes);
Field FieldOf(std::string_view name, Attribute& attribute);

}  // namespace weft
