// What keeps a reader's time and memory in step with the size of its file.
#pragma once

#include "weft/tensor.h"

namespace weft::common {

/// Counts what a reader makes of a file. A subgraph or function may be read many times over, and the tables of a
/// FlatBuffer may all refer to one list.
class Expansion {
 public:
  /// A reader may copy this many bytes, and so many more for each byte of the file.
  static constexpr int64_t kFreeBytes = 1 << 26;
  static constexpr int64_t kCopiesPerByte = 8;
  /// What a sparse tensor may take for each byte that it stores, before the rest counts as copied.
  static constexpr int64_t kSparseGrowth = 64;

  explicit Expansion(size_t fileBytes) : fileBytes_(static_cast<int64_t>(fileBytes)) {}

  int64_t FileBytes() const { return fileBytes_; }
  /// External data may be copied as the file may.
  void AllowForData(int64_t bytes) { bytes_ -= kCopiesPerByte * bytes; }
  /// These throw past the limit.
  void Charge(size_t operators);
  void ChargeBytes(size_t bytes, size_t times = 1);
  /// Zeros for a sparse tensor to be spread among.
  Tensor ZerosForSparse(const TensorInfo& info, size_t storedBytes);

 private:
  int64_t fileBytes_;
  int64_t operators_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace weft::common
