// Takes the place of the core's own, whose printf would add 3 KB to the download.
#include "base/real_text.h"

#include <emscripten/val.h>

#include <cmath>

namespace weft {

std::string FormatReal(double number, int digits) {
  using emscripten::val;
  if (number == 0 && std::signbit(number)) return "-0";
  // Reading it back drops the zeros at the end.
  return val::global("parseFloat")(val(number).call<val>("toPrecision", val(digits)))
      .call<val>("toString")
      .as<std::string>();
}

}  // namespace weft
