#include "layers/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/numbers.h"

namespace weft {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;

uint64_t SortKeyOf(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(value);
  return value < 0 ? ~bits : bits | kTopBit;
}

}  // namespace

std::vector<uint64_t> SortKeysOf(const Tensor& tensor) {
  if (IsFloat(tensor.info.type)) {
    std::vector<uint64_t> keys(tensor.info.ElementCount());
    std::ranges::transform(Read<double>(tensor), keys.begin(), SortKeyOf);
    return keys;
  }
  std::vector<uint64_t> keys = Read<uint64_t>(tensor);
  for (uint64_t& key : keys) key ^= tensor.info.type == DataType::Uint64 ? 0 : kTopBit;
  return keys;
}

std::vector<size_t> SortedPositions(size_t count, size_t kept, const std::function<bool(size_t, size_t)>& isBefore) {
  std::vector<size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  std::partial_sort(positions.begin(), positions.begin() + static_cast<ptrdiff_t>(kept), positions.end(),
                    [&](size_t a, size_t b) { return a < b ? !isBefore(b, a) : isBefore(a, b); });
  positions.resize(kept);
  return positions;
}

}  // namespace weft
