#include "layers/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/numbers.h"

namespace weft {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;

/// `first` holds the best of the keys before this one, in order.
[[gnu::always_inline]] inline void Offer(uint64_t key, size_t position, std::span<Ranked> first) {
  if (position >= first.size() && key >= first.back().key) return;
  Ranked* place = position < first.size() ? &first[position] : &first.back();
  for (; place != first.data() && key < place[-1].key; --place) *place = place[-1];
  *place = {key, position};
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

void RankFloats(const float* values, size_t count, size_t step, uint64_t flip, std::span<Ranked> first) {
  constexpr size_t kRun = 16;
  using Run [[gnu::aligned(1), gnu::may_alias]] = float __attribute__((vector_size(kRun * sizeof(float))));
  const float sign = flip != 0 ? 1 : -1;
  // What a value must beat. A NaN on either side leaves the decision to the keys.
  float bound = NAN;
  for (size_t i = 0; i < count; ++i) {
    if (i % kRun == 0 && step == 1 && count - i >= kRun &&
        __builtin_reduce_and(*reinterpret_cast<const Run*>(values + i) * sign <= bound) != 0) {
      i += kRun - 1;
      continue;
    }
    if (values[i * step] * sign <= bound) continue;
    Offer(SortKeyOf(values[i * step]) ^ flip, i, first);
    if (i >= first.size()) bound = values[first.back().position * step] * sign;
  }
}

void RankKeys(const uint64_t* keys, size_t count, size_t step, size_t kept, std::vector<Ranked>& first) {
  first.resize(kept);
  if (kept == 0) return;
  if (kept <= kMostShifted) {
    for (size_t i = 0; i < count; ++i) Offer(keys[i * step], i, first);
    return;
  }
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
