#pragma once

#include <string>

namespace weft {

/// With at most this many significant digits. A finite number is valid in JSON. It has a file to itself, so that a
/// host which can do this may leave out the C library's printf.
std::string FormatReal(double number, int digits);

}  // namespace weft
