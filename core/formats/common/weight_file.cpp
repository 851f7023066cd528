#include "formats/common/weight_file.h"

#include <algorithm>

#include "base/check.h"

namespace weft::common {

void WeightFile::Want(int64_t offset, int64_t size) {
  if (size == 0) return;
  const int64_t wantedEnd = CheckedAdd(offset, size);
  int64_t& end = wanted_[offset];
  end = std::max(end, wantedEnd);
}

void WeightFile::Append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    int64_t count = std::ssize(bytes);
    if (!unfilled_.empty()) {
      count = std::min<int64_t>(count, std::ssize(unfilled_));
      CopyBytes(unfilled_.data(), bytes.data(), static_cast<size_t>(count));
      unfilled_ = unfilled_.subspan(static_cast<size_t>(count));
    } else if (!wanted_.empty()) {
      count = std::min(count, wanted_.begin()->first - size_);
      if (count == 0) OpenRange();
    }
    size_ += count;
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

void WeightFile::OpenRange() {
  int64_t end = size_;
  do {
    const int64_t wantedEnd = wanted_.begin()->second;
    if (wantedEnd <= finalSize.value_or(wantedEnd)) end = std::max(end, wantedEnd);
    wanted_.erase(wanted_.begin());
  } while (!wanted_.empty() && wanted_.begin()->first < end);
  if (end == size_) return;
  Tensor range({.shape = {end - size_}, .type = DataType::Uint8});
  range.Allocate();
  unfilled_ = range.Bytes();
  ranges_[size_] = range;
}

Tensor WeightFile::RangeAt(int64_t offset) const {
  const auto found = ranges_.find(offset);
  return found != ranges_.end() ? found->second : Tensor();
}

Tensor WeightFile::Read(TensorInfo info, int64_t offset) const {
  const size_t size = info.ByteCount();
  if (size == 0) return Tensor::Zeros(std::move(info));
  auto found = ranges_.upper_bound(offset);
  const bool isHeld = found != ranges_.begin() && offset <= size_ - static_cast<int64_t>(size) &&
                      offset - (--found)->first <= found->second.info.shape[0] - static_cast<int64_t>(size);
  if (!isHeld) Fail(ErrorCode::InvalidModel, "the file lacks the elements of ", info, " at ", offset);
  const std::span<const std::byte> range = found->second.Bytes();
  if (range.size() != size) {
    return Tensor::CopyOf(std::move(info), range.subspan(static_cast<size_t>(offset - found->first), size));
  }
  Tensor tensor(std::move(info));
  tensor.ShareMemoryOf(found->second);
  return tensor;
}

}  // namespace weft::common
