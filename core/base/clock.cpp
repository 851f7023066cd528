#include "base/clock.h"

#include <chrono>

namespace weft {

using Milliseconds = std::chrono::duration<double, std::milli>;

double SteadyMilliseconds() { return Milliseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

double CalendarMilliseconds() { return Milliseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

}  // namespace weft
