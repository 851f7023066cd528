#include <algorithm>

#include "layers/attention.h"
#include "optimizer/passes.h"
#include "optimizer/support/pattern.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

constexpr int kMaxStepsToProduct = 8;

/// If the tensor is another times a number, steps back to that one and returns the number.
std::optional<double> PeelFactor(Value& value) {
  const bool isDivision = Is<BinaryOperation::Div>(value->GetLayer());
  if (!isDivision && !Is<BinaryOperation::Mul>(value->GetLayer())) return {};
  const size_t side = isDivision || ScalarOf(OperandOf(value, 1)) ? 1 : 0;
  const std::optional<double> number = ScalarOf(OperandOf(value, side));
  if (!number || *number <= 0 || RankOf(OperandOf(value, 1 - side)) != RankOf(value)) return {};
  value = OperandOf(value, 1 - side);
  return isDivision ? 1 / *number : *number;
}

/// What happens to the scores between the first product and the softmax.
struct Scores {
  /// An Add or Select, the input by which the scores enter it, and what they are multiplied by after it.
  struct Mask {
    const Layer* layer;
    size_t input;
    double factor;
  };

  /// Walks back from a tensor, whose values reach the softmax times `factor`, to the product.
  bool Trace(Value value, double factor, int steps) {
    const Layer& layer = value->GetLayer();
    if (steps == 0 || OnlyReaderOf(*value) == nullptr || !HasRanks(layer)) return false;
    if (Is<LayerType::MatMul>(layer)) {
      product = value;
      scale = factor;
      return layer.GetSource(2) == nullptr;
    }
    if (const std::optional<double> number = PeelFactor(value)) return Trace(value, factor * *number, steps - 1);
    if (softcap > 0) return false;
    if (Is<ActivationFunction::Tanh>(layer)) {
      softcap = factor;
      if (Trace(layer.GetSource(0), factor, steps - 1)) return true;
      softcap = 0;
    }
    const bool isSelect = Is<LayerType::Select>(layer);
    if (!isSelect && !Is<BinaryOperation::Add>(layer)) return false;
    for (size_t input = isSelect ? 1 : 0; input < layer.GetNumInputSlots(); ++input) {
      if (isSelect && !(ScalarOf(layer.GetSource(3 - input)).value_or(0) * factor <= kReplacingMask)) continue;
      if (!Trace(layer.GetSource(input), factor, steps - 1)) continue;
      masks.push_back({&layer, input, factor});
      return true;
    }
    return false;
  }

  /// Null if there is none.
  Value AddMask(const Builder& builder) const {
    Value sum = nullptr;
    for (const auto& [layer, input, factor] : masks) {
      Producers inputs = SourcesOf(*layer);
      if (inputs.size() == 3) {
        // A fill overwrites the earlier masks too, which shows in a row that is wholly hidden.
        inputs[input] = sum != nullptr ? sum : builder.Scalar(0, TypeOf(product));
        inputs[3 - input] = builder.Scalar(*ScalarOf(inputs[3 - input].slot) * factor, TypeOf(product));
        sum = AddFolded(builder, SelectDescriptor{}, inputs);
        continue;
      }
      Value mask = inputs[1 - input].slot;
      if (factor != 1) mask = builder.Binary(BinaryOperation::Mul, mask, builder.Scalar(factor, TypeOf(product)));
      sum = sum != nullptr ? builder.Binary(BinaryOperation::Add, sum, mask) : mask;
    }
    return sum;
  }

  Value product = nullptr;
  double scale = 1;
  double softcap = 0;
  std::vector<Mask> masks;
};

/// Steps back over PyTorch's guard for rows that are wholly masked: weights != weights ? 0 : weights.
bool PeelNanGuard(Value& weights) {
  const auto isNotEqual = [](const Layer& layer) {
    return layer.GetDescriptor() == ComparisonDescriptor{ComparisonOperation::NotEqual};
  };
  const Pattern x = Pattern::Variable(0);
  const auto match = Pattern(Is<LayerType::Select>, {Pattern(isNotEqual, {x, x}), 0.0, x}).FindAt(weights);
  if (!match || OnlyReaderOf(*weights) == nullptr || RankOf(weights) != RankOf(match->variables[0])) return false;
  weights = match->variables[0];
  return true;
}

