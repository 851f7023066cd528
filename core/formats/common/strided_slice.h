#pragma once

#include "formats/common/composer.h"

namespace weft::common {

/// NumPy's indexing: each entry is a range, an index, a new axis or an ellipsis, as the masks' bits say.
struct Ranges {
  /// Lists of int64, which need not be known at load.
  Value starts;
  Value ends;
  Ints steps;
  int32_t beginMask = 0;
  int32_t endMask = 0;
  int32_t shrinkMask = 0;
  int32_t ellipsisMask = 0;
  int32_t newAxisMask = 0;
  /// Each end counts from its start.
  bool endIsOffset = false;
};

/// As TFLite and Arm NN define it.
Value StridedSlice(const Composer& c, Value input, const Ranges& ranges);

}  // namespace weft::common
