// Operators that several formats define alike. Images are channels-last.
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

/// The input must have a fixed shape, and the box must lie inside it.
Value SliceBox(const Composer& composer, Value input, const Ints& starts, Ints sizes);
/// Reverses as many steps at the start of each batch's sequence as its entry of `lengths` says.
Value ReverseSequence(const Composer& c, Value input, Value lengths, int64_t batchAxis, int64_t timeAxis);

/// The amounts are before, after, before, after and so on, from `firstAxis` on. A sign of -1 crops.
PadDescriptor PaddingBy(const Ints& amounts, int64_t firstAxis = 0, int64_t sign = 1);

Value Resize(const Composer& composer, Value input, Ints sizes, ResizeMethod method, bool alignCorners, bool halfPixel);
/// With `isDepthFirst`, the cells of one channel lie next to each other in the input.
Value DepthToSpace(const Composer& c, Value input, int64_t block, bool isDepthFirst = false);
Value SpaceToDepth(const Composer& c, Value input, int64_t block);
Value SpaceToBatch(const Composer& composer, Value input, const Ints& block, const Ints& padding);
Value BatchToSpace(const Composer& composer, Value input, const Ints& block, const Ints& crops);

}  // namespace weft::common
