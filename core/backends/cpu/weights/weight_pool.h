#pragma once

#include <string>
#include <unordered_map>

#include "weft/tensor.h"

namespace weft::cpu {

/// Keeps one copy of packed weights that several layers have, as both branches of a merged decoder do.
class WeightPool {
 public:
  /// Points the tensor at an equal one that came earlier, if there is one.
  void Share(Tensor& packed);

 private:
  /// By a sample of their bytes.
  std::unordered_map<std::string, Tensor> tensors_;
};

}  // namespace weft::cpu
