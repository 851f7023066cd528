#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// [2, heads, length, 8], from [2, length, heads, 8].
Value Heads(Sketch& s, int64_t length, int64_t heads = 4) {
  return s.Transpose(s.Input({-2, -length, heads, 8}), {0, 2, 1, 3});
}
Value Scores(const Sketch& s, Value query, Value key) { return s.MatMul(query, s.Transpose(key, {0, 1, 3, 2})); }
Value Softmax(const Sketch& s, Value scores) { return s.Add(SoftmaxDescriptor{}, {scores}); }
Value Mix(const Sketch& s, Value weights, Value value) { return s.Transpose(s.MatMul(weights, value), {0, 2, 1, 3}); }

/// For 3 queries and 5 keys. The first query sees none.
Value Visibility(Sketch& s) {
  return s.Input(
      MakeTensor({.shape = {3, 5}, .type = DataType::Bool}, Ints{0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 0}),
      {-3, -5});
}

TEST(RecognizeAttention, AbsorbsScaleMaskAndTransposes) {
  Sketch s;
  Value scores = s.Plus(s.Input({-2, 1, 1, -5}), s.Over(Scores(s, Heads(s, 3), Heads(s, 5)), 3));
  EXPECT_EQ(s.Check({Mix(s, Softmax(s, scores), Heads(s, 5))}), "Attention");
}

TEST(RecognizeAttention, BroadcastsAnOpenSizeThatTurnsOutToBeOne) {
  for (size_t input = 0; input < 3; ++input) {
    for (size_t axis = 0; axis < (input < 2 ? 3 : 2); ++axis) {
      Sketch s;
      std::vector<Shape> shapes = {{-2, -4, -3, 8}, {-2, -4, -5, 8}, {-2, -4, -5, 8}};
      shapes[input][axis] = -1;
      Value scores = s.Plus(Scores(s, s.Input(shapes[0]), s.Input(shapes[1])), s.Input({-2, -4, -3, -5}));
      EXPECT_EQ(s.Check({s.MatMul(Softmax(s, scores), s.Input(shapes[2]))}), "Attention");
    }
  }
}

TEST(RecognizeAttention, ScalesAMaskThatComesBeforeTheScale) {
  Sketch s;
  Value scores = s.Plus(s.Times(s.Plus(Scores(s, Heads(s, 3), Heads(s, 5)), s.Input({3, 5})), 0.5), s.Input({4, 1, 5}));
  EXPECT_EQ(s.Check({Mix(s, Softmax(s, scores), Heads(s, 5))}), "Attention, 2 ElementwiseBinary");
}

TEST(RecognizeAttention, GivesAHiddenRowNanOrZerosAsTheGraphDoes) {
  for (const bool isGuarded : {false, true}) {
    Sketch s;
    Value scores = s.MatMul(s.Times(Heads(s, 3), 0.6), s.Times(s.Transpose(Heads(s, 5), {0, 1, 3, 2}), 0.6));
    Value weights =
        Softmax(s, s.Plus(scores, s.Add(SelectDescriptor{}, {Visibility(s), s.Scalar(0), s.Scalar(-kInfinity)})));
    Value isNan = s.Add(ComparisonDescriptor{ComparisonOperation::NotEqual}, {weights, weights});
    if (isGuarded) weights = s.Add(SelectDescriptor{}, {isNan, s.Scalar(0), weights});
    EXPECT_EQ(s.Check({Mix(s, weights, Heads(s, 5))}), "Attention, Select");
  }
}

TEST(RecognizeAttention, LetsAFillOverwriteAnEarlierOne) {
  Sketch s;
  Value scores = Scores(s, Heads(s, 3), Heads(s, 5));
  Value isKey = s.Input(MakeTensor({.shape = {5}, .type = DataType::Bool}, Ints{1, 1, 0, 1, 0}), {-5});
  for (Value isSeen : {isKey, Visibility(s)}) scores = s.Add(SelectDescriptor{}, {isSeen, scores, s.Scalar(-3e38)});
  EXPECT_EQ(s.Check({Mix(s, Softmax(s, s.Times(scores, 0.5)), Heads(s, 5))}), "Attention, 2 Select");
}

TEST(RecognizeAttention, AddsAFillOnlyIfItSwampsTheScores) {
  for (const double fill : {-3e38, -100.0}) {
    Sketch s;
    Value scores = s.Add(SelectDescriptor{}, {Visibility(s), Scores(s, Heads(s, 3), Heads(s, 5)), s.Scalar(fill)});
    EXPECT_EQ(s.Check({Mix(s, Softmax(s, scores), Heads(s, 5))}).starts_with("Attention"), fill < -100);
  }
}

