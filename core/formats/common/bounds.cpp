#include "formats/common/bounds.h"

#include <utility>

#include "base/check.h"

namespace weft::common {

void Expansion::Charge(size_t operators) {
  used_ += static_cast<int64_t>(operators);
  if (used_ > most_) {
    Fail(ErrorCode::LimitExceeded, "subgraphs and functions can expand a file of this size to at most ", most_,
         " operators");
  }
}

Tensor ZerosForSparse(const TensorInfo& info, size_t storedBytes) {
  if (std::cmp_greater(info.ByteCount(), kMaxFoldingWork + (kFoldingWorkPerByte * static_cast<int64_t>(storedBytes)))) {
    Fail(ErrorCode::LimitExceeded, info, " is over the limit for a sparse tensor that stores ", storedBytes, " bytes");
  }
  return Tensor::Zeros(info);
}

}  // namespace weft::common
