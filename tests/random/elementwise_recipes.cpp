#include <numbers>

#include "recipes.h"

namespace weft::testing {
namespace {

using enum BinaryOperation;

/// A shape that broadcasts against the tensor's, and now and then enlarges it.
Shape PartnerShape(Draft& draft, Value x) {
  Shape shape = draft.ShapeOf(x);
  if (draft.OneIn(6)) std::ranges::replace(shape, 1, draft.SizeOrSymbol());
  if (draft.OneIn(20)) shape.insert(shape.begin(), draft.Between(1, 3));
  if (draft.OneIn(4) && !shape.empty()) return {shape.back()};
  return draft.OneIn(2) ? draft.Shrunk(shape) : shape;
}

Value Partner(Draft& draft, Value x) {
  if (draft.OneIn(6)) return draft.Scalar(draft.OneOf({0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -0.5, 6.0, 0.3}), TypeOf(x));
  Value partner = draft.Operand(PartnerShape(draft, x));
  return draft.OneIn(8) ? draft.Add(BroadcastDescriptor{}, {partner, draft.Add(ShapeDescriptor{}, {x})}) : partner;
}

Value Positive(Draft& draft, Value x, double least) {
  return Binary(draft, Add, Unary(draft, UnaryOperation::Abs, x), draft.Scalar(least, TypeOf(x)));
}

Value Activation(Draft& draft) {
  ActivationDescriptor activation{.function = draft.Any<ActivationFunction>()};
  if (draft.OneIn(3)) activation.function = draft.OneOf({ActivationFunction::Relu, ActivationFunction::BoundedRelu});
  if (draft.OneIn(2)) activation.alpha = 2 * draft.Real();
  if (draft.OneIn(2)) activation.beta = draft.Real();
  activation.min = draft.OneOf({0.0, -0.5, 0.25, -std::numeric_limits<double>::infinity()});
  activation.max = draft.OneOf({6.0, 0.75, 0.25, activation.max});
  return draft.Add(activation, {draft.Floats()});
}

Value FloatUnary(Draft& draft) {
  using enum UnaryOperation;
  const auto operation = draft.Any<UnaryOperation>();
  Value x = draft.Floats();
  if (operation == Sqrt || operation == Rsqrt || operation == Log || operation == Reciprocal)
    x = Positive(draft, x, 0.05);
  if (operation == Acosh) x = Positive(draft, x, 1.01);
  if (operation == Asin || operation == Acos || operation == Atanh)
    x = draft.Add(ActivationDescriptor{.function = ActivationFunction::BoundedRelu, .min = -0.99, .max = 0.99}, {x});
  if (draft.OneIn(4) && (operation == Sin || operation == Cos || operation == Atan))
    x = Binary(draft, Mul, x, draft.Scalar(50, TypeOf(x)));
  return Unary(draft, operation, x);
}

Value FloatBinary(Draft& draft) {
  const BinaryOperation operation = draft.OneIn(2) ? draft.OneOf({Add, Mul}) : draft.Any<BinaryOperation>();
  Value x = draft.Floats();
  Value other = draft.OneIn(12) ? x : Partner(draft, x);
  if (draft.OneIn(4)) std::swap(x, other);
  if (operation == Power && !draft.OneIn(3)) x = Positive(draft, x, 0.1);
  if ((operation == Div || operation == Modulo || operation == Remainder) && !draft.OneIn(4))
    other = Positive(draft, other, 0.3);
  return Binary(draft, operation, x, other);
}

Value WholePower(Draft& draft) {
  return Roughly(draft, Power, draft.Floats(), static_cast<double>(draft.Between(0, 5)));
}

Value Choice(Draft& draft) {
  Value x = draft.Floats();
  Value condition =
      draft.Add(ComparisonDescriptor{draft.Any<ComparisonOperation>()}, {x, draft.OneIn(10) ? x : Partner(draft, x)});
  if (draft.OneIn(4)) return draft.OneIn(2) ? condition : draft.Add(CastDescriptor{TypeOf(x)}, {condition});
  if (draft.OneIn(5))
    condition = draft.Input(PartnerShape(draft, x), DataType::Bool, [&](size_t) { return draft.Between(0, 1); });
  Value other = Partner(draft, x);
  return draft.Add(SelectDescriptor{},
                   draft.OneIn(2) ? Producers{condition, x, other} : Producers{condition, other, x});
}

Value WholeNumbers(Draft& draft, const Shape& shape, DataType type) {
  const int64_t most = type == DataType::Bool ? 1 : draft.Among({3, 7, 70, 40'000, INT32_MAX, int64_t{1} << 40});
  const int64_t least = draft.OneIn(2) ? 1 - (most & 1) : -most;
  const auto element = [&](size_t) {
    return std::round(static_cast<double>(least) + ((draft.Real() + 1) / 2 * static_cast<double>(most - least)));
  };
  if (draft.OneIn(2)) return draft.Input(shape, type, element);
  Shape fixed = shape;
  for (int64_t& size : fixed) size = size < 0 ? 1 : size;
  Reals values(static_cast<size_t>(Volume(fixed)));
  for (double& value : values) value = element(0);
  return draft.Constant(MakeTensor({.shape = fixed, .type = type}, values));
}

Value IntegerArithmetic(Draft& draft) {
  using enum DataType;
  Value x = draft.Find([](Value each) { return !IsFloat(TypeOf(each)); });
  if (x == nullptr || draft.OneIn(4))
    x = WholeNumbers(draft, draft.ShapeOf(draft.Floats()),
                     draft.OneIn(2) ? draft.OneOf({Int32, Int64}) : draft.Any<DataType>());
  Require(!IsFloat(TypeOf(x)), "not integers");
  for (int64_t links = draft.Between(1, 3); links > 0; --links) {
    using enum UnaryOperation;
    Value other = WholeNumbers(draft, PartnerShape(draft, x), TypeOf(x));
    const int64_t kind = draft.Between(0, 7);
    if (kind == 0) {
      x = Unary(draft, TypeOf(x) == Bool ? Not : draft.OneOf({Abs, Neg, Square, Sign, Not}), x);
    } else if (kind == 1) {
      Value condition = draft.Add(ComparisonDescriptor{draft.Any<ComparisonOperation>()}, {x, other});
      x = draft.OneIn(2) ? condition : draft.Add(SelectDescriptor{}, {condition, other, x});
    } else if (TypeOf(x) == Bool) {
      x = Binary(draft, draft.OneOf({And, Or, Xor}), x, other);
    } else {
      x = Binary(draft, kind < 5 ? draft.OneOf({Add, Sub, Mul}) : draft.Any<BinaryOperation>(), x, other);
    }
  }
  return x;
}

Value Conversion(Draft& draft) {
  Value x = draft.Anything(0);
  const DataType type = TypeOf(x) != draft.style.floats && draft.OneIn(2) ? draft.style.floats : draft.Any<DataType>();
  if (!IsFloat(type) && !IsFloat(TypeOf(x)) && type != DataType::Bool && draft.OneIn(5))
    return draft.Add(BitCastDescriptor{type}, {x});
  if (IsFloat(TypeOf(x)) && !IsFloat(type) && draft.OneIn(2)) x = Roughly(draft, Mul, x, 100);
  x = draft.Add(CastDescriptor{type}, {x});
  return draft.OneIn(2) ? draft.Add(CastDescriptor{draft.style.floats}, {x}) : x;
}

Value Quantization(Draft& draft) {
  Require(!draft.style.hasNaNs, "a NaN has no integer");
  Value x = draft.Floats(1);
  if (draft.OneIn(2)) return ThroughIntegers(draft, x);
  Value scale = Positive(draft, draft.Constant(draft.Shrunk(draft.ShapeOf(x)), 0.05), 0.01);
  Value integers =
      draft.Add(QuantizeDescriptor{draft.OneOf({DataType::Int8, DataType::Uint8, DataType::Int16})}, {x, scale});
  return draft.OneIn(4) ? integers : draft.Add(DequantizeDescriptor{}, {integers, scale});
}

Value SpelledActivation(Draft& draft) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  Value x = draft.Floats();
  const auto again = [&] { return draft.OneIn(20) ? Partner(draft, x) : x; };
  const auto gelu = [&](Value curve) {
    Value gate = Roughly(draft, Add, curve, 1);
    return draft.OneIn(2) ? Roughly(draft, Mul, Roughly(draft, Mul, again(), 0.5), gate)
                          : Roughly(draft, Mul, Roughly(draft, Mul, again(), gate), 0.5);
  };
  const int64_t kind = draft.Between(0, 4);
  if (kind == 0) return Roughly(draft, Mul, again(), Activate(draft, ActivationFunction::Sigmoid, x));
  if (kind == 1) return gelu(Unary(draft, UnaryOperation::Erf, Roughly(draft, Div, x, sqrt2)));
  if (kind == 2) {
    Value cubic = Roughly(draft, Add, again(), Roughly(draft, Mul, Roughly(draft, Power, x, 3), 0.044715));
    return gelu(Activate(draft, ActivationFunction::Tanh, Roughly(draft, Mul, cubic, sqrt2 * inv_sqrtpi)));
  }
  Value gate = Roughly(draft, Minimum, Roughly(draft, Maximum, Roughly(draft, Add, x, 3), 0.0), 6);
  return kind == 3 ? Roughly(draft, Div, Roughly(draft, Mul, again(), gate), 6) : Roughly(draft, Mul, gate, 1.0 / 6);
}

/// An earlier layer once more, on the same inputs.
Value Duplicate(Draft& draft) {
  const Layer& layer = draft.Anything(0)->GetLayer();
  Require(layer.GetSource(0) != nullptr, "nothing to repeat");
  Producers sources;
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) sources.emplace_back(layer.GetSource(i));
  return draft.Add(layer.GetDescriptor(), sources);
}

}  // namespace

Recipes ElementwiseRecipes() {
  return {{"activation", Activation, 10}, {"unary", FloatUnary, 6},
          {"binary", FloatBinary, 14},    {"whole power", WholePower},
          {"select", Choice, 4},          {"integers", IntegerArithmetic, 5},
          {"cast", Conversion, 4},        {"quantize", Quantization, 2},
          {"duplicate", Duplicate},       {"spelled activation", SpelledActivation, 4}};
}

}  // namespace weft::testing
