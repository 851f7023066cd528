// What keeps a reader's time and memory in step with the size of its file.
#pragma once

#include "weft/tensor.h"

namespace weft::common {

/// Counts the operators that are read, since a subgraph or function may be read many times over.
class Expansion {
 public:
  explicit Expansion(size_t fileBytes) : most_(kMaxExpansion + static_cast<int64_t>(fileBytes)) {}

  /// Throws past the limit.
  void Charge(size_t operators);

 private:
  int64_t most_;
  int64_t used_ = 0;
};

/// Zeros for a sparse tensor to be spread among. Throws if they are out of all proportion to what the file stores.
Tensor ZerosForSparse(const TensorInfo& info, size_t storedBytes);

}  // namespace weft::common
