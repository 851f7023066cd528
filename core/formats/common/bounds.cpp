#include "formats/common/bounds.h"

#include "base/check.h"

namespace weft::common {

void Expansion::Charge(size_t operators) {
  operators_ += static_cast<int64_t>(operators);
  const int64_t most = kMaxExpansion + fileBytes_;
  if (operators_ > most) {
    Fail(ErrorCode::LimitExceeded, "subgraphs and functions can expand a file of this size to at most ", most,
         " operators");
  }
}

void Expansion::ChargeBytes(size_t bytes, size_t times) {
  bytes_ = CheckedAdd(bytes_, CheckedMultiply(static_cast<int64_t>(bytes), static_cast<int64_t>(times)));
  const int64_t most = kFreeBytes + (kCopiesPerByte * fileBytes_);
  if (bytes_ > most) {
    Fail(ErrorCode::LimitExceeded, "shared data and sparse tensors can expand a file of this size to at most ", most,
         " bytes");
  }
}

Tensor Expansion::ZerosForSparse(const TensorInfo& info, size_t storedBytes) {
  const int64_t excess = static_cast<int64_t>(info.ByteCount()) - (kSparseGrowth * static_cast<int64_t>(storedBytes));
  if (excess > 0) ChargeBytes(static_cast<size_t>(excess));
  return Tensor::Zeros(info);
}

}  // namespace weft::common
