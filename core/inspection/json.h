// Writes JSON. Each function returns the text of one value, and takes such texts for its parts.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/tensor.h"

namespace weft {
class Layer;
}

namespace weft::json {

using Members = std::vector<std::pair<std::string_view, std::string>>;

std::string String(std::string_view text);
std::string Integer(int64_t number);
/// JSON has no infinity or NaN, so those become strings.
std::string Real(double number);
std::string Bool(bool value);
std::string Array(const std::vector<std::string>& items);
std::string Strings(const std::vector<std::string>& texts);
std::string Object(const Members& members);

/// `type`, and a `shape` in which an open dimension is its name, or -1.
Members MembersOf(const TensorInfo& info);
/// Describes the input or output of a model that this layer is.
std::string PortOf(const Layer& layer, const TensorInfo& info);

}  // namespace weft::json
