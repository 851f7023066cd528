#include <algorithm>
#include <cmath>

#include "layers/pad.h"
#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value Clamp(const Builder& builder, Value input, double min, double max) {
  // Two bounds, one from a Maximum and one from a Minimum, make one layer.
  if (const auto inner = ClampOf(input)) {
    const double low = std::max(min, inner->first);
    const double high = std::min(max, inner->second);
    if (low <= high && OnlyReaderOf(*input) != nullptr)
      std::tie(input, min, max) = std::tuple(OperandOf(input), low, high);
  }
  if (max == kInfinity && min == -kInfinity) return input;
  if (max == kInfinity && min == 0) return builder.Add(ActivationDescriptor{ActivationFunction::Relu}, {input});
  return builder.Add(ActivationDescriptor{.function = ActivationFunction::BoundedRelu, .min = min, .max = max},
                     {input});
}

Value Raise(const Builder& builder, Value x, double exponent) {
  using enum UnaryOperation;
  if (exponent == 1) return x;
  if (exponent == 2) return builder.Unary(Square, x);
  if (exponent == 3) return builder.Binary(BinaryOperation::Mul, builder.Unary(Square, x), x);
  if (exponent == -1) return builder.Unary(Reciprocal, x);
  return std::abs(exponent) == 0.5 ? builder.Unary(exponent > 0 ? Sqrt : Rsqrt, x) : nullptr;
}

/// A sum times one over its count.
Value AsMean(const Builder& builder, Value sum, double factor) {
  const auto* reduce = MadeBy<ReduceDescriptor>(sum);
  if (reduce == nullptr || reduce->operation != ReduceOperation::Sum || OnlyReaderOf(*sum) == nullptr) return nullptr;
  if (!HasFixedFields(sum->GetLayer()) || !HasRanks(sum->GetLayer()) || reduce->axes.empty()) return nullptr;
  Value input = OperandOf(sum);
  Shape counts;
  for (const size_t axis : ResolveAxes(reduce->axes, RankOf(input))) counts.push_back(ShapeOf(input)[axis]);
  if (Volume(counts) <= 0 || static_cast<float>(factor) != static_cast<float>(1 / static_cast<double>(Volume(counts))))
    return nullptr;
  return builder.For(sum->GetLayer())
      .Add(ReduceDescriptor{ReduceOperation::Mean, reduce->axes, reduce->keepDims}, {input});
}

Value SimplifyBinary(const Builder& builder, const Layer& layer) {
  using enum BinaryOperation;
  const BinaryOperation operation = *BinaryOperationOf(layer);
  Value x = layer.GetSource(0);
  Value other = layer.GetSource(1);
  if (x == other && operation == Mul && IsFloat(TypeOf(x))) return builder.Unary(UnaryOperation::Square, x);
  const bool commutes = operation == Add || operation == Mul || operation == Maximum || operation == Minimum;
  if (commutes && !ScalarOf(other)) std::swap(x, other);
  if (!ScalarOf(other) || RankOf(other) > RankOf(x)) return nullptr;
  const double scalar = *ScalarOf(other);
  if ((operation == Add || operation == Sub) && scalar == 0) return x;
  if ((operation == Mul || operation == Div) && scalar == 1) return x;
  if (!IsFloat(TypeOf(x)) || std::isnan(scalar)) return nullptr;
  if (operation == Mul || operation == Div) return AsMean(builder, x, operation == Mul ? scalar : 1 / scalar);
  if (operation == Maximum) return Clamp(builder, x, scalar, kInfinity);
  if (operation == Minimum) return Clamp(builder, x, -kInfinity, scalar);
  return operation == Power ? Raise(builder, x, scalar) : nullptr;
}

Value JoinViews(const Builder& builder, const Layer& layer) {
  Value input = layer.GetSource(0);
  if (IsView(input->GetLayer())) {
    Value origin = OperandOf(input);
    ViewAlgebra algebra({origin, input, &layer.GetOutputSlot()});
    const std::optional<Shape> from = algebra.StandIn(origin);
    if (const auto to = ViewAlgebra::After(layer, ViewAlgebra::After(input->GetLayer(), from))) {
      if (Value joined = algebra.AddView(builder, origin, *from, *to)) return joined;
    }
  }
  if (ShapeOf(input) != ShapeOf(&layer.GetOutputSlot())) return nullptr;
  const std::optional<Shape> from = ViewAlgebra({input}).StandIn(input);
  return from && ViewAlgebra::After(layer, from) == from ? input : nullptr;
}

bool KeepsEverything(const SliceDescriptor& slice, const Shape& shape) {
  Shape fixed = shape;
  std::erase(fixed, kOpen);
  // Exporters write "to the end" as any huge number.
  const int64_t largest = kMaxTensorBytes / std::max<int64_t>(Volume(fixed), 1);
  for (size_t i = 0; i < slice.starts.size(); ++i) {
    const int64_t size = shape[slice.axes.empty() ? i : ResolveAxis(slice.axes[i], shape.size())];
    const bool steps = !slice.steps.empty() && slice.steps[i] != 1;
    if (steps || slice.starts[i] != 0 || slice.ends[i] < (size == kOpen ? largest : size)) return false;
  }
  return true;
}

