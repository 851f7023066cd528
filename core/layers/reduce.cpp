#include "layers/reduce.h"

#include <limits>

#include "base/numbers.h"

namespace weft {
namespace {

std::vector<size_t> AxesOf(const Operation& operation) {
  const Ints& axes = operation.As<ReduceDescriptor>().axes;
  const size_t rank = operation.InputShape().size();
  return ResolveAxes(axes.empty() ? AllAxes(rank) : axes, rank);
}

void InferShapes(Operation& operation) {
  const auto& reduce = operation.As<ReduceDescriptor>();
  Shape shape = operation.InputShape();
  if (!IsKnown(reduce.axes)) {
    Require(reduce.axes.size() <= shape.size(), operation.Input().info, " has fewer than ", reduce.axes.size(),
            " axes");
    return operation.SetShape(Shape(shape.size() - (reduce.keepDims ? 0 : reduce.axes.size()), kOpen));
  }
  for (const size_t axis : AxesOf(operation)) shape[axis] = reduce.keepDims ? 1 : kUnknown;
  std::erase(shape, kUnknown);
  operation.SetShape(std::move(shape));
}

/// The largest value of a type, or with `lowest` its smallest.
template <WideNumber T>
T Extreme(DataType type, bool lowest) {
  if constexpr (std::floating_point<T>) {
    return lowest ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
  } else {
    using enum DataType;
    if (type == Bool) return lowest ? 0 : 1;
    const bool isSigned = type == Int8 || type == Int16 || type == Int32 || type == Int64;
    const uint64_t largest = UINT64_MAX >> (64 - (8 * SizeOf(type)) + (isSigned ? 1 : 0));
    if (!lowest) return static_cast<T>(largest);
    return isSigned ? static_cast<T>(~largest) : 0;
  }
}

template <WideNumber T>
void ReduceAs(const Operation& operation) {
  using enum ReduceOperation;
  const ReduceOperation function = operation.As<ReduceDescriptor>().operation;
  T (*combine)(T, T) = function == Product ? Multiply<T> : Add<T>;
  T start = function == Product ? 1 : 0;
  if (function == Max || function == Min) {
    combine = function == Max ? Maximum<T> : Minimum<T>;
    start = Extreme<T>(operation.InputType(), function == Max);
  }
  const Shape& shape = operation.InputShape();
  const std::vector<T> input = Read<T>(operation.Input());
  std::vector<T> output(operation.Output().info.ElementCount(), start);
  const Ints strides = BroadcastStrides(ReducedShape(operation), shape.size());
  auto next = input.begin();
  for (Indexer at(shape); at; ++at) {
    T& result = output[static_cast<size_t>(Dot(*at, strides))];
    result = combine(result, *next++);
  }
  if (function == Mean && (std::floating_point<T> || !input.empty())) {
    const size_t count = output.empty() ? 0 : input.size() / output.size();
    for (T& sum : output) sum /= static_cast<T>(count);
  }
  Write(operation.Output(), output);
}

void Compute(Operation& operation) {
  WithWideType(operation.InputType(), [&]<class T>(T) { ReduceAs<T>(operation); });
}

}  // namespace

Shape ReducedShape(const Operation& operation) {
  Shape shape = operation.InputShape();
  for (const size_t axis : AxesOf(operation)) shape[axis] = 1;
  return shape;
}

const LayerDefinition kReduceLayer = {.inputs = "input, axes?", .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
