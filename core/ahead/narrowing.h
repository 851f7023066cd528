#pragma once

#include "ahead/image.h"
#include "weft/tensor.h"

namespace weft::ahead {

/// Values in the fewest bytes from which a kernel gets the same bits back, as (element + offset) * scale.
struct Narrowed {
  DataType type;
  int32_t offset = 0;
  /// None, one, or one for each row. They are floats, and end the bytes.
  int64_t scales = 0;
  Code bytes;
};

/// For a matrix. Loading widens a file's float16 and 8-bit weights, and this finds them again from their values alone.
/// `lowered` is what packing has taken from integers: it is put back, so that all hosts arrive at the same bytes.
Narrowed NarrowValues(const Tensor& values, int32_t lowered);

}  // namespace weft::ahead