TEST(RecognizeAttention, FindsASoftCap) {
  Sketch s;
  Value capped = s.Times(s.Activate(ActivationFunction::Tanh, s.Over(Scores(s, Heads(s, 3), Heads(s, 5)), 4)), 2);
  EXPECT_EQ(s.Check({Mix(s, Softmax(s, s.Plus(capped, s.Input({5}))), Heads(s, 5))}), "Attention");
}

TEST(RecognizeAttention, SharesHeadsThatPyTorchRepeats) {
  Sketch s;
  const auto repeated = [&] {
    Value x = Heads(s, 5, 2);
    Value sizes = s.Join({s.Size(x, 0), s.List({2, 2}), s.Size(x, 2), s.List({-1})});
    Value isKept = s.Add(ComparisonDescriptor{}, {sizes, s.List(Ints(5, -1))});
    sizes = s.Add(SelectDescriptor{}, {isKept, s.List(Ints(5, 1)), sizes});
    Value spread = s.Add(BroadcastDescriptor{}, {s.Add(UnsqueezeDescriptor{{2}}, {x}), sizes});
    return s.Add(ReshapeDescriptor{}, {spread, s.Join({s.Size(x, 0), s.List({4}), s.Size(x, 2), s.List({8})})});
  };
  EXPECT_EQ(s.Check({Mix(s, Softmax(s, Scores(s, Heads(s, 3), repeated())), repeated())}), "Attention");
}

TEST(RecognizeAttention, TakesThreeAxes) {
  Sketch s;
  Value weights = Softmax(s, s.Plus(s.MatMul(s.Input({6, 3, 8}), s.Input({6, 8, 5})), s.Input({6, 1, 5})));
  EXPECT_EQ(s.CheckWork({s.MatMul(weights, s.Input({6, 5, 2}))}), "Attention, Transpose");
}

TEST(RecognizeAttention, LeavesWeightsThatAreReadAndQueriesThatAreBroadcast) {
  Sketch s;
  Value read = Softmax(s, s.MatMul(s.Input({2, 3, 8}), s.Input({2, 8, 5})));
  Value broadcast = Softmax(s, s.MatMul(s.Input({1, 3, 8}), s.Input({2, 8, 5})));
  EXPECT_EQ(s.Check({read, s.MatMul(read, s.Input({2, 5, 2})), s.MatMul(broadcast, s.Input({2, 5, 2}))}),
            "4 MatMul, 2 Softmax");
}

TEST(DecoderLayers, SwapTheHalvesOfARotaryEmbeddingInOneCopy) {
  const auto rotate = [](int64_t firstStart, int64_t secondStart) {
    Sketch s;
    Value x = s.Input({-2, 3, -5, 8});
    const auto half = [&](int64_t start) { return s.Add(SliceDescriptor{{start}, {start + 4}, {3}}, {x}); };
    Value turned = s.Join({s.Unary(UnaryOperation::Neg, half(firstStart)), half(secondStart)}, -1);
    return s.CheckWork({s.Times(turned, s.Weights({8}))});
  };
  EXPECT_EQ(rotate(4, 0), "ElementwiseBinary, Slice");
  EXPECT_EQ(rotate(0, 4), "Concat, ElementwiseBinary, ElementwiseUnary, 2 Slice");
  EXPECT_EQ(rotate(3, 0), "Concat, ElementwiseBinary, ElementwiseUnary, 2 Slice");
}

TEST(DecoderLayers, TurnTheirMaskIntoFloatsOnce) {
  Sketch s;
  Value x = s.Input({1, 2, 3, 4});
  Value isVisible = s.Add(ComparisonDescriptor{ComparisonOperation::Greater}, {s.Input({3, -9}), s.Scalar(0)});
  for (const int64_t length : {5, 7}) {
    Value cache = s.Input({1, 2, length, 4});
    Value cut = s.Add(SliceDescriptor{{0}, {length}, {1}}, {isVisible});
    x = s.Add(AttentionDescriptor{}, {x, cache, cache, s.Add(SelectDescriptor{}, {cut, s.Scalar(0), s.Scalar(-9)})});
  }
  EXPECT_EQ(s.Check({x}), "2 Attention, Comparison, Select, 2 Slice");
}

}  // namespace
}  // namespace weft::optimizer_test
