#include "recipes.h"

namespace weft::testing {
namespace {

using enum BinaryOperation;

Value Project(Draft& draft, Value x, int64_t outputs) {
  const int64_t depth = draft.ShapeOf(x).back();
  const bool isTransposed = draft.OneIn(3);
  Value weights = isTransposed ? Weights(draft, {outputs, depth}, depth) : Weights(draft, {depth, outputs}, depth, 1);
  return draft.Add(MatMulDescriptor{.transposeB = isTransposed}, {x, weights, Bias(draft, outputs, x, weights)});
}

Value Dense(Draft& draft) {
  Value x = ScaleAndShift(draft, draft.Floats(1));
  const int64_t outputs = draft.Size();
  if (!draft.OneIn(4)) return ScaleAndShift(draft, Project(draft, x, outputs));
  const int64_t depth = Volume(draft.ValueOf(x).info.shape, 1);
  Value weights = Weights(draft, {outputs, depth}, depth);
  return ScaleAndShift(draft, draft.Add(FullyConnectedDescriptor{}, {x, weights, Bias(draft, outputs, x, weights)}));
}

Value SwapLastAxes(Draft& draft, Value x) {
  Ints order = AllAxes(draft.RankOf(x));
  if (order.size() > 1) std::swap(order.end()[-1], order.end()[-2]);
  return draft.Add(TransposeDescriptor{order}, {x});
}

Value Product(Draft& draft) {
  Value a = draft.Floats(1);
  Shape shape = draft.ShapeOf(a);
  const MatMulDescriptor flags{shape.size() > 1 && draft.OneIn(4), draft.OneIn(3)};
  const int64_t depth = shape.end()[flags.transposeA ? -2 : -1];
  shape.resize(std::max<size_t>(shape.size(), 2) - 2);
  if (draft.OneIn(2)) shape = draft.Shrunk(shape);
  if (draft.OneIn(5)) std::ranges::replace(shape, 1, 2);
  const bool isSwapped = draft.OneIn(4);
  const int64_t columns = draft.SizeOrSymbol();
  const bool isColumnsFirst = flags.transposeB != isSwapped;
  shape.insert(shape.end(), {isColumnsFirst ? columns : depth, isColumnsFirst ? depth : columns});
  Value b = draft.Operand(draft.OneIn(10) ? Shape{depth} : shape);
  if (isSwapped) b = SwapLastAxes(draft, b);
  Value plain = draft.Add(flags, {a, b});
  return draft.OneIn(2)
             ? plain
             : ScaleAndShift(draft, draft.Add(flags, {a, b, draft.Operand(draft.Shrunk(draft.ShapeOf(plain)))}));
}

Value IntegerProduct(Draft& draft) {
  const DataType type = draft.OneOf({DataType::Int16, DataType::Int16, DataType::Int32, DataType::Int64});
  const Shape shape = draft.ShapeOf(draft.Floats(2, 4));
  Value a = draft.Input(shape, type, [&](size_t) { return draft.Between(-255, 255); });
  Require(shape.back() > 0, "the depth must be fixed");
  const DataType narrow = type == DataType::Int16 && draft.OneIn(2) ? DataType::Int8 : type;
  Value b = draft.Constant(draft.RandomTensor({shape.back(), draft.Size()}, 127, narrow));
  Value sums = draft.Add(MatMulDescriptor{}, {a, b});
  return draft.OneIn(2) ? sums : Roughly(draft, Mul, draft.Add(CastDescriptor{DataType::Float32}, {sums}), 1e-5);
}

Value BlockProduct(Draft& draft) {
  Value x = draft.Floats(1, 3);
  const BlockMatMulDescriptor product{draft.Among({4, 8}), draft.Among({16, 32})};
  if (draft.OneIn(2)) x = Project(draft, x, product.blockSize * draft.Between(1, 3));
  const Shape blocks = {draft.Size(), DivideRoundingUp(draft.ValueOf(x).info.shape.back(), product.blockSize)};
  const Shape packed = {blocks[0], blocks[1], product.blockSize * product.bits / 8};
  const Tensor weights =
      MakeTensor({.shape = packed, .type = DataType::Uint8}, draft.List(static_cast<size_t>(Volume(packed)), 0, 255));
  const Tensor zeroPoints =
      MakeTensor({.shape = blocks}, draft.List(static_cast<size_t>(Volume(blocks)), 0, (1 << product.bits) - 1));
  return draft.Add(product, {x, draft.Constant(weights), draft.Constant(blocks, product.bits == 4 ? 0.05 : 0.003),
                             draft.OneIn(2) ? draft.Constant(zeroPoints) : nullptr,
                             draft.OneIn(2) ? draft.Constant(Shape{blocks[0]}) : nullptr});
}

/// A product whose columns are cut apart, as into query, key and value.
Value JoinedProjections(Draft& draft) {
  const int64_t width = draft.Among({8, 16, 16, 20});
  Value all = Project(draft, draft.Floats(2, 3), 3 * width);
  if (draft.OneIn(3)) {
    const std::vector<Value> parts = OutputsOf(draft.AddLayer(SplitDescriptor{-1, 3}, {all}));
    return Binary(draft, Add, draft.Offer(parts[0]), parts[2]);
  }
  if (draft.OneIn(2)) {
    draft.Offer(draft.Add(SliceDescriptor{{0}, {2 * width}, {-1}, {2}}, {all}));
    return draft.Add(SliceDescriptor{{-width}, {INT32_MAX}, {-1}}, {all});
  }
  Shape shape(draft.RankOf(all) - 1, 0);
  shape.insert(shape.end(), {2, 3, width / 2});
  all = draft.Add(ReshapeDescriptor{shape, true}, {all});
  draft.Offer(draft.Add(GatherDescriptor{-2}, {all, draft.Scalar(-1, DataType::Int64)}));
  return draft.Add(GatherDescriptor{-2}, {all, draft.Scalar(0, DataType::Int64)});
}

Value FlattenedProduct(Draft& draft) {
  Value x = draft.Floats(3, 3);
  const int64_t outputs = draft.Size();
  Value flat = Project(draft, draft.Add(ReshapeDescriptor{{-1, draft.ValueOf(x).info.shape.back()}}, {x}), outputs);
  Value leading = SizesOf(draft, x, draft.OneIn(6) ? Ints{1, 0} : Ints{0, 1});
  return draft.Add(ReshapeDescriptor{}, {flat, draft.Add(ConcatDescriptor{}, {leading, draft.Integers({outputs})})});
}

Value OneHotProduct(Draft& draft) {
  const int64_t count = draft.Size();
  const DataType type = draft.OneOf({DataType::Int32, DataType::Int64});
  Value ids = draft.Input({draft.SizeOrSymbol(), draft.OneIn(10) ? count : 1}, type,
                          [&](size_t) { return draft.Between(-2, count + 1); });
  Ints classes = AllAxes(static_cast<size_t>(count));
  if (draft.OneIn(10)) classes.back() = 0;
  const ComparisonDescriptor equal{draft.OneIn(10) ? ComparisonOperation::Less : ComparisonOperation::Equal};
  Value isHot = draft.Add(equal, {ids, draft.Integers(classes, type)});
  return Project(draft, draft.Add(CastDescriptor{draft.style.floats}, {isHot}), draft.Size());
}

struct AttentionInputs {
  Value query;
  Value key;
  Value value;
  /// The shape of the scores.
  Shape scores;
};

/// Each is [batch, heads, sequence, features] or, with `rank` 3, lacks the batch. It may be transposed from a tensor
/// whose sequence comes earlier.
AttentionInputs MakeAttentionInputs(Draft& draft, int64_t rank, bool mayGroup) {
  const Ints order = rank == 3 ? Ints{1, 0, 2} : draft.OneOf<Ints>({{0, 2, 1, 3}, {1, 2, 0, 3}});
  const bool isTransposed = draft.OneIn(2);
  const auto arrange = [&](Value x) { return isTransposed ? draft.Add(TransposeDescriptor{order}, {x}) : x; };
  const auto make = [&](const Shape& shape) {
    return arrange(draft.Operand(isTransposed ? Permuted(shape, InvertPermutation(order)) : shape));
  };
  Value query = arrange(draft.Floats(rank, rank));
  Shape scores = draft.ShapeOf(query);
  Shape shape = scores;
  if (draft.OneIn(2)) shape.end()[-2] = draft.SizeOrSymbol();
  if (draft.OneIn(8)) shape.front() = 1;
  if (draft.OneIn(8)) std::ranges::replace(shape, 1, draft.SizeOrSymbol());
  int64_t& heads = shape.end()[-3];
  if (draft.OneIn(3)) heads = mayGroup && heads > 0 && heads % 2 == 0 ? heads / 2 : 1;
  scores.back() = shape.end()[-2];
  Value key = make(shape);
  if (draft.OneIn(3)) shape.back() = draft.Size();
  if (draft.OneIn(12)) shape.front() = draft.OneIn(2) ? 1 : scores.front();
  return {query, key, make(shape), scores};
}

Value Hidden(Draft& draft, const Shape& scores) {
  return draft.Input(draft.Shrunk(scores), DataType::Bool, [&](size_t) { return draft.OneIn(4); });
}

Value Attention(Draft& draft) {
  auto [query, key, value, scores] = MakeAttentionInputs(draft, 4, true);
  AttentionDescriptor attention{
      .causal = draft.Any<CausalMask>(), .softcap = draft.OneIn(5) ? 2.0 : 0.0, .safeSoftmax = draft.OneIn(3)};
  if (draft.OneIn(3)) attention.scale = 0.4;
  Value mask = draft.OneIn(2) ? draft.Operand(draft.Shrunk(scores)) : nullptr;
  if (mask != nullptr && draft.OneIn(2))
    mask = draft.Add(SelectDescriptor{}, {Hidden(draft, scores),
                                          draft.Scalar(-std::numeric_limits<double>::infinity(), TypeOf(mask)), mask});
  Value result = draft.Add(attention, {query, key, value, mask});
  for (size_t i = 0; i < kCases; ++i)
    Require(MayBeEqual(draft.ValueOf(result, i).info, result->GetTensorInfo()), "only an open size may be broadcast");
  return result;
}

/// Each head twice, as exporters write grouped queries.
Value RepeatHeads(Draft& draft, Value x) {
  const int64_t axis = draft.OneIn(10) ? 1 : 2;
  Shape repeats(5, 1);
  repeats[static_cast<size_t>(axis)] = 2;
  Value spread = draft.Add(BroadcastDescriptor{repeats}, {draft.Add(UnsqueezeDescriptor{{axis}}, {x})});
  const Shape shape = draft.ValueOf(x).info.shape;
  return draft.Add(ReshapeDescriptor{{0, 2 * shape[1], -1, shape[3]}, true}, {spread});
}

Value SpelledAttention(Draft& draft) {
  auto [query, key, value, shape] = MakeAttentionInputs(draft, draft.Between(3, 4), false);
  if (shape.size() == 4 && draft.ShapeOf(key)[1] * 2 == shape[1]) {
    key = RepeatHeads(draft, key);
    value = RepeatHeads(draft, value);
  }
  if (draft.OneIn(3)) query = Roughly(draft, Mul, query, 0.5);
  const bool isFlagged = draft.OneIn(3);
  Value scores =
      draft.Add(MatMulDescriptor{.transposeB = isFlagged}, {query, isFlagged ? key : SwapLastAxes(draft, key)});
  for (int64_t steps = draft.Between(0, 3); steps > 0; --steps) {
    const int64_t kind = draft.Between(0, 4);
    if (kind <= 1) scores = Roughly(draft, draft.OneOf({Mul, Div}), scores, 2.5);
    if (kind == 2) scores = Roughly(draft, Add, scores, draft.Operand(draft.Shrunk(shape)));
    if (kind == 3) scores = Activate(draft, ActivationFunction::Tanh, scores);
    if (kind != 4 || draft.style.hasNaNs) continue;
    const double lowest = draft.OneOf({-std::numeric_limits<double>::infinity(), -1e31, -1e4});
    scores = draft.Add(SelectDescriptor{}, {Hidden(draft, shape), draft.Scalar(lowest, TypeOf(scores)), scores});
  }
  Value weights = draft.Add(SoftmaxDescriptor{draft.OneIn(12) ? -2 : -1}, {scores});
  if (draft.OneIn(4)) {
    Value isNaN = draft.Add(ComparisonDescriptor{ComparisonOperation::NotEqual}, {weights, weights});
    weights = draft.Add(SelectDescriptor{}, {isNaN, draft.Scalar(0, TypeOf(weights)), weights});
  }
  return draft.Add(MatMulDescriptor{}, {weights, value});
}

Value Recurrent(Draft& draft) {
  Value x = draft.Floats(3, 3);
  const Shape shape = draft.ShapeOf(x);
  RecurrentDescriptor recurrent{.cell = draft.Any<RecurrentCell>(),
                                .direction = draft.Any<RecurrentDirection>(),
                                .linearBeforeReset = draft.OneIn(2),
                                .coupleGates = draft.OneIn(10)};
  if (draft.OneIn(5)) recurrent.gateActivation = ActivationFunction::HardSigmoid;
  if (draft.OneIn(5)) recurrent.candidateActivation = ActivationFunction::Relu;
  if (draft.OneIn(10)) recurrent.clip = 0.5;
  const bool isLstm = recurrent.cell == RecurrentCell::Lstm;
  const int64_t directions = recurrent.direction == RecurrentDirection::Bidirectional ? 2 : 1;
  const int64_t units = draft.Size();
  const int64_t rows = units * Ints{4, 3, 1}[static_cast<size_t>(recurrent.cell)];
  const auto maybe = [&](bool isGiven, const Shape& sizes) { return isGiven ? draft.Operand(sizes) : nullptr; };
  const int64_t steps = draft.Least(shape[0]);
  Value lengths = draft.OneIn(6)
                      ? draft.Input({shape[1]}, DataType::Int32, [&](size_t) { return draft.Between(0, steps); })
                      : nullptr;
  const Shape state = {directions, shape[1], units};
  const Layer& layer = draft.AddLayer(
      recurrent, {x, draft.Constant({directions, rows, shape[2]}, 0.4), draft.Constant({directions, rows, units}, 0.2),
                  maybe(!draft.OneIn(4), {directions, 2 * rows}), lengths, maybe(draft.OneIn(2), state),
                  maybe(isLstm && draft.OneIn(2), state), maybe(isLstm && draft.OneIn(8), {directions, 3 * units})});
  if (draft.OneIn(2)) draft.Offer(OutputsOf(layer).back());
  return &layer.GetOutputSlot(draft.OneIn(3) ? 1 : 0);
}

}  // namespace

Recipes ProductRecipes() {
  return {{"dense", Dense, 8},
          {"product", Product, 6},
          {"integer product", IntegerProduct},
          {"block product", BlockProduct, 2},
          {"joined projections", JoinedProjections, 2},
          {"flattened product", FlattenedProduct},
          {"one-hot product", OneHotProduct},
          {"attention", Attention, 5},
          {"spelled attention", SpelledAttention, 6},
          {"recurrent", Recurrent, 3}};
}

}  // namespace weft::testing
