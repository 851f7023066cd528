#include "formats/common/composer.h"

#include <algorithm>

#include "base/check.h"

namespace weft::common {
namespace {

Value CountRealSteps(const Composer& c, Value start, Value limit, Value step) {
  Value steps = c.Over(c.Cast(c.Minus(limit, start), DataType::Float64), c.Cast(step, DataType::Float64));
  return c.Binary(BinaryOperation::Maximum, c.Unary(UnaryOperation::Ceil, steps), 0);
}

/// In uint64, which holds the distance between any two signed integers.
Value CountWholeSteps(const Composer& c, Value start, Value limit, Value step) {
  using enum BinaryOperation;
  const auto wide = [&](Value value) { return c.Cast(value, DataType::Uint64); };
  Value rises = c.Compare(ComparisonOperation::Greater, step, 0);
  Value end = c.Select(rises, c.Binary(Maximum, start, limit), c.Binary(Minimum, start, limit));
  Value sign = wide(c.Unary(UnaryOperation::Sign, step));
  Value distance = c.Times(c.Minus(wide(end), wide(start)), sign);
  Value stride = c.Times(wide(step), sign);
  return c.Plus(c.Over(distance, stride), c.Binary(Minimum, c.Binary(Remainder, distance, stride), 1));
}

}  // namespace

DataType TypeOf(Value value) { return value->GetTensorInfo().type; }

int64_t RankOf(Value value) {
  const TensorInfo& info = value->GetTensorInfo();
  if (!info.hasRank) Fail(ErrorCode::Unsupported, "the number of axes of '", value->name, "' must be known at load");
  return std::ssize(info.shape);
}

int64_t PositionOf(Value value, int64_t axis) {
  return static_cast<int64_t>(ResolveAxis(axis, static_cast<size_t>(RankOf(value))));
}

int64_t SizeAt(Value value, int64_t axis) {
  const TensorInfo& info = value->GetTensorInfo();
  return info.hasRank ? info.shape[ResolveAxis(axis, info.shape.size())] : kOpen;
}

std::optional<double> KnownScalar(Value value) {
  if (!value->known.HasMemory() || value->known.info.ElementCount() != 1) return {};
  return Read<double>(value->known)[0];
}

Value Composer::Add(const Descriptor& descriptor, Value a, Value b, Value c) const {
  return Builder::Add(descriptor, {a, b, c});
}

Value Composer::Like(Operand operand, Operand other) const {
  if (operand.value != nullptr) return operand.value;
  const DataType type = other.value != nullptr ? TypeOf(other.value) : DataType::Int64;
  // The optimizer computes on float16 in float32, and then leaves out the Cast that would round the number.
  return type == DataType::Float16 ? Cast(Scalar(operand.number), type) : Scalar(operand.number, type);
}

Value Composer::Binary(BinaryOperation operation, Operand a, Operand b) const {
  return Builder::Binary(operation, Like(a, b), Like(b, a));
}
Value Composer::Plus(Operand a, Operand b) const { return Binary(BinaryOperation::Add, a, b); }
Value Composer::Minus(Operand a, Operand b) const { return Binary(BinaryOperation::Sub, a, b); }
Value Composer::Times(Operand a, Operand b) const { return Binary(BinaryOperation::Mul, a, b); }
Value Composer::Over(Operand a, Operand b) const { return Binary(BinaryOperation::Div, a, b); }

Value Composer::Clamp(Value input, Operand low, Operand high) const {
  if (low.value == nullptr && high.value == nullptr && IsFloat(TypeOf(input))) {
    return Add(ActivationDescriptor{.function = ActivationFunction::BoundedRelu, .min = low.number, .max = high.number},
               input);
  }
  return Binary(BinaryOperation::Minimum, Binary(BinaryOperation::Maximum, input, low), high);
}

Value Composer::Compare(ComparisonOperation operation, Operand a, Operand b) const {
  return Add(ComparisonDescriptor{operation}, Like(a, b), Like(b, a));
}

Value Composer::Select(Value condition, Operand a, Operand b) const {
  return Add(SelectDescriptor{}, condition, Like(a, b), Like(b, a));
}

Value Composer::Activate(ActivationFunction function, Value input, std::optional<double> alpha) const {
  return Add(ActivationDescriptor{.function = function, .alpha = alpha}, input);
}

Value Composer::Cast(Value input, DataType type) const {
  return TypeOf(input) == type ? input : Add(CastDescriptor{type}, input);
}

Value Composer::Reduce(ReduceOperation operation, Value input, const Ints& axes, bool keepDims) const {
  return Add(ReduceDescriptor{operation, axes, keepDims}, input);
}

Value Composer::Sizes(Value input, int64_t first, int64_t last) const {
  Value shape = Add(ShapeDescriptor{}, input);
  return first == 0 && last == kEnd ? shape : Slice(shape, 0, first, last);
}

Value Composer::Size(Value input, int64_t axis) const {
  const int64_t size = SizeAt(input, axis);
  return size != kOpen ? List({size}) : Gather(Sizes(input), List({axis}));
}

Value Composer::Join(std::initializer_list<Operand> parts) const {
  Values lists;
  for (const Operand part : parts)
    lists.push_back(part.value != nullptr ? part.value : List({TruncateToInteger(part.number)}));
  return Join(lists);
}

Value Composer::Join(const Values& lists) const {
  if (lists.size() <= 1) return lists.empty() ? List({}) : lists[0];
  return Builder::Add(ConcatDescriptor{}, {lists.begin(), lists.end()});
}

Value Composer::Product(Value list) const { return Reduce(ReduceOperation::Product, list, {0}); }

Value Composer::Count(Operand count) const {
  Value shape = count.value != nullptr ? Reshape(Cast(count.value, DataType::Int64), Shape{1}) : Join({count});
  return Add(CumulativeDescriptor{.exclusive = true}, Fill(shape, 1, DataType::Int64));
}

Value Composer::Range(Value start, Value limit, Value step) const {
  Value count = (IsFloat(TypeOf(start)) ? CountRealSteps : CountWholeSteps)(*this, start, limit, step);
  return Plus(Times(Cast(Count(count), TypeOf(start)), step), start);
}

Value Composer::Fill(Value shape, double value, DataType type) const {
  return Add(BroadcastDescriptor{}, Scalar(value, type), shape);
}

Value Composer::Reshape(Value input, Value shape) const { return Add(ReshapeDescriptor{}, input, shape); }

Value Composer::ReshapeTail(Value input, int64_t kept, std::initializer_list<Operand> tail) const {
  return Reshape(input, Join({Sizes(input, 0, kept), Join(tail)}));
}

Value Composer::Flatten(Value input, int64_t axis) const {
  return Reshape(input, Join({Product(Sizes(input, 0, axis)), Product(Sizes(input, axis))}));
}

Value Composer::Squeeze(Value input, int64_t axis) const { return Add(SqueezeDescriptor{{axis}}, input); }
Value Composer::Unsqueeze(Value input, int64_t axis) const { return Add(UnsqueezeDescriptor{{axis}}, input); }

Value Composer::AlignWith(Value input, Value other, int64_t axis) const {
  UnsqueezeDescriptor unsqueeze;
  const int64_t rank = RankOf(other) - PositionOf(other, axis);
  for (int64_t i = RankOf(input); i < rank; ++i) unsqueeze.axes.push_back(i);
  return unsqueeze.axes.empty() ? input : Add(unsqueeze, input);
}

Value Composer::Slice(Value input, int64_t axis, int64_t start, int64_t end, int64_t step) const {
  return Add(SliceDescriptor{{start}, {end}, {axis}, {step}}, input);
}

Value Composer::Reverse(Value input, int64_t axis) const { return Slice(input, axis, -1, -kEnd, -1); }

Value Composer::Gather(Value input, Operand indices, int64_t axis) const {
  return Add(GatherDescriptor{axis}, input, Like(indices, 0));
}

Value Composer::MoveAxis(Value input, int64_t from, int64_t to, int64_t rank) const {
  Ints permutation = AllAxes(static_cast<size_t>(rank));
  const size_t source = ResolveAxis(from, permutation.size());
  const size_t target = ResolveAxis(to, permutation.size());
  if (source == target) return input;
  permutation.erase(permutation.begin() + static_cast<ptrdiff_t>(source));
  permutation.insert(permutation.begin() + static_cast<ptrdiff_t>(target), static_cast<int64_t>(source));
  return Transpose(input, std::move(permutation));
}

Value Composer::MoveAxis(Value input, int64_t from, int64_t to) const {
  return from == to ? input : MoveAxis(input, from, to, RankOf(input));
}
Value Composer::ChannelsLast(Value input, int64_t rank) const { return MoveAxis(input, 1, -1, rank); }
Value Composer::ChannelsFirst(Value input, int64_t rank) const { return MoveAxis(input, -1, 1, rank); }

}  // namespace weft::common
