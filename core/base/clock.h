// The clocks have a file to themselves, so that a host with its own may leave out the standard library's.
#pragma once

namespace weft {

/// From a start of no meaning. It never goes back.
double SteadyMilliseconds();
/// Since 1970.
double CalendarMilliseconds();

}  // namespace weft
