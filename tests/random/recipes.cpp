#include "recipes.h"

#include <cmath>

#include "layers/quantize.h"

namespace weft::testing {
namespace {

/// Of a tensor that was dequantized by a constant scale. Otherwise none.
Reals ScalesOf(Draft& draft, Value tensor) {
  const Layer& layer = tensor->GetLayer();
  if (layer.GetType() != LayerType::Dequantize || layer.GetSource(1) == nullptr) return {};
  return Read<double>(draft.ValueOf(layer.GetSource(1)));
}

Value QuantizedWeights(Draft& draft, const Shape& shape, double spread, size_t outputAxis) {
  const bool isSigned = !draft.OneIn(4);
  const DataType type = isSigned ? DataType::Int8 : DataType::Uint8;
  Shape channels;
  if (draft.OneIn(2)) {
    channels.assign(shape.size(), 1);
    const size_t axis = draft.OneIn(10) ? shape.size() - 1 : outputAxis;
    channels[axis] = shape[axis];
  }
  const auto count = static_cast<size_t>(Volume(channels));
  Reals scales(count);
  for (double& scale : scales) scale = spread * (1.5 + draft.Real()) / 190;
  const int64_t least = isSigned ? -128 : 0;
  const Ints integers = draft.List(static_cast<size_t>(Volume(shape)), least, least + 255);
  const Tensor zeroPoint = MakeTensor({.shape = channels, .type = type}, draft.List(count, least + 110, least + 150));
  return draft.Add(DequantizeDescriptor{}, {draft.Constant(MakeTensor({.shape = shape, .type = type}, integers)),
                                            draft.Constant(MakeTensor({.shape = channels}, scales)),
                                            isSigned && !draft.OneIn(4) ? nullptr : draft.Constant(zeroPoint)});
}

}  // namespace

Recipes& AllRecipes() {
  static Recipes all = [] {
    Recipes joined;
    for (const auto list :
         {ControlFlowRecipes, ElementwiseRecipes, HardRecipes, ImageRecipes, LineRecipes, MoveRecipes, ProductRecipes})
      std::ranges::copy(list(), std::back_inserter(joined));
    return joined;
  }();
  return all;
}

NamedRecipe& ChooseRecipe(Dice& dice) {
  int64_t total = 0;
  for (const NamedRecipe& recipe : AllRecipes()) total += recipe.weight;
  auto chosen = AllRecipes().begin();
  for (int64_t left = dice.Between(0, total - 1); left >= chosen->weight; ++chosen) left -= chosen->weight;
  return *chosen;
}

Value Activate(Draft& draft, ActivationFunction function, Value x) {
  return draft.Add(ActivationDescriptor{function}, {x});
}

Value Unary(Draft& draft, UnaryOperation operation, Value x) {
  return draft.Add(ElementwiseUnaryDescriptor{operation}, {x});
}

Value Binary(Draft& draft, BinaryOperation operation, Value a, Value b) {
  using enum BinaryOperation;
  const bool commutes = operation == Add || operation == Mul || operation == Maximum || operation == Minimum;
  if (commutes && draft.OneIn(2)) std::swap(a, b);
  return draft.Add(ElementwiseBinaryDescriptor{operation}, {a, b});
}

Value Roughly(Draft& draft, BinaryOperation operation, Value a, Value b) {
  using enum BinaryOperation;
  if (draft.OneIn(40)) operation = draft.OneOf({Add, Sub, Mul});
  if (draft.OneIn(40)) std::swap(a, b);
  return Binary(draft, operation, a, b);
}

Value Roughly(Draft& draft, BinaryOperation operation, Value a, double b) {
  if (draft.OneIn(25)) b *= draft.OneOf({1.01, -1.0, 2.0});
  const Shape shape(draft.OneIn(6) ? static_cast<size_t>(draft.Between(1, 4)) : 0, 1);
  return Roughly(draft, operation, a, draft.Constant(MakeTensor({.shape = shape, .type = TypeOf(a)}, Reals{b})));
}

Value ScaleAndShift(Draft& draft, Value x) {
  using enum BinaryOperation;
  for (int64_t left = draft.Among({0, 0, 0, 1, 2}); left > 0 && draft.RankOf(x) > 0; --left) {
    const Shape shape = draft.ShapeOf(x);
    Value terms = draft.Constant(draft.OneIn(4) ? draft.Shrunk(shape) : Shape{shape.back()});
    const BinaryOperation operation = draft.OneOf({Add, Sub, Mul, Mul, Div});
    x = Roughly(draft, operation, x, operation == Div ? Unary(draft, UnaryOperation::Exp, terms) : terms);
  }
  return x;
}

Ints Permutation(Dice& dice, size_t rank) {
  Ints axes = AllAxes(rank);
  for (size_t i = 1; i < rank; ++i)
    std::swap(axes[i], axes[static_cast<size_t>(dice.Between(0, static_cast<int64_t>(i)))]);
  return axes;
}

Value SizesOf(Draft& draft, Value x, const Ints& axes) {
  return draft.Add(GatherDescriptor{}, {draft.Add(ShapeDescriptor{}, {x}), draft.Integers(axes)});
}

Value ThroughIntegers(Draft& draft, Value x) {
  using enum DataType;
  double low = 0;
  double high = 0.01;
  for (const double value : Read<double>(draft.ValueOf(x))) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const DataType type = draft.OneIn(15) ? draft.OneOf({Int16, Uint16}) : draft.OneOf({Int8, Uint8});
  const IntegerBounds bounds = BoundsOf(type);
  double step = (high - low) / (bounds.max - bounds.min) * (1 + (draft.Real() / 4));
  if (draft.OneIn(8)) step = std::exp2(std::round(std::log2(step)));
  const double zero = std::min(bounds.min + std::round(-low / step), bounds.max);
  Value scale = draft.Scalar(step, Float32);
  Value zeroPoint = zero == 0 ? nullptr : draft.Scalar(zero, type);
  // Layers that only move elements keep the scale, and dynamic quantization finds it in each run.
  const Layer& producer = x->GetLayer();
  const Layer* before = producer.GetSource(0) != nullptr ? &producer.GetSource(0)->GetLayer() : nullptr;
  if (before != nullptr && before->GetType() == LayerType::Dequantize && TypeOf(before->GetSource(0)) == type &&
      draft.OneIn(2)) {
    scale = before->GetSource(1);
    zeroPoint = before->GetSource(2);
  } else if (draft.OneIn(12)) {
    Value most = draft.Add(ReduceDescriptor{ReduceOperation::Max}, {Unary(draft, UnaryOperation::Abs, x)});
    most = Binary(draft, BinaryOperation::Maximum, most, draft.Scalar(0.01, Float32));
    scale = Binary(draft, BinaryOperation::Div, most, draft.Scalar(bounds.max, Float32));
  }
  QuantizeDescriptor quantize{type};
  if (draft.OneIn(8)) quantize.min = bounds.min + static_cast<double>(draft.Between(1, 40));
  return draft.Add(DequantizeDescriptor{}, {draft.Add(quantize, {x, scale, zeroPoint}), scale, zeroPoint});
}

Value Weights(Draft& draft, const Shape& shape, int64_t terms, size_t outputAxis) {
  const double spread = 1.5 / std::sqrt(static_cast<double>(std::max<int64_t>(terms, 1)));
  Require(std::ranges::min(shape) >= 0 && Volume(shape) <= 100'000, "weights need a small fixed shape");
  if (draft.style.isQuantized && !draft.OneIn(8)) return QuantizedWeights(draft, shape, spread, outputAxis);
  if (draft.OneIn(12)) return draft.Input(shape, draft.style.floats, [&](size_t) { return spread * draft.Real(); });
  Reals values = Read<double>(draft.RandomTensor(shape, spread));
  const int64_t pruning = draft.Between(0, 7);
  const int64_t channelsKept = draft.Between(2, 5);
  for (size_t i = 0; i < values.size(); ++i) {
    const bool isUnread = static_cast<int64_t>(i) % shape.back() % channelsKept != 0;
    if ((pruning == 1 && !draft.OneIn(10)) || (pruning == 2 && isUnread)) values[i] = 0;
  }
  return draft.Constant(MakeTensor({.shape = shape, .type = draft.style.floats}, values));
}

Value Bias(Draft& draft, int64_t size, Value input, Value weights) {
  if (draft.OneIn(3)) return nullptr;
  const Reals inputScales = ScalesOf(draft, input);
  Reals scales = ScalesOf(draft, weights);
  if (inputScales.size() != 1 || (scales.size() != 1 && std::ssize(scales) != size) || draft.OneIn(4))
    return draft.OneIn(8) ? draft.Operand({size}) : draft.Constant(Shape{size});
  for (double& scale : scales) scale *= inputScales[0];
  return draft.Add(DequantizeDescriptor{},
                   {draft.Integers(draft.List(static_cast<size_t>(size), -3000, 3000), DataType::Int32),
                    draft.Constant(MakeTensor({.shape = {std::ssize(scales)}}, scales))});
}

}  // namespace weft::testing
