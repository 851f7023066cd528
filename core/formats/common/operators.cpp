#include "formats/common/operators.h"

#include "graph/quantizing.h"
#include "layers/transpose.h"

namespace weft::common {
namespace {

int64_t BlockSize(int64_t size) {
  Require(size >= 1, "a block's size must be at least 1, but is ", size);
  return size;
}

int64_t BlockArea(Value image, int64_t size) {
  Require(RankOf(image) == 4, "the input must have 4 axes, but is ", image->GetTensorInfo());
  return CheckedMultiply(BlockSize(size), size);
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

Value SliceBox(const Composer& composer, Value input, const Ints& starts, Ints sizes) {
  const Shape& shape = FixedShape(input, starts.size());
  Require(sizes.size() == starts.size(), "it must have a size for each axis");
  Ints& ends = sizes;
  for (size_t i = 0; i < ends.size(); ++i) {
    ends[i] += starts[i];
    Require(starts[i] >= 0 && starts[i] <= ends[i] && ends[i] <= shape[i], "the slice is outside axis ", i, " of ",
            shape);
  }
  return composer.Add(SliceDescriptor{.starts = starts, .ends = ends}, input);
}

Value ReverseSequence(const Composer& c, Value input, Value lengths, int64_t batchAxis, int64_t timeAxis) {
  const int64_t batch = PositionOf(input, batchAxis);
  int64_t time = PositionOf(input, timeAxis);
  Require(batch != time, "the batch and time axes must differ");
  if (time < batch) ++time;
  Value x = c.MoveAxis(c.MoveAxis(input, batch, 0), time, 1);
  Value steps = c.Count(c.Size(x, 1));
  Value mirrored = c.Minus(c.Minus(c.Unsqueeze(c.Cast(lengths, DataType::Int64), 1), 1), steps);
  Value sources = c.Select(c.Compare(ComparisonOperation::Less, mirrored, 0), steps, mirrored);
  return c.MoveAxis(c.MoveAxis(c.Add(GatherNdDescriptor{.axis = 1}, x, c.Unsqueeze(sources, 2)), 1, time), 0, batch);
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
  ResizeDescriptor resize{.sizes = std::move(sizes),
                          .axes = {1, 2},
                          .method = method,
                          .multipliesByRatio = method == ResizeMethod::Nearest};
  if (alignCorners) {
    resize.coordinates = ResizeCoordinates::AlignCorners;
  } else if (!halfPixel) {
    resize.coordinates = ResizeCoordinates::Asymmetric;
    resize.rounding = ResizeRounding::Floor;
  }
  return composer.Add(resize, input);
}

Value DepthToSpace(const Composer& c, Value input, int64_t block, bool isDepthFirst) {
  Value depth = c.Over(c.Size(input, 3), BlockArea(input, block));
  Value blocks = isDepthFirst ? c.Transpose(c.ReshapeTail(input, 3, {depth, block, block}), {0, 1, 4, 2, 5, 3})
                              : c.Transpose(c.ReshapeTail(input, 3, {block, block, depth}), {0, 1, 3, 2, 4, 5});
  return c.ReshapeTail(blocks, 1, {c.Times(c.Size(input, 1), block), c.Times(c.Size(input, 2), block), depth});
}

Value SpaceToDepth(const Composer& c, Value input, int64_t block) {
  Value depth = c.Times(c.Size(input, 3), BlockArea(input, block));
  Value blocks = c.ReshapeTail(
      input, 1, {c.Over(c.Size(input, 1), block), block, c.Over(c.Size(input, 2), block), block, c.Size(input, 3)});
  return c.ReshapeTail(c.Transpose(blocks, {0, 1, 3, 2, 4, 5}), 3, {depth});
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
