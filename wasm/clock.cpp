// Takes the place of the core's own, whose clocks would bring in printf and the text of every system error.
#include "base/clock.h"

#include <emscripten/emscripten.h>
#include <emscripten/html5.h>

namespace weft {

double SteadyMilliseconds() { return emscripten_get_now(); }

double CalendarMilliseconds() { return emscripten_date_now(); }

}  // namespace weft
