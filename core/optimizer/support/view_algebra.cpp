#include "optimizer/support/view_algebra.h"

#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

bool IsPrime(int64_t number) {
  for (int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

Ints UnitAxesOf(const Shape& shape) {
  Ints axes = AllAxes(shape.size());
  std::erase_if(axes, [&](int64_t axis) { return shape[static_cast<size_t>(axis)] != 1; });
  return axes;
}

}  // namespace

ViewAlgebra::ViewAlgebra(std::initializer_list<const OutputSlot*> tensors) {
  for (const OutputSlot* tensor : tensors) {
    fixedSizes_.insert(fixedSizes_.end(), ShapeOf(tensor).begin(), ShapeOf(tensor).end());
  }
}

std::optional<Shape> ViewAlgebra::StandIn(const OutputSlot* tensor) {
  if (!tensor->GetTensorInfo().hasRank || std::ranges::count(fixedSizes_, 0) > 0) return {};
  Shape shape = ShapeOf(tensor);
  double volume = 1;
  for (int64_t& size : shape) {
    if (size == kOpen) {
      size = primes_.empty() ? 2 : primes_.back() + 1;
      while (!IsPrime(size) || std::ranges::any_of(fixedSizes_, [&](int64_t fixed) { return fixed % size == 0; }))
        ++size;
      primes_.push_back(size);
    }
    volume *= static_cast<double>(size);
  }
  return volume < 0x1p62 ? std::optional(shape) : std::nullopt;
}

std::optional<Shape> ViewAlgebra::After(const Layer& view, const std::optional<Shape>& input) {
  if (!input || !IsView(view) || !HasFixedFields(view) || !HasRanks(view)) return {};
  const Tensor from({.shape = *input});
  Tensor to;
  Operation operation(view);
  operation.inputs[0] = &from;
  operation.outputs[0] = &to;
  try {
    operation.Definition().inferShapes(operation);
  } catch (const Error&) {
    return {};  // It fits only some sizes.
  }
  return to.info.shape;
}

Value ViewAlgebra::AddView(const Builder& builder, Value input, const Shape& from, const Shape& to) const {
  if (from == to) return input;
  ReshapeDescriptor reshape{.shape = to};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (!IsOpen(to[axis])) continue;
    const bool isCopied = axis < from.size() && from[axis] == to[axis];
    reshape.shape[axis] = isCopied ? 0 : -1;
    reshape.zeroCopiesInput = reshape.zeroCopiesInput || isCopied;
  }
  if (std::ranges::count(reshape.shape, -1) <= 1) return builder.Add(reshape, {input});
  if (WithoutUnits(from) != WithoutUnits(to)) return nullptr;
  if (const Ints axes = UnitAxesOf(from); !axes.empty()) input = builder.Add(SqueezeDescriptor{axes}, {input});
  if (const Ints axes = UnitAxesOf(to); !axes.empty()) input = builder.Add(UnsqueezeDescriptor{axes}, {input});
  return input;
}

bool ViewAlgebra::IsOpen(int64_t size) const {
  return std::ranges::any_of(primes_, [&](int64_t prime) { return size % prime == 0; });
}

Shape WithoutUnits(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace weft
