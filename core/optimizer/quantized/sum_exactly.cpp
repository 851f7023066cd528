#include <algorithm>
#include <cmath>
#include <numeric>

#include "layers/pooling.h"
#include "optimizer/quantized/quantized.h"

namespace weft {
namespace {

using enum BinaryOperation;

/// Twelve bits of count leave twelve for the terms in a float32 that is a whole number.
constexpr int64_t kMaxTerms = 1 << 12;

/// A tensor as whole numbers times a factor. The first is null if it can't be written so.
struct Multiples {
  Value whole = nullptr;
  double factor = 1;
};

Multiples SumOf(const Builder& builder, ReduceDescriptor reduce, Value whole) {
  if (reduce.operation != ReduceOperation::Mean && reduce.operation != ReduceOperation::Sum) return {};
  Shape sizes = reduce.axes.empty() ? ShapeOf(whole) : Shape();
  for (const size_t axis : ResolveAxes(reduce.axes, RankOf(whole))) sizes.push_back(ShapeOf(whole)[axis]);
  const int64_t count =
      std::exchange(reduce.operation, ReduceOperation::Sum) == ReduceOperation::Mean ? Volume(sizes) : 1;
  if (count <= 0) return {};
  return {builder.Add(reduce, {whole}), 1 / static_cast<double>(count)};
}

// Times a multiple of every number of cells, an average is a whole number, which rounding restores.
Multiples PoolOf(const Builder& builder, const Layer& layer, Value whole) {
  const auto& pooling = layer.GetDescriptor().As<PoolingDescriptor>();
  if (pooling.function == PoolingFunction::Max) return {builder.Add(pooling, {whole})};
  int64_t multiple = 1;
  for (const WindowAxis& axis : WindowOf(Operation(layer))) {
    if (axis.kernel > kMaxTerms || axis.output > kMaxWindowValue) return {};
    int64_t common = axis.kernel;
    const bool isOpen = axis.output == kOpen;
    for (int64_t i = 0; i < (isOpen ? axis.kernel : axis.output) && common <= kMaxTerms; ++i) {
      common = std::lcm(common, std::max<int64_t>(isOpen ? i : CountAveragedCells(axis, i, pooling.countPadding), 1));
    }
    multiple *= common;
    if (multiple > kMaxTerms) return {};
  }
  Value scaled = builder.Binary(Mul, builder.Add(pooling, {whole}), builder.Scalar(static_cast<double>(multiple)));
  return {builder.Unary(UnaryOperation::Round, scaled), 1 / static_cast<double>(multiple)};
}

// The powers come from a table, and their upper and lower twelve bits are summed apart.
Value SoftmaxOf(const Builder& builder, const SoftmaxDescriptor& softmax, Value whole, double scale) {
  constexpr int64_t kEntries = 256;
  const int64_t length = ShapeOf(whole)[ResolveAxis(softmax.axis, RankOf(whole))];
  if (softmax.logarithm || !(softmax.beta * scale > 0) || length <= 0 || length > kMaxTerms) return nullptr;
  Reals table(kEntries);
  for (size_t i = 0; i < table.size(); ++i) {
    table[i] = std::round(std::exp(-softmax.beta * scale * static_cast<double>(i)) * kMaxTerms * kMaxTerms) / kMaxTerms;
  }
  const auto reduce = [&](ReduceOperation operation, Value input) {
    return builder.Add(ReduceDescriptor{operation, {softmax.axis}, true}, {input});
  };
  Value distances = builder.Add(QuantizeDescriptor{DataType::Uint8},
                                {builder.Binary(Sub, reduce(ReduceOperation::Max, whole), whole)});
  Value powers =
      builder.Add(GatherDescriptor{}, {builder.Constant(MakeTensor({.shape = {kEntries}}, table)), distances});
  Value upper = builder.Unary(UnaryOperation::Floor, powers);
  Value lower = reduce(ReduceOperation::Sum, builder.Binary(Sub, powers, upper));
  return builder.Binary(Div, powers, builder.Binary(Add, reduce(ReduceOperation::Sum, upper), lower));
}

}  // namespace

void SumExactly(const Builder& outer, Layer& quantize) {
  using enum LayerType;
  const Layer& layer = quantize.GetSource(0)->GetLayer();
  const LayerType type = layer.GetType();
  if ((type != Pooling && type != Reduce && type != Resize && type != Softmax) || !HasRanks(layer)) return;
  const std::optional<Dequantized> input = Dequantized::Of(layer.GetSource(0));
  const double scale = input ? input->ConstantScale().value_or(0) : 0;
  if (!input || !(scale > 0) || !input->IsPerTensor() || !HasFixedFields(layer)) return;
  const IntegerBounds bounds = FindBounds(input->integers);
  if (bounds.max - bounds.min > 255) return;

  const Builder builder = outer.For(layer);
  Value whole = input->WholeNumbers(outer.For(layer.GetSource(0)->GetLayer()));
  const Descriptor& descriptor = layer.GetDescriptor();
  Multiples multiples;
  if (type == Pooling) multiples = PoolOf(builder, layer, whole);
  if (type == Reduce) multiples = SumOf(builder, descriptor.As<ReduceDescriptor>(), whole);
  // Whole numbers blend exactly where the weights are halves, quarters and so on.
  if (type == Resize) multiples = {builder.Add(descriptor, {whole})};
  Value result = type == Softmax ? SoftmaxOf(builder, descriptor.As<SoftmaxDescriptor>(), whole, scale) : nullptr;
  const std::optional<double> divisor = Dequantized{.scale = quantize.GetSource(1)}.ConstantScale();
  if (multiples.whole != nullptr) {
    const double factor = multiples.factor * scale / divisor.value_or(1);
    result = factor == 1 ? multiples.whole : builder.Binary(Mul, multiples.whole, builder.Scalar(factor));
    if (divisor) Reconnect(quantize.GetInputSlot(1), nullptr);
  }
  if (result != nullptr) Reconnect(quantize.GetInputSlot(0), result);
}

}  // namespace weft
