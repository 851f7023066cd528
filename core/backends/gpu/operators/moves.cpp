// Layers that only rearrange elements. As formulas they are arithmetic on the index, inside whatever reads them.
#include <algorithm>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/copies.h"
#include "backends/gpu/operators/strided.h"
#include "graph/inference.h"
#include "layers/slice.h"
#include "layers/transpose.h"

namespace weft::gpu {
namespace {

std::string DefineReading(Kernel& kernel, const Operation& operation, const Strided& strided, Lanes lanes) {
  return DefineStrided(kernel, operation.InputType(), strided, lanes,
                       [&](Lanes each) { return kernel.Reader(operation.Input(), each); });
}

std::string DefineTranspose(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const Sizes strides = StridesOf(kernel.SizesOf(operation.Input()));
  Strided strided{.sizes = kernel.SizesOf(operation.Output())};
  for (const int64_t axis : PermutationOf(operation.descriptor, strides.size()))
    strided.strides.push_back(strides[static_cast<size_t>(axis)]);
  return DefineReading(kernel, operation, strided, lanes);
}

/// Whether a Slice takes all of an axis, whatever the inputs are.
bool LeavesAlone(const Operation& operation, size_t axis) {
  constexpr size_t kAxes = 3;
  const auto& slice = operation.As<SliceDescriptor>();
  if (operation.Has(kAxes)) return false;
  if (slice.axes.empty()) return axis >= slice.starts.size();
  return std::ranges::count(ResolveAxes(slice.axes, operation.InputShape().size()), axis) == 0;
}

std::string DefineSlice(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const Sizes input = kernel.SizesOf(operation.Input());
  Strided strided{kernel.SizesOf(operation.Output()), StridesOf(input)};
  for (size_t axis = 0; const SliceRange& range : SliceRangesOf(operation)) {
    const bool isFixed = (input[axis].IsFixed() && HasFixedFields(*operation.layer)) || LeavesAlone(operation, axis);
    Size& stride = strided.strides[axis++];
    strided.offset = strided.offset + (stride * Size::FixedIf(isFixed, range.start));
    stride = stride * Size::FixedIf(isFixed, range.step);
  }
  return DefineReading(kernel, operation, strided, lanes);
}

std::string DefineBroadcast(Kernel& kernel, const Operation& operation, Lanes lanes) {
  return kernel.BroadcastReader(operation.Input(), kernel.SizesOf(operation.Output()), lanes);
}

std::string DefineConcat(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const size_t axis = ResolveAxis(operation.As<ConcatDescriptor>().axis, operation.OutputShape().size());
  const auto widthOf = [&](const Tensor* tensor) { return Volume(kernel.SizesOf(*tensor), axis); };
  const auto keepsFours = [&](const Tensor* input) { return widthOf(input).IsMultipleOf(4); };
  if (lanes == Lanes::Four && !std::ranges::all_of(operation.inputs, keepsFours)) return {};
  std::string parts;
  Size start = 0;
  for (const Tensor* input : operation.inputs) {
    parts += kernel.Fill("  if (at - $start < $width) { value = $read(row * $width + at - $start); }\n",
                         {{"read", kernel.Reader(*input, lanes)}, {"start", start}, {"width", widthOf(input)}});
    start = start + widthOf(input);
  }
  return kernel.AddFunction(
      "(i: u32) -> $vector {\n  let row = i / $width; let at = i % $width; var value: $vector;\n$parts  return "
      "value;\n}",
      {{"vector", VectorOf(operation.InputType())}, {"width", widthOf(&operation.Output())}, {"parts", parts}});
}

// A cache, or more inputs than a kernel can bind, is copied an input at a time.
void PlanConcat(Planner& planner, const Operation& operation) {
  if (planner.FitsOneKernel() && operation.Output().Room().empty()) return PlanElements(planner, operation.Output());
  PlanCopies(planner, operation);
}

constexpr Operator MoveOperator(std::string (*define)(Kernel&, const Operation&, Lanes), Operator rest = {}) {
  rest.supports = AreReadExactly;
  rest.acceptsUnknownRank = true;
  rest.define = define;
  rest.takesChain = false;
  return rest;
}

}  // namespace

extern const Operator kTransposeOperator = MoveOperator(DefineTranspose);
extern const Operator kSliceOperator = MoveOperator(DefineSlice);
extern const Operator kBroadcastOperator = MoveOperator(DefineBroadcast, {.countReads = CountRepeats});
extern const Operator kConcatOperator = MoveOperator(DefineConcat, {.plan = PlanConcat});

}  // namespace weft::gpu
