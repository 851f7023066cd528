// Layers that work along an axis.
#include "recipes.h"

namespace weft::testing {
namespace {

using enum BinaryOperation;

Value Reduce(Draft& draft) {
  Value x = draft.OneIn(6) ? draft.Anything() : draft.Floats(1);
  Ints axes = Permutation(draft, draft.RankOf(x));
  axes.resize(static_cast<size_t>(draft.Between(draft.OneIn(4) ? 0 : 1, std::min<int64_t>(std::ssize(axes), 3))));
  const ReduceDescriptor reduce{draft.Any<ReduceOperation>(), axes, draft.OneIn(2)};
  Value reduced = draft.Add(reduce, {x});
  Require(reduce.operation != ReduceOperation::Product ||
              Volume(draft.ValueOf(x).info.shape) <= 100 * Volume(draft.ValueOf(reduced).info.shape),
          "whether a long product overflows depends on its order");
  if (reduce.operation != ReduceOperation::Sum || axes.size() != 1 || draft.OneIn(2)) return reduced;
  return Roughly(draft, Div, reduced, static_cast<double>(draft.ValueOf(x).info.shape[static_cast<size_t>(axes[0])]));
}

Value Softmax(Draft& draft) {
  Value x = draft.Floats(1);
  return draft.Add(SoftmaxDescriptor{draft.AxisOf(x), draft.OneOf({1.0, 1.0, 0.5, 8.0, -1.0}), draft.OneIn(4)}, {x});
}

Value LayerNormalization(Draft& draft) {
  Value x = draft.Floats(1);
  const int64_t axis = draft.OneIn(2) ? -1 : draft.AxisOf(x);
  Shape line = draft.ShapeOf(x);
  line.erase(line.begin(), line.begin() + static_cast<ptrdiff_t>(ResolveAxis(axis, line.size())));
  const auto terms = [&] {
    return draft.OneIn(3) ? nullptr : draft.Operand(draft.OneIn(4) ? draft.Shrunk(line) : line);
  };
  return ScaleAndShift(draft,
                       draft.Add(LayerNormalizationDescriptor{axis, 1e-3, !draft.OneIn(3)}, {x, terms(), terms()}));
}

/// Reduces as the other layers of a formula do, or nearly.
class Reducer {
 public:
  Reducer(Draft& draft, Value x)
      : draft_(&draft), axis_(draft.OneIn(4) ? draft.AxisOf(x) : -1), keepsDims_(!draft.OneIn(4)) {}

  Value operator()(ReduceOperation operation, Value x) const {
    const auto axis = [&] { return Ints{draft_->OneIn(25) ? draft_->AxisOf(x) : axis_}; };
    Value reduced = draft_->Add(ReduceDescriptor{operation, axis(), keepsDims_}, {x});
    return keepsDims_ || draft_->OneIn(15) ? reduced : draft_->Add(UnsqueezeDescriptor{axis()}, {reduced});
  }

 private:
  Draft* draft_;
  int64_t axis_;
  bool keepsDims_;
};

Value SpelledNormalization(Draft& draft) {
  Value x = draft.Floats(1);
  const Reducer reduce(draft, x);
  Value mean = reduce(ReduceOperation::Mean, x);
  const int64_t kind = draft.Between(0, 3);
  Value centered = kind == 0 ? x : Roughly(draft, Sub, x, mean);
  Value squares = kind == 1 ? Binary(draft, SquaredDifference, x, mean) : Roughly(draft, Power, centered, 2);
  Value variance = Roughly(draft, Add, reduce(ReduceOperation::Mean, squares), 1e-3);
  if (kind != 1)
    return ScaleAndShift(draft, Roughly(draft, Div, centered, Unary(draft, UnaryOperation::Sqrt, variance)));
  const Shape line = {draft.ShapeOf(x).back()};
  Value gain = Roughly(draft, Mul, Unary(draft, UnaryOperation::Rsqrt, variance), draft.Constant(line));
  return Roughly(draft, Add, Roughly(draft, Mul, x, gain),
                 Roughly(draft, Sub, draft.Constant(line), Roughly(draft, Mul, mean, gain)));
}

Value SpelledSoftmax(Draft& draft) {
  Value x = draft.Floats(1);
  const Reducer reduce(draft, x);
  Value powers = Unary(draft, UnaryOperation::Exp, Roughly(draft, Sub, x, reduce(ReduceOperation::Max, x)));
  return Roughly(draft, Div, powers, reduce(ReduceOperation::Sum, powers));
}

Value Cumulative(Draft& draft) {
  Value x = draft.OneIn(3) ? draft.Anything() : draft.Floats(1);
  return draft.Add(
      CumulativeDescriptor{draft.Any<CumulativeOperation>(), draft.AxisOf(x), draft.OneIn(2), draft.OneIn(2)}, {x});
}

Value TopK(Draft& draft) {
  Value x = draft.Anything();
  const Layer& top =
      draft.AddLayer(TopKDescriptor{draft.Among({1, 1, 2, 3, 9}), draft.AxisOf(x), !draft.OneIn(4)}, {x});
  if (draft.OneIn(2)) draft.Offer(&top.GetOutputSlot(0));
  return &top.GetOutputSlot(draft.OneIn(3) ? 0 : 1);
}

Value ResponseNormalization(Draft& draft) {
  return draft.Add(NormalizationDescriptor{draft.Between(1, 5), 0.3, draft.OneOf({0.5, 0.75, 1.0}), 1.5},
                   {draft.Floats(3)});
}

Value Fourier(Draft& draft) {
  Value signal = draft.Add(UnsqueezeDescriptor{{-1}}, {draft.Floats(1, 3)});
  if (draft.OneIn(2))
    signal = draft.Add(ConcatDescriptor{-1}, {signal, Activate(draft, ActivationFunction::Tanh, signal)});
  return draft.Add(FourierDescriptor{-2, draft.Among({0, 0, 6, 8, 15, 16}), draft.OneIn(3), draft.OneIn(3)}, {signal});
}

}  // namespace

Recipes LineRecipes() {
  return {{"reduce", Reduce, 6},
          {"softmax", Softmax, 3},
          {"layer normalization", LayerNormalization, 3},
          {"spelled normalization", SpelledNormalization, 3},
          {"spelled softmax", SpelledSoftmax},
          {"cumulative", Cumulative, 2},
          {"top k", TopK, 2},
          {"response normalization", ResponseNormalization},
          {"fourier", Fourier}};
}

}  // namespace weft::testing
