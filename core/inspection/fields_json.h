#pragma once

#include <string>

#include "weft/fields.h"

namespace weft {

/// A tensor shows its info and not its elements.
std::string ToJson(const Field& field);

}  // namespace weft
