#pragma once

#include <map>
#include <optional>
#include <span>

#include "formats/common/growing_bytes.h"
#include "weft/tensor.h"

namespace weft::common {

/// Takes a file from start to end, and keeps only the ranges that were asked for, each in memory of its own. That
/// memory becomes the tensor's, so the weights are never held twice, and each can be freed once it is packed.
class WeightFile {
 public:
  /// Asks for a range to be kept. Its bytes must not have arrived yet.
  void Want(int64_t offset, int64_t size);
  void Append(std::span<const std::byte> bytes);

  /// What has arrived.
  int64_t Size() const { return size_; }
  /// The bytes of the range that starts here, as uint8. It has no memory if there is no such range.
  Tensor RangeAt(int64_t offset) const;
  /// The elements that start here, which must have been wanted and have arrived.
  Tensor Read(TensorInfo info, int64_t offset) const;

  /// Where the final size is sure, a range that lies past it gets no memory.
  std::optional<int64_t> finalSize;
  /// Whether the caller had this file of external data, be it empty.
  bool isGiven = false;

 private:
  struct Range {
    /// A small one has no memory until it is read.
    mutable Tensor bytes;
    size_t startInSmall = 0;
  };

  void OpenRange();

  /// The end of each range that has not begun, by its start.
  std::map<int64_t, int64_t> wanted_;
  /// By their starts. Ranges that overlap are held as one, so these never add up to more than the file.
  std::map<int64_t, Range> ranges_;
  /// Biases and the like wait here. Between the large ranges they would stay for good, and keep the holes that those
  /// leave from joining into room for a larger weight.
  GrowingBytes small_;
  /// What is still to fill of the last of them.
  std::span<std::byte> unfilled_;
  int64_t size_ = 0;
};

}  // namespace weft::common
