#include "backends/cpu/scheduling/guard.h"

#include "layers/elementwise.h"
#include "layers/indexing.h"
#include "layers/recurrent.h"

namespace weft::cpu {

void Guard::Check() const {
  if (kind == Kind::None) return;
  const std::span<const int32_t> words = values->Elements<const int32_t>();
  const bool areWide = values->info.type == DataType::Int64;
  const size_t step = areWide ? 2 : 1;
  if (kind == Kind::Divisors) {
    for (const int32_t *low = words.data(), *end = low + words.size(); low != end; low += step) {
      if (*low == 0 && low[step - 1] == 0) FailForZeroDivisor();
    }
    return;
  }
  for (size_t i = 0; i < words.size(); i += step) {
    const int64_t value = areWide ? *reinterpret_cast<const int64_t*>(&words[i]) : words[i];
    if (kind == Kind::Indices) {
      ResolveIndex(value, size);
    } else if (kind == Kind::Positions) {
      if (value < 0 || value >= size) FailForIndex(value, size);
    } else {
      RequireLength(value, size);
    }
  }
}

}  // namespace weft::cpu
