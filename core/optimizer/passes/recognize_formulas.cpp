#include <algorithm>
#include <numbers>

#include "layers/elementwise.h"
#include "optimizer/passes.h"
#include "optimizer/support/pattern.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

enum Variable : uint8_t { X, Epsilon, Scale, Bias };

bool IsRelu6(const Layer& layer) { return ClampOf(&layer.GetOutputSlot()) == std::pair(0.0, 6.0); }

bool IsHardSwishGate(const Layer& layer) {
  const auto* gate = layer.GetDescriptor().If<ActivationDescriptor>();
  return Is<ActivationFunction::HardSigmoid>(layer) && IsClose(AlphaOf(*gate), 1.0 / 6) && BetaOf(*gate) == 0.5;
}

bool IsScalar(const Layer& layer) { return Is<LayerType::Constant>(layer) && ScalarOf(&layer.GetOutputSlot()); }

template <ReduceOperation kOperation>
bool Reduces(const Layer& layer) {
  const auto* reduce = layer.GetDescriptor().If<ReduceDescriptor>();
  return reduce != nullptr && reduce->operation == kOperation;
}

struct Formula {
  Pattern pattern;
  /// A normalization or softmax takes its axes from the Reduce layers that match.
  Descriptor descriptor;
};

std::vector<Formula> ListActivations() {
  using enum ActivationFunction;
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Pattern x = Pattern::Variable(X);
  const Pattern relu6(IsRelu6, {x + 3});
  const Pattern erf(Is<UnaryOperation::Erf>, {x / sqrt2});
  const Pattern cubic =
      (sqrt2 * inv_sqrtpi * (x + 0.044715 * Pow(x, 3))) | (sqrt2 * inv_sqrtpi * x * (1 + 0.044715 * Pow(x, 2)));
  return {
      {x * Pattern(Is<Sigmoid>, {x}), ActivationDescriptor{Silu}},
      {relu6 / 6, ActivationDescriptor{HardSigmoid, 1.0 / 6, 0.5}},
      {(x * relu6 / 6) | (x * Pattern(IsHardSwishGate, {x})), ActivationDescriptor{HardSwish}},
      {0.5 * x * (1 + erf), ActivationDescriptor{Gelu}},
      {0.5 * x * (1 + Pattern(Is<Tanh>, {cubic})), ActivationDescriptor{GeluTanh}},
  };
}

std::vector<Formula> ListFormulas() {
  const Pattern x = Pattern::Variable(X);
  const Pattern epsilon = Pattern::Variable(Epsilon, IsScalar);
  const Pattern scale = Pattern::Variable(Scale, Is<LayerType::Constant>);
  const Pattern bias = Pattern::Variable(Bias, Is<LayerType::Constant>);
  // JAX drops the reduced axes, and puts them back with a view.
  const auto kept = [](const Pattern& reduced) { return reduced | Pattern(IsView, {reduced}); };
  const auto mean = [](const Pattern& of) { return Pattern(Reduces<ReduceOperation::Mean>, {of}); };

  const Pattern centered = x - kept(mean(x));
  const Pattern squares = Pow(centered, 2) | Pattern(Is<BinaryOperation::SquaredDifference>, {x, kept(mean(x))});
  const Pattern variance = mean(squares) | Pattern(Is<ActivationFunction::Relu>, {mean(Pow(x, 2)) - Pow(mean(x), 2)});
  const Pattern deviation = Pow(kept(variance) + epsilon, 0.5);
  const Pattern gain = Shared(scale / deviation) | (1 / deviation);
  const Pattern exponentials(Is<UnaryOperation::Exp>, {(x - kept(Pattern(Reduces<ReduceOperation::Max>, {x}))) | x});

  std::vector<Formula> formulas = ListActivations();
  formulas.push_back({(centered / deviation) | (centered * scale / deviation), LayerNormalizationDescriptor{}});
  formulas.push_back({x * gain + (bias - kept(mean(x)) * gain), LayerNormalizationDescriptor{}});
  formulas.push_back(
      {x / Pow(kept(mean(Pow(x, 2))) + epsilon, 0.5), LayerNormalizationDescriptor{.subtractMean = false}});
  formulas.push_back(
      {exponentials / kept(Pattern(Reduces<ReduceOperation::Sum>, {exponentials})), SoftmaxDescriptor{}});
  return formulas;
}

/// Whether a view puts the axes that were reduced back, as 1s.
bool RestoresAxes(const Layer& view, const std::vector<size_t>& axes, size_t rank) {
  const auto from = ViewAlgebra({view.GetSource(0), &view.GetOutputSlot()}).StandIn(view.GetSource(0));
  if (!from || from->size() + axes.size() != rank) return false;
  Shape restored = *from;
  for (const size_t axis : axes) restored.insert(restored.begin() + static_cast<ptrdiff_t>(axis), 1);
  return ViewAlgebra::After(view, from) == restored;
}

