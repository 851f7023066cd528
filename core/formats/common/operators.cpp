#include "formats/common/operators.h"

#include "graph/quantizing.h"
#include "layers/transpose.h"

namespace weft::common {
namespace {

int64_t BlockSize(int64_t size) {
  Require(size >= 1, "a block's size must be at least 1, but is ", size);
  return size;
}

Value Rearrange(const Composer& c, Value input, Shape parts, Ints permutation, Shape result) {
  return c.Reshape(c.Transpose(c.Reshape(input, std::move(parts)), std::move(permutation)), std::move(result));
}

void CheckBlock(Value input, const Ints& block, const Ints& margins) {
  Require(!block.empty() && FixedShape(input).size() == block.size() + 2 && margins.size() == 2 * block.size(),
          "the block must have a size and two margins for each spatial axis");
}

}  // namespace

const Shape& FixedShape(Value value) {
  const TensorInfo& info = value->GetTensorInfo();
  if (!info.IsFixed())
    Fail(ErrorCode::Unsupported, "the tensor '", value->name, "' must have a fixed shape, but is ", info);
  return info.shape;
}

const Shape& FixedShape(Value value, size_t rank) {
  Require(FixedShape(value).size() == rank, "the tensor '", value->name, "' must have ", rank, " axes, but is ",
          value->GetTensorInfo());
  return FixedShape(value);
}

Value Convert(const Builder& builder, const Descriptor& descriptor, Value input, const TensorInfo& integers,
              const std::string& name) {
  const DataType type = integers.type;
  const Quantization& quantization = integers.quantization;
  CheckQuantization(quantization, type, name);
  const auto& [scales, zeroPoints, axis] = quantization;
  const Shape& whole = integers.shape;
  Require(zeroPoints.size() == scales.size() &&
              (scales.size() == 1 ||
               (axis >= 0 && axis < std::ssize(whole) && whole[static_cast<size_t>(axis)] == std::ssize(scales))),
          "the tensor '", name, "', of shape ", whole, ", has ", scales.size(), " scales and ", zeroPoints.size(),
          " zero points along axis ", axis);
  Shape shape(scales.size() > 1 ? whole.size() - static_cast<size_t>(axis) : 0, 1);
  if (!shape.empty()) shape.front() = std::ssize(scales);
  return builder.Add(descriptor, {input, builder.Constant(MakeTensor({.shape = shape}, scales)),
                                  builder.Constant(MakeTensor({.shape = shape, .type = type}, zeroPoints))});
}

Value FloorDivide(const Composer& composer, Value a, Value b) {
  if (IsFloat(TypeOf(a))) return composer.Unary(UnaryOperation::Floor, composer.Over(a, b));
  return composer.Over(composer.Minus(a, composer.Binary(BinaryOperation::Modulo, a, b)), b);
}

Value PositionOfExtreme(const Composer& composer, Value input, int64_t axis, bool isLargest, DataType type) {
  Value position = &composer.AddLayer(TopKDescriptor{1, axis, isLargest}, {input}).GetOutputSlot(1);
  return composer.Cast(composer.Squeeze(position, axis), type);
}

Value Stack(const Composer& composer, const Values& inputs, int64_t axis) {
  Producers parts;
  for (Value input : inputs) parts.emplace_back(composer.Unsqueeze(input, axis));
  return composer.Add(ConcatDescriptor{axis}, parts);
}

Value Tile(const Composer& composer, Value input, const Ints& repeats) {
  Require(std::ssize(repeats) == RankOf(input), "there must be a multiple for each axis of ", input->GetTensorInfo());
  UnsqueezeDescriptor spaced;
  BroadcastDescriptor repeated;
  for (const int64_t count : repeats) {
    spaced.axes.push_back(std::ssize(repeated.shape));
    repeated.shape.insert(repeated.shape.end(), {count, 1});
  }
  return composer.Reshape(composer.Add(repeated, composer.Add(spaced, input)),
                          composer.Times(composer.Sizes(input), composer.List(repeats)));
}

Value Reverse(const Composer& composer, Value input, const Ints& axes) {
  const Ints backwards(axes.size(), -1);
  return composer.Add(SliceDescriptor{backwards, Ints(axes.size(), INT32_MIN), axes, backwards}, input);
}

Value StridedSlice(const Composer& composer, Value input, const Ranges& ranges) {
  const Ints& starts = ranges.starts;
  Require(ranges.ends.size() == starts.size() && ranges.steps.size() == starts.size(),
          "each range must have a start, an end and a step");
  Require(starts.size() <= kMaxRank, "there are too many ranges");
  SliceDescriptor slice;
  Ints added;
  Ints dropped;
  for (size_t i = 0, skipped = 0; i < starts.size(); ++i) {
    const auto has = [&](int32_t mask, size_t entry) { return ((static_cast<uint32_t>(mask) >> entry) & 1U) != 0; };
    const auto axis = static_cast<int64_t>(i + skipped);
    if (has(ranges.ellipsisMask, i)) {
      skipped = static_cast<size_t>(RankOf(input)) - starts.size();
      for (size_t entry = 0; entry < starts.size(); ++entry) {
        if (entry != i && has(ranges.newAxisMask, entry)) ++skipped;
      }
    } else if (has(ranges.newAxisMask, i)) {
      added.push_back(axis);
    } else {
      const bool isIndex = has(ranges.shrinkMask, i);
      const int64_t step = isIndex ? 1 : ranges.steps[i];
      const int64_t far = step > 0 ? INT32_MAX : -INT32_MAX - int64_t{1};
      const int64_t start = has(ranges.beginMask, i) ? (step > 0 ? 0 : -1) : starts[i];
      int64_t end = isIndex ? start + 1 : ranges.ends[i] + (ranges.endIsOffset ? start : 0);
      const bool runsPastEnd = start < 0 && end >= 0 && (isIndex || ranges.endIsOffset);
      if (runsPastEnd || (!isIndex && has(ranges.endMask, i))) end = far;
      slice.starts.push_back(start);
      slice.ends.push_back(end);
      slice.axes.push_back(axis);
      slice.steps.push_back(step);
      if (isIndex) dropped.push_back(axis);
    }
  }
  if (!added.empty()) input = composer.Add(UnsqueezeDescriptor{added}, input);
  // Backwards from before the start there is nothing, where the Slice layer would take the first element.
  for (size_t i = 0; i < slice.axes.size(); ++i) {
    const int64_t size = SizeAt(input, slice.axes[i]);
    if (slice.steps[i] < 0 && size != kOpen && slice.starts[i] < -size) slice.starts[i] = slice.ends[i] = 0;
  }
  Value result = composer.Add(slice, input);
  return dropped.empty() ? result : composer.Add(SqueezeDescriptor{dropped}, result);
}

PadDescriptor PaddingBy(const Ints& amounts, int64_t firstAxis, int64_t sign) {
  Require(amounts.size() % 2 == 0, "the padding must come in pairs, but is ", amounts);
  PadDescriptor pad;
  for (size_t i = 0; i < amounts.size(); i += 2) {
    pad.before.push_back(sign * amounts[i]);
    pad.after.push_back(sign * amounts[i + 1]);
    if (firstAxis > 0) pad.axes.push_back(firstAxis + std::ssize(pad.axes));
  }
  return pad;
}

Value Resize(const Composer& composer, Value input, Ints sizes, ResizeMethod method, bool alignCorners,
             bool halfPixel) {
  if (alignCorners && halfPixel) Fail(ErrorCode::Unsupported, "it can't both align corners and use half-pixel centers");
  ResizeDescriptor resize{.sizes = std::move(sizes), .axes = {1, 2}, .method = method};
  if (alignCorners) {
    resize.coordinates = ResizeCoordinates::AlignCorners;
  } else if (!halfPixel) {
    resize.coordinates = ResizeCoordinates::Asymmetric;
    resize.rounding = ResizeRounding::Floor;
  }
  return composer.Add(resize, input);
}

Value DepthToSpace(const Composer& composer, Value input, int64_t block) {
  BlockSize(block);
  const Shape& in = FixedShape(input, 4);
  const int64_t channels = in[3] / block / block;
  return Rearrange(composer, input, {in[0], in[1], in[2], block, block, channels}, {0, 1, 3, 2, 4, 5},
                   {in[0], in[1] * block, in[2] * block, channels});
}

Value SpaceToDepth(const Composer& composer, Value input, int64_t block) {
  BlockSize(block);
  const Shape& in = FixedShape(input, 4);
  return Rearrange(composer, input, {in[0], in[1] / block, block, in[2] / block, block, in[3]}, {0, 1, 3, 2, 4, 5},
                   {in[0], in[1] / block, in[2] / block, Volume(Shape{in[3], block, block})});
}

Value SpaceToBatch(const Composer& composer, Value input, const Ints& block, const Ints& padding) {
  CheckBlock(input, block, padding);
  Value padded = composer.Add(PaddingBy(padding, 1), input);
  Shape result = padded->GetTensorInfo().shape;
  Shape parts = {result[0]};
  for (size_t i = 0; i < block.size(); ++i) {
    parts.insert(parts.end(), {result[i + 1] /= BlockSize(block[i]), block[i]});
  }
  parts.push_back(result.back());
  result[0] = CheckedMultiply(result[0], Volume(block));
  return Rearrange(composer, padded, parts, SpaceToBatchPermutation(block.size()), result);
}

Value BatchToSpace(const Composer& composer, Value input, const Ints& block, const Ints& crops) {
  CheckBlock(input, block, crops);
  const PadDescriptor crop = PaddingBy(crops, 1, -1);
  Shape result = FixedShape(input);
  for (const int64_t size : block) result[0] /= BlockSize(size);
  Shape parts = block;
  parts.insert(parts.end(), result.begin(), result.end());
  for (size_t i = 0; i < block.size(); ++i) result[i + 1] *= block[i];
  const Ints permutation = InvertPermutation(SpaceToBatchPermutation(block.size()));
  return composer.Add(crop, Rearrange(composer, input, parts, permutation, result));
}

}  // namespace weft::common
