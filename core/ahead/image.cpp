#include "ahead/image.h"

#include <bit>

#include "base/check.h"
#include "base/memory.h"
#include "base/shape.h"

namespace weft::ahead {

// Small constants lie together, so that they make one segment.
Address Image::Reserve(int64_t bytes) {
  constexpr int64_t kLine = kAlignment;
  const bool isSmall = bytes < kLine && endOfSmall_ + (2 * kLine) < kFirstLarge;
  int64_t& end = isSmall ? endOfSmall_ : end_;
  const int64_t start = RoundUp(end, isSmall ? std::bit_ceil(static_cast<uint32_t>(bytes)) : kLine);
  end = start + bytes;
  return static_cast<Address>(start);
}

void Image::CheckSize() const {
  if (end_ > INT32_MAX - kFirstLarge)
    Fail(ErrorCode::LimitExceeded, "a compiled model's weights and tensors must fit in 2 GB");
}

void Image::Write(Address address, std::string_view bytes) {
  constexpr std::array<char, 32> kGap{};
  for (size_t start = 0; (start = bytes.find_first_not_of('\0', start)) != std::string_view::npos;) {
    const std::string_view run = bytes.substr(start, bytes.find(kGap.data(), start, kGap.size()) - start);
    segments_[static_cast<Address>(static_cast<size_t>(address) + start)] = run;
    start += run.size();
  }
}

Address Image::Add(const Code& bytes) {
  const auto [entry, isNew] = added_.try_emplace(bytes);
  if (isNew) Write(entry->second = Reserve(std::ssize(bytes)), bytes);
  return entry->second;
}

}  // namespace weft::ahead