bool ChangesNothing(const Layer& layer) {
  const Descriptor& descriptor = layer.GetDescriptor();
  const TensorInfo& input = layer.GetSource(0)->GetTensorInfo();
  const TensorInfo& output = layer.GetOutputSlot().GetTensorInfo();
  if (input.type != output.type || input.shape != output.shape || !HasFixedFields(layer)) return false;
  const auto isOne = [](auto size) { return size == 1; };
  if (const auto* slice = descriptor.If<SliceDescriptor>()) return KeepsEverything(*slice, input.shape);
  if (const auto* broadcast = descriptor.If<BroadcastDescriptor>()) return std::ranges::all_of(broadcast->shape, isOne);
  if (const auto* pad = descriptor.If<PadDescriptor>()) {
    return ResolvePadAmounts(*pad, input.shape.size()) == std::vector<PadAmount>(input.shape.size());
  }
  if (const auto* resize = descriptor.If<ResizeDescriptor>()) {
    const bool shifts = resize->coordinates == ResizeCoordinates::Region ||
                        resize->coordinates == ResizeCoordinates::HalfPixelUnshifted;
    return !shifts && (resize->sizes.empty() ? std::ranges::all_of(resize->scales, isOne)
                                             : input.IsFixed() && resize->aspect == ResizeAspect::Stretch);
  }
  const bool isOnePart = layer.GetNumInputSlots() == 1 && layer.GetType() == LayerType::Concat;
  return isOnePart || layer.GetType() == LayerType::Cast ||
         (layer.GetType() == LayerType::Split && layer.GetNumOutputSlots() == 1);
}

Value PoolWholeImage(const Builder& builder, const Layer& layer) {
  const auto& pooling = layer.GetDescriptor().As<PoolingDescriptor>();
  if (pooling.function != PoolingFunction::Average || layer.GetNumOutputSlots() != 1) return nullptr;
  ReduceDescriptor mean{.operation = ReduceOperation::Mean, .keepDims = true};
  for (const WindowAxis& axis : WindowOf(Operation(layer))) {
    if (axis.output != 1 || axis.kernel != axis.input || axis.dilation != 1 || axis.before != 0) return nullptr;
    mean.axes.push_back(std::ssize(mean.axes) + 1);
  }
  return builder.Add(mean, {layer.GetSource(0)});
}

/// With a stride of 1 it is a convolution with the kernel turned round.
Value SpreadByConvolving(const Builder& builder, const Layer& layer) {
  const auto& spread = layer.GetDescriptor().As<TransposeConvolutionDescriptor>();
  if (spread.padding != Padding::Explicit || ConstantOf(layer.GetSource(1)) == nullptr) return nullptr;
  ConvolutionDescriptor convolution{.dilations = spread.dilations, .groups = spread.groups};
  SliceDescriptor turn;
  for (const WindowAxis& axis : WindowOf(Operation(layer))) {
    const int64_t extra = spread.outputPadding.empty() ? 0 : spread.outputPadding[turn.axes.size()];
    if (axis.stride != 1 || axis.before >= axis.Span() || axis.after >= axis.Span() + extra) return nullptr;
    // A short input could then give an empty result, which a convolution refuses.
    if (axis.input <= 0 && axis.before + axis.after >= axis.Span() + extra) return nullptr;
    convolution.padBefore.push_back(axis.Span() - 1 - axis.before);
    convolution.padAfter.push_back(axis.Span() - 1 - axis.after + extra);
    turn.axes.push_back(std::ssize(turn.axes) + 1);
  }
  turn.starts = turn.steps = Ints(turn.axes.size(), -1);
  turn.ends = Ints(turn.axes.size(), INT32_MIN);
  return builder.Add(convolution,
                     {layer.GetSource(0), AddFolded(builder, turn, {layer.GetSource(1)}), layer.GetSource(2)});
}

/// PyTorch writes x[rows] = y as a Scatter that repeats each row's index for all of its elements.
Value ScatterWholeRows(const Builder& builder, const Layer& layer) {
  const auto& scatter = layer.GetDescriptor().As<ScatterDescriptor>();
  Value indices = layer.GetSource(1);
  const auto* broadcast = MadeBy<BroadcastDescriptor>(indices);
  if (scatter.indexing != Indexing::AlongAxis || scatter.axis != 0 || broadcast == nullptr) return nullptr;
  Value rows = OperandOf(indices);
  const int64_t length = Volume(ShapeOf(indices), 1);
  const bool repeatsAlongRows = HasFixedFields(indices->GetLayer()) && RankOf(rows) == RankOf(indices) &&
                                Volume(ShapeOf(rows), 1) == 1 &&
                                (broadcast->shape.size() < RankOf(rows) || broadcast->shape.front() == 1);
  if (!repeatsAlongRows || length <= 1 || length != Volume(ShapeOf(layer.GetSource(0)), 1)) return nullptr;
  return builder.Add(ScatterDescriptor{.operation = scatter.operation},
                     {layer.GetSource(0), builder.Reshape(rows, {-1, 1}), layer.GetSource(2)});
}

Value Simplify(const Builder& builder, Layer& layer) {
  if (IsView(layer)) return JoinViews(builder, layer);
  if (layer.GetType() == LayerType::ElementwiseBinary) return SimplifyBinary(builder, layer);
  if (layer.GetType() == LayerType::Pooling) return PoolWholeImage(builder, layer);
  if (layer.GetType() == LayerType::Scatter) return ScatterWholeRows(builder, layer);
  if (layer.GetType() == LayerType::TransposeConvolution) return SpreadByConvolving(builder, layer);
  return ChangesNothing(layer) ? layer.GetSource(0) : nullptr;
}

}  // namespace

void SimplifyLayers(Network& network) { RewriteLayers(network, Simplify); }

}  // namespace weft
