// Descriptors to and from JavaScript objects, by their lists of fields.
// `codec` is the DescriptorCodec of web/src/engine/bindings.ts, which converts what TypeScript has classes for.
#pragma once

#include <string_view>

#include "binding.h"
#include "weft/custom_operator.h"
#include "weft/descriptor.h"

namespace weft::js {

/// Sets the fields that the object has. `owner` names the layer in errors.
void AssignFields(Descriptor& descriptor, const val& object, const val& codec, std::string_view owner);
val FromFields(const std::vector<Field>& fields, const val& codec);

/// From what web/src/engine/custom-operator.ts made of the user's.
std::shared_ptr<const CustomOperator> ToCustomOperator(const val& adapter);

}  // namespace weft::js
