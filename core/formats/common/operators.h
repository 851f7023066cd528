// Operators that TFLite and Arm NN define alike. Images are channels-last.
#pragma once

#include "base/check.h"
#include "formats/common/composer.h"

namespace weft::common {

/// Throws Unsupported unless it is fixed.
const Shape& FixedShape(Value value);
/// The same for a tensor that must have this many axes.
const Shape& FixedShape(Value value, size_t rank);

/// Adds a Quantize or Dequantize between floats and the named tensor of integers.
Value Convert(const Builder& builder, const Descriptor& descriptor, Value input, const TensorInfo& integers,
              const std::string& name);

Value FloorDivide(const Composer& composer, Value a, Value b);
Value PositionOfExtreme(const Composer& composer, Value input, int64_t axis, bool isLargest, DataType type);
Value Stack(const Composer& composer, const Values& inputs, int64_t axis);
Value Tile(const Composer& composer, Value input, const Ints& repeats);
Value Reverse(const Composer& composer, Value input, const Ints& axes);

/// NumPy's indexing: each entry is a range, an index, a new axis or an ellipsis, as the masks' bits say.
struct Ranges {
  Ints starts;
  Ints ends;
  Ints steps;
  int32_t beginMask = 0;
  int32_t endMask = 0;
  int32_t shrinkMask = 0;
  int32_t ellipsisMask = 0;
  int32_t newAxisMask = 0;
  bool endIsOffset = false;
};
Value StridedSlice(const Composer& composer, Value input, const Ranges& ranges);

/// The amounts are before, after, before, after and so on, from `firstAxis` on. A sign of -1 crops.
PadDescriptor PaddingBy(const Ints& amounts, int64_t firstAxis = 0, int64_t sign = 1);

Value Resize(const Composer& composer, Value input, Ints sizes, ResizeMethod method, bool alignCorners, bool halfPixel);
Value DepthToSpace(const Composer& composer, Value input, int64_t block);
Value SpaceToDepth(const Composer& composer, Value input, int64_t block);
Value SpaceToBatch(const Composer& composer, Value input, const Ints& block, const Ints& padding);
Value BatchToSpace(const Composer& composer, Value input, const Ints& block, const Ints& crops);

}  // namespace weft::common
