#include "formats/common/weight_file.h"

#include <algorithm>

#include "base/check.h"

namespace weft::common {
namespace {

constexpr int64_t kMostSmallBytes = 1 << 14;
/// Packing pads a weight. With a little to spare, the hole that one leaves fits the next of its size once packed.
constexpr int64_t kBytesPerSpareByte = 64;

}  // namespace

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
  const int64_t size = end - size_;
  Range& range = ranges_[size_];
  range.bytes.info = {.shape = {size}, .type = DataType::Uint8};
  if (size > kMostSmallBytes) {
    Tensor roomy({.shape = {std::min(size + (size / kBytesPerSpareByte), kMaxTensorBytes)}, .type = DataType::Uint8});
    roomy.Allocate();
    range.bytes.ShareMemoryOf(roomy);
    unfilled_ = range.bytes.Bytes();
  } else {
    range.startInSmall = small_.Bytes().size();
    unfilled_ = small_.Extend(range.bytes.info.ByteCount());
  }
}

Tensor WeightFile::RangeAt(int64_t offset) const {
  const auto found = ranges_.find(offset);
  if (found == ranges_.end()) return {};
  Tensor& bytes = found->second.bytes;
  if (!bytes.HasMemory()) {
    bytes = Tensor::CopyOf(bytes.info, small_.Bytes().subspan(found->second.startInSmall, bytes.info.ByteCount()));
  }
  return bytes;
}

Tensor WeightFile::Read(TensorInfo info, int64_t offset) const {
  const size_t size = info.ByteCount();
  if (size == 0) return Tensor::Zeros(std::move(info));
  const auto after = ranges_.upper_bound(offset);
  const int64_t start = after != ranges_.begin() ? std::prev(after)->first : -1;
  const Tensor range = RangeAt(start);
  if (!range.HasMemory() || offset > std::min(start + range.info.shape[0], size_) - static_cast<int64_t>(size)) {
    Fail(ErrorCode::InvalidModel, "the file lacks the elements of ", info, " at ", offset);
  }
  if (range.info.ByteCount() != size) {
    return Tensor::CopyOf(std::move(info), range.Bytes().subspan(static_cast<size_t>(offset - start), size));
  }
  Tensor tensor(std::move(info));
  tensor.ShareMemoryOf(range);
  return tensor;
}

}  // namespace weft::common