/// The axes, in order, if every Reduce of the match works on the same ones and its result lines up with the input.
std::vector<size_t> ReducedAxesOf(const Match& match) {
  const size_t rank = RankOf(match.variables[X]);
  std::vector<size_t> axes;
  for (const Layer* layer : match.layers) {
    const auto* reduce = layer->GetDescriptor().If<ReduceDescriptor>();
    if (reduce == nullptr) continue;
    if (RankOf(layer->GetSource(0)) != rank) return {};
    std::vector<size_t> own = ResolveAxes(reduce->axes.empty() ? AllAxes(rank) : reduce->axes, rank);
    std::ranges::sort(own);
    if (!axes.empty() && own != axes) return {};
    axes = own;
  }
  for (const Layer* layer : match.layers) {
    if (IsView(*layer) && !RestoresAxes(*layer, axes, rank)) return {};
    const auto isShort = [&](Producer input) {
      return ConstantOf(input.slot) == nullptr && RankOf(input.slot) != RankOf(&layer->GetOutputSlot());
    };
    if (IsElementwise(*layer) && std::ranges::any_of(SourcesOf(*layer), isShort)) return {};
  }
  return axes;
}

/// Whether a scale or bias is a constant that varies only along the normalized axes.
bool FitsLine(Value terms, Value x, int64_t axis) {
  if (terms == nullptr) return true;
  if (ConstantOf(terms) == nullptr || RankOf(terms) > RankOf(x)) return false;
  Shape line = ShapeOf(x);
  std::fill_n(line.begin(), ResolveAxis(axis, line.size()), 1);
  return std::equal(ShapeOf(terms).rbegin(), ShapeOf(terms).rend(), line.rbegin(),
                    [](int64_t size, int64_t whole) { return size == 1 || size == whole; });
}

Value Build(const Builder& builder, const Descriptor& descriptor, const Match& match) {
  const auto [x, epsilon, scale, bias] = match.variables;
  if (descriptor.Type() == LayerType::Activation) return builder.Add(descriptor, {x});
  const std::vector<size_t> axes = ReducedAxesOf(match);
  if (axes.empty()) return nullptr;
  const auto first = static_cast<int64_t>(axes.front());
  if (descriptor.Type() == LayerType::Softmax)
    return axes.size() == 1 ? builder.Add(SoftmaxDescriptor{first}, {x}) : nullptr;
  if (axes.front() + axes.size() != RankOf(x) || !FitsLine(scale, x, first) || !FitsLine(bias, x, first))
    return nullptr;
  const bool subtractMean = descriptor.As<LayerNormalizationDescriptor>().subtractMean;
  return builder.Add(LayerNormalizationDescriptor{first, *ScalarOf(epsilon), subtractMean}, {x, scale, bias});
}

/// A multiplication or addition after a normalization becomes its scale or bias.
Value ExtendNormalization(const Builder& builder, const Layer& layer) {
  const bool isBias = Is<BinaryOperation::Add>(layer);
  if (!isBias && !Is<BinaryOperation::Mul>(layer)) return nullptr;
  for (const size_t side : {0, 1}) {
    Value normalized = layer.GetSource(side);
    const auto* normalization = MadeBy<LayerNormalizationDescriptor>(normalized);
    if (normalization == nullptr || OnlyReaderOf(*normalized) == nullptr || OperandOf(normalized, 2) != nullptr)
      continue;
    Producers inputs = SourcesOf(normalized->GetLayer());
    Value terms = layer.GetSource(1 - side);
    if (std::exchange(inputs[isBias ? 2 : 1].slot, terms) == nullptr &&
        FitsLine(terms, normalized, normalization->axis)) {
      return builder.For(normalized->GetLayer()).Add(*normalization, inputs);
    }
  }
  return nullptr;
}

Value Recognize(const Builder& builder, Layer& layer) {
  Value root = &layer.GetOutputSlot();
  if (layer.GetType() != LayerType::ElementwiseBinary || !IsFloat(TypeOf(root))) return nullptr;
  // Every formula is a product or has one as a term. Networks that only add tensors are spared the listing of them.
  const auto isProduct = [](Producer term) {
    return Is<BinaryOperation::Mul>(term.slot->GetLayer()) || Is<BinaryOperation::Div>(term.slot->GetLayer());
  };
  if (Is<BinaryOperation::Add>(layer) && std::ranges::none_of(SourcesOf(layer), isProduct))
    return ExtendNormalization(builder, layer);
  static const std::vector<Formula> kFormulas = ListFormulas();
  for (const Formula& formula : kFormulas) {
    const std::optional<Match> match = formula.pattern.FindAt(root);
    if (!match || RankOf(match->variables[X]) != RankOf(root)) continue;
    if (Value result = Build(builder, formula.descriptor, *match)) return result;
  }
  return ExtendNormalization(builder, layer);
}

}  // namespace

void RecognizeFormulas(Network& network) { RewriteLayers(network, Recognize); }

}  // namespace weft
