#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/fields.h"

namespace weft {

/// An operator that the application supplies. An input that a model leaves out is empty.
struct CustomOperator {
  /// Returns the outputs' infos. Called with open dimensions while loading, and with real ones in a run.
  /// A dimension that depends on the inputs' values may be left open.
  std::function<std::vector<TensorInfo>(const std::vector<std::optional<TensorInfo>>& inputs, const Attributes&)> infer;
  /// Returns the outputs. The inputs are valid only during the call.
  std::function<std::vector<Tensor>(const std::vector<std::optional<Tensor>>& inputs, const Attributes&)> compute;
};

/// By the operator's name in the file.
using CustomOperators = std::map<std::string, std::shared_ptr<const CustomOperator>>;

}  // namespace weft
