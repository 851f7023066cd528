#include "base/real_text.h"

#include <array>
#include <cstdio>

namespace weft {

std::string FormatReal(double number, int digits) {
  std::array<char, 32> text{};
  const int length = std::snprintf(text.data(), text.size(), "%.*g", digits, number);
  return {text.data(), static_cast<size_t>(length)};
}

}  // namespace weft
