#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

void InferReshape(Operation& operation) {
  const auto& reshape = operation.As<ReshapeDescriptor>();
  const TensorInfo& input = operation.Input().info;
  Require(std::ranges::count(reshape.shape, -1) <= 1, "only one size in ", reshape.shape, " can be -1");
  Shape shape = reshape.shape;
  // Axes that are copied cancel out, so the one that takes the rest may be known though they are open.
  Shape inputRest = input.shape;
  Shape outputRest;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& size = shape[axis];
    if (size == 0 && reshape.zeroCopiesInput) {
      Require(!input.hasRank || axis < input.shape.size(), "a 0 in ", reshape.shape, " has no axis of ", input,
              " to copy");
      size = input.hasRank ? std::exchange(inputRest[axis], 1) : kOpen;
    } else if (size != -1) {
      Require(size >= 0 || size == kUnknown, "the shape ", reshape.shape, " has a negative size");
      if (size == kUnknown) size = kOpen;
      outputRest.push_back(size);
    }
  }
  const int64_t available = input.hasRank ? Volume(inputRest) : kOpen;
  const int64_t taken = Volume(outputRest);
  const auto rest = std::ranges::find(reshape.shape, -1);
  if (rest != reshape.shape.end() && available != kOpen && taken != kOpen) {
    Require(taken != 0 && available % taken == 0, input, " can't be reshaped to ", reshape.shape);
    shape[static_cast<size_t>(rest - reshape.shape.begin())] = available / taken;
  }
  Require(!input.hasRank || MayBeEqual(Volume(input.shape), Volume(shape)), input, " can't be reshaped to ",
          reshape.shape);
  operation.SetShape(std::move(shape));
}

void InferSqueeze(Operation& operation) {
  const Ints& axes = operation.As<SqueezeDescriptor>().axes;
  Shape shape = operation.InputShape();
  if (!IsKnown(axes)) {
    Require(axes.size() <= shape.size(), operation.Input().info, " has fewer than ", axes.size(), " axes");
    return operation.SetShape(Shape(shape.size() - axes.size(), kOpen));
  }
  if (axes.empty() && !operation.Input().info.IsFixed()) return;
  for (const size_t axis : ResolveAxes(axes, shape.size())) {
    Require(MayBeEqual(shape[axis], 1), "axis ", axis, " of ", operation.Input().info, " must have size 1");
    shape[axis] = kUnknown;
  }
  std::erase(shape, axes.empty() ? 1 : kUnknown);
  operation.SetShape(std::move(shape));
}

void InferUnsqueeze(Operation& operation) {
  const Ints& axes = operation.As<UnsqueezeDescriptor>().axes;
  Shape shape(operation.InputShape().size() + axes.size(), kOpen);
  // First, since resolving the axes takes time by the square of their number.
  if (shape.size() > kMaxRank) CheckLimits({.shape = shape, .type = operation.InputType()});
  if (IsKnown(axes)) {
    for (const size_t axis : ResolveAxes(axes, shape.size())) shape[axis] = 1;
    auto next = operation.InputShape().begin();
    for (int64_t& size : shape) {
      if (size == kOpen) size = *next++;
    }
  }
  operation.SetShape(std::move(shape));
}

}  // namespace

const LayerDefinition kReshapeLayer = {
    .inputs = "input, shape?", .inferShapes = InferReshape, .acceptsUnknownRank = true, .isView = true};
const LayerDefinition kSqueezeLayer = {.inputs = "input, axes?", .inferShapes = InferSqueeze, .isView = true};
const LayerDefinition kUnsqueezeLayer = {.inputs = "input, axes?", .inferShapes = InferUnsqueeze, .isView = true};

}  // namespace weft
