#include "layers/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/numbers.h"

namespace weft {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;

void RankByShifting(const uint64_t* keys, size_t count, size_t step, std::span<Ranked> first) {
  for (size_t i = 0; i < count; ++i, keys += step) {
    if (i >= first.size() && *keys >= first.back().key) continue;
    Ranked* place = &first[std::min(i, first.size() - 1)];
    for (; place != first.data() && *keys < place[-1].key; --place) *place = place[-1];
    *place = {*keys, i};
  }
}

}  // namespace

uint64_t SortKeyOf(double value) {
  // Adding zero makes -0 equal to 0. The mask spares a branch that no processor could predict.
  const auto bits = std::bit_cast<int64_t>(value + 0);
  return std::isnan(value) ? UINT64_MAX : static_cast<uint64_t>(bits) ^ (static_cast<uint64_t>(bits >> 63) | kTopBit);
}

std::vector<uint64_t> SortKeysOf(const Tensor& tensor, uint64_t flip) {
  if (!IsFloat(tensor.info.type)) {
    std::vector<uint64_t> keys = Read<uint64_t>(tensor);
    for (uint64_t& key : keys) key ^= flip ^ (tensor.info.type == DataType::Uint64 ? 0 : kTopBit);
    return keys;
  }
  std::vector<uint64_t> keys(tensor.info.ElementCount());
  uint64_t* next = keys.data();
  if (tensor.info.type == DataType::Float32) {
    for (const float value : tensor.Elements<const float>()) *next++ = SortKeyOf(value) ^ flip;
  } else {
    for (const double value : Read<double>(tensor)) *next++ = SortKeyOf(value) ^ flip;
  }
  return keys;
}

void RankKeys(const uint64_t* keys, size_t count, size_t step, size_t kept, std::vector<Ranked>& first) {
  first.resize(kept);
  if (kept == 0) return;
  // Up to here, shifting a sorted list is quicker than a heap, whose every step is a guess to the processor.
  constexpr size_t kMostShifted = 128;
  if (kept <= kMostShifted) return RankByShifting(keys, count, step, first);
  for (size_t i = 0; i < kept; ++i) first[i] = {keys[i * step], i};
  std::ranges::make_heap(first, std::less());
  for (size_t i = kept; i < count; ++i) {
    if (keys[i * step] >= first.front().key) continue;
    std::ranges::pop_heap(first, std::less());
    first.back() = {keys[i * step], i};
    std::ranges::push_heap(first, std::less());
  }
  std::ranges::sort_heap(first, std::less());
}

}  // namespace weft
