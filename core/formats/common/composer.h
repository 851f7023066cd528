// The vocabulary that lowerings are written in. All of it works on open dimensions: arithmetic on sizes becomes
// layers, which are computed at once where the sizes are known.
#pragma once

#include <optional>

#include "base/shape.h"
#include "graph/builder.h"

namespace weft::common {

using Values = std::vector<Value>;

/// A tensor, or a number that takes the type of the tensor beside it.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Value tensor) : value(tensor) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T scalar) : number(static_cast<double>(scalar)) {}
  // NOLINTEND(google-explicit-constructor)

  Value value = nullptr;
  double number = 0;
};

DataType TypeOf(Value value);
/// Throws Unsupported if it depends on the inputs.
int64_t RankOf(Value value);
/// The size of an axis, or kOpen.
int64_t SizeAt(Value value, int64_t axis);
/// An axis counted from the start.
int64_t PositionOf(Value value, int64_t axis);
/// The value of a tensor of one element, if it is known at load.
std::optional<double> KnownScalar(Value value);

class Composer : public Builder {
 public:
  static constexpr int64_t kEnd = INT64_MAX;

  using Builder::Add;
  using Builder::Builder;
  using Builder::Reshape;

  Value Add(const Descriptor& descriptor, Value a, Value b = nullptr, Value c = nullptr) const;

  Value Binary(BinaryOperation operation, Operand a, Operand b) const;
  Value Plus(Operand a, Operand b) const;
  Value Minus(Operand a, Operand b) const;
  Value Times(Operand a, Operand b) const;
  Value Over(Operand a, Operand b) const;
  Value Clamp(Value input, Operand low, Operand high) const;
  Value Compare(ComparisonOperation operation, Operand a, Operand b) const;
  Value Select(Value condition, Operand a, Operand b) const;
  Value Activate(ActivationFunction function, Value input, std::optional<double> alpha = {}) const;
  /// Adds nothing if the type is right already.
  Value Cast(Value input, DataType type) const;
  Value Reduce(ReduceOperation operation, Value input, const Ints& axes, bool keepDims = true) const;

  /// The sizes of the axes from `first` up to but not including `last`, as an int64 list.
  Value Sizes(Value input, int64_t first = 0, int64_t last = kEnd) const;
  /// A list of one.
  Value Size(Value input, int64_t axis) const;
  /// One int64 list, out of lists and numbers.
  Value Join(std::initializer_list<Operand> parts) const;
  Value Join(const Values& lists) const;
  Value Product(Value list) const;
  /// The int64 numbers from 0 up to but not including `count`.
  Value Count(Operand count) const;
  /// The numbers from `start` up to but not including `limit`, in the type of those two.
  Value Range(Value start, Value limit, Value step) const;
  Value Fill(Value shape, double value, DataType type) const;

  Value Reshape(Value input, Value shape) const;
  /// Keeps the sizes of the first `kept` axes.
  Value ReshapeTail(Value input, int64_t kept, std::initializer_list<Operand> tail) const;
  /// Makes a matrix whose rows are the axes before `axis`, and whose columns are the rest.
  Value Flatten(Value input, int64_t axis) const;
  Value Squeeze(Value input, int64_t axis) const;
  Value Unsqueeze(Value input, int64_t axis) const;
  /// Appends axes of size 1, so that the input's first axis broadcasts against this axis of the other tensor.
  Value AlignWith(Value input, Value other, int64_t axis) const;
  Value Slice(Value input, int64_t axis, int64_t start, int64_t end, int64_t step = 1) const;
  Value Reverse(Value input, int64_t axis) const;
  Value Gather(Value input, Operand indices, int64_t axis = 0) const;
  Value MoveAxis(Value input, int64_t from, int64_t to) const;
  /// Between ONNX's [batch, channels, ...space] and ours.
  Value ChannelsLast(Value input, int64_t rank) const;
  Value ChannelsFirst(Value input, int64_t rank) const;

 private:
  Value Like(Operand operand, Operand other) const;
  Value MoveAxis(Value input, int64_t from, int64_t to, int64_t rank) const;
};

}  // namespace weft::common