/// The tensor whose heads were each repeated to make this one, or null.
Value UnrepeatHeads(Value repeated) {
  if (!IsView(repeated->GetLayer()) || RankOf(repeated) != 4) return nullptr;
  Value spread = OperandOf(repeated);
  const auto* broadcast = MadeBy<BroadcastDescriptor>(spread);
  if (broadcast == nullptr || !HasFixedFields(spread->GetLayer()) || broadcast->shape.size() != 5) return nullptr;
  Value spaced = OperandOf(spread);
  const int64_t repeats = broadcast->shape[2];
  if (broadcast->shape != Shape{1, 1, repeats, 1, 1} || !IsView(spaced->GetLayer())) return nullptr;
  Value original = OperandOf(spaced);
  const std::optional<Shape> from = ViewAlgebra({original, spaced, spread, repeated}).StandIn(original);
  if (!from || from->size() != 4) return nullptr;
  const Shape& s = *from;
  const bool isRepeat = ViewAlgebra::After(spaced->GetLayer(), from) == Shape{s[0], s[1], 1, s[2], s[3]} &&
                        ViewAlgebra::After(repeated->GetLayer(), Shape{s[0], s[1], repeats, s[2], s[3]}) ==
                            Shape{s[0], s[1] * repeats, s[2], s[3]};
  return isRepeat ? original : nullptr;
}

Value SwapLastAxes(const Builder& builder, Value input) {
  Ints permutation = AllAxes(RankOf(input));
  std::swap(permutation.end()[-1], permutation.end()[-2]);
  const auto* transpose = MadeBy<TransposeDescriptor>(input);
  if (transpose != nullptr && transpose->permutation == permutation) return OperandOf(input);
  return AddFolded(builder, TransposeDescriptor{permutation}, {input});
}

/// Whether `from` would have to be broadcast to reach `to`. An open size is taken to be the full one.
bool NeedsBroadcast(const Shape& from, const Shape& to, size_t axes) {
  for (size_t axis = 0; axis < axes; ++axis) {
    if (from[axis] == 1 && to[axis] != 1) return true;
  }
  return false;
}

Value Recognize(const Builder& builder, Layer& layer) {
  const auto* second = layer.GetDescriptor().If<MatMulDescriptor>();
  const Shape& result = ShapeOf(&layer.GetOutputSlot());
  const size_t rank = result.size();
  if (second == nullptr || second->transposeA || layer.GetSource(2) != nullptr || rank < 3 || rank > 4) return nullptr;
  Value weights = layer.GetSource(0);
  AttentionDescriptor attention{.safeSoftmax = PeelNanGuard(weights)};
  const auto* softmax = MadeBy<SoftmaxDescriptor>(weights);
  if (softmax == nullptr || softmax->logarithm || softmax->beta <= 0 || RankOf(weights) != rank ||
      ResolveAxis(softmax->axis, rank) != rank - 1 ||
      weights->GetConnections().size() != (attention.safeSoftmax ? 3 : 1)) {
    return nullptr;
  }
  Scores scores;
  if (!scores.Trace(OperandOf(weights), softmax->beta, kMaxStepsToProduct)) return nullptr;

  Value query = OperandOf(scores.product, 0);
  Value key = OperandOf(scores.product, 1);
  Value value = layer.GetSource(1);
  if (RankOf(query) != rank || RankOf(key) != rank || RankOf(value) != rank ||
      NeedsBroadcast(ShapeOf(query), result, rank - 2) ||
      NeedsBroadcast(ShapeOf(scores.product), ShapeOf(weights), rank) ||
      (ShapeOf(key)[rank - 3] == 1) != (ShapeOf(value)[rank - 3] == 1)) {
    return nullptr;
  }
  attention.scale = scores.scale * PeelFactor(query).value_or(1) * PeelFactor(key).value_or(1);
  attention.softcap = scores.softcap;
  const MatMulDescriptor& first = *MadeBy<MatMulDescriptor>(scores.product);
  if (first.transposeA) query = SwapLastAxes(builder, query);
  if (!first.transposeB) key = SwapLastAxes(builder, key);
  *attention.scale *= PeelFactor(key).value_or(1);
  if (second->transposeB) value = SwapLastAxes(builder, value);
  if (Value keys = UnrepeatHeads(key), values = UnrepeatHeads(value);
      keys && values && ShapeOf(keys)[1] == ShapeOf(values)[1]) {
    key = keys;
    value = values;
  }
  if (rank == 4) return builder.Add(attention, {query, key, value, scores.AddMask(builder)});
  const auto lift = [&](Value input) { return builder.Add(UnsqueezeDescriptor{{0}}, {input}); };
  return builder.Add(SqueezeDescriptor{{0}},
                     {builder.Add(attention, {lift(query), lift(key), lift(value), scores.AddMask(builder)})});
}

}  // namespace

void RecognizeAttention(Network& network) { RewriteLayers(network, Recognize); }

}  // namespace weft
