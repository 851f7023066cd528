#include "graph/operation.h"
#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

constexpr int64_t kEnd = INT64_MAX;

TEST(SimplifyLayers, DropsWhatChangesNothing) {
  Sketch s;
  Value x = s.Over(s.Times(s.Plus(s.Input({-2, 3, 4}), 0.0), 1), 1);
  for (const Descriptor& identity : std::vector<Descriptor>{
           CastDescriptor{}, ReshapeDescriptor{{0, 3, -1}, true}, SliceDescriptor{{0, 0}, {1'000'000'000, 3}},
           PadDescriptor{}, BroadcastDescriptor{{3, 1}}, ConcatDescriptor{}, SplitDescriptor{.count = 1},
           ResizeDescriptor{.scales = {1, 1, 1}}, TransposeDescriptor{{0, 1, 2}}, UnsqueezeDescriptor{}}) {
    x = s.Add(identity, {x});
  }
  EXPECT_EQ(s.Check({x}), "");
}

TEST(SimplifyLayers, KeepsWhatOnlyLooksIdle) {
  Sketch s;
  Value x = s.Input({-5, -3});
  EXPECT_EQ(s.Check({s.Add(SliceDescriptor{{0}, {4}}, {x}), s.Add(SliceDescriptor{{-1}, {-kEnd}, {}, {-1}}, {x}),
                     s.Add(PadDescriptor{{1, 0}, {-1, 0}}, {x}), s.Reshape(x, {-1, 5}),
                     s.Times(x, s.Reshape(s.Scalar(1), {1, 1, 1}))}),
            "ElementwiseBinary, Pad, Reshape, 2 Slice");
}

TEST(SimplifyLayers, JoinsViewsOfOpenShapes) {
  Sketch s;
  Value x = s.Add(ReshapeDescriptor{{0, 0, 2, -1}, true}, {s.Input({-2, -3, 8})});
  x = s.Add(SqueezeDescriptor{{0}}, {s.Add(UnsqueezeDescriptor{{0, 3}}, {x})});
  EXPECT_EQ(s.Check({x}), "Reshape");
}

TEST(SimplifyLayers, SpellsOutSmallPowers) {
  for (const double exponent : {1.0, 2.0, 3.0, 0.5, -0.5, -1.0, 1.5}) {
    Sketch s;
    s.Check({s.Apply(BinaryOperation::Power, s.Input({9}), exponent)});
    EXPECT_EQ(s.CountOptimized(ElementwiseBinaryDescriptor{BinaryOperation::Power}), exponent == 1.5 ? 1 : 0);
  }
}

TEST(SimplifyLayers, TurnsScalarBoundsIntoAClamp) {
  for (const double high : {1.0, -1.5}) {
    Sketch s;
    Value x = s.Apply(BinaryOperation::Minimum, s.Apply(BinaryOperation::Maximum, s.Input({20}), -1), high);
    EXPECT_EQ(s.Check({x}), high > -1 ? "Activation" : "2 Activation");
  }
}

TEST(SimplifyLayers, AveragesAWholeImageWithReduce) {
  Sketch s;
  Value x = s.Input({2, 3, 4, 2});
  const auto pool = [&](Ints window) {
    return s.Add(PoolingDescriptor{PoolingFunction::Average, std::move(window), {4, 4}}, {x});
  };
  EXPECT_EQ(s.Check({pool({3, 4}), pool({3, 3})}), "Pooling, Reduce");
}

TEST(SimplifyLayers, ConvolvesForATransposedConvolutionWithoutStride) {
  for (const int64_t stride : {1, 2}) {
    Sketch s;
    const TransposeConvolutionDescriptor spread{.strides = {1, stride},
                                                .dilations = {2, 1},
                                                .padBefore = {3, 0},
                                                .padAfter = {1, 1},
                                                .outputPadding = {1, 0},
                                                .groups = 2};
    EXPECT_EQ(s.Check({s.Add(spread, {s.Input({1, -4, 5, 4}), s.Weights({6, 3, 2, 2}), s.Weights({6})})}),
              stride == 1 ? "Convolution" : "TransposeConvolution");
  }
}

TEST(SimplifyLayers, KeepsTheEmptyResultOfATransposedConvolution) {
  for (const int64_t length : {0, 1}) {
    Sketch s;
    const TransposeConvolutionDescriptor spread{.padBefore = {1}, .padAfter = {1 + length}};
    Value x = s.Input(Tensor::Zeros({.shape = {1, length, 2}}), {1, kOpen, 2});
    EXPECT_EQ(s.Check({s.Add(spread, {x, s.Weights({2, 3, 2})})}),
              length == 0 ? "Convolution" : "TransposeConvolution");
  }
}

TEST(SimplifyShapes, FixesAReshapeThatReadsItsOwnSizes) {
  Sketch s;
  Value x = s.Input({-2, -3, 8});
  Value y = s.MatMul(s.Plus(x, s.Input({-1, -3, 8})), s.Weights({8, 8}));
  y = s.Add(ReshapeDescriptor{}, {y, s.Join({s.Size(y, 0), s.Size(y, 1), s.List({2, -1})})});
  EXPECT_EQ(s.Check({s.Times(y, s.Add(CastDescriptor{}, {s.Size(y, 3)}))}), "2 ElementwiseBinary, MatMul, Reshape");
}

TEST(SimplifyShapes, ReadsEachSizeOnce) {
  Sketch s;
  Value x = s.Input({-2, -3});
  for (int i = 0; i < 4; ++i) {
    x = s.Activate(ActivationFunction::Tanh, x);
    x = s.Add(ReshapeDescriptor{}, {x, s.Join({s.Size(x, 1), s.Size(x, 0)})});
  }
  EXPECT_EQ(s.Check({x}), "4 Activation, 2 Concat, 2 Gather, 4 Reshape, Shape");
}

TEST(SimplifyShapes, DoesNotTakeABroadcastSizeForEitherSide) {
  Sketch s;
  Value x = s.Input({-1, 4});
  Value sum = s.Plus(x, s.Input({-3, 4}));
  EXPECT_EQ(s.Check({s.Add(BroadcastDescriptor{}, {x, s.Join({s.Size(sum, 0), s.List({4})})})}),
            "Broadcast, Concat, ElementwiseBinary, Gather, Shape");
}

TEST(SimplifyShapes, DropsABroadcastThatItsReaderDoesAnyway) {
  Sketch s;
  Value x = s.Input({-3, 4});
  const auto spread = [&] { return s.Add(BroadcastDescriptor{}, {s.Input({4}), s.Add(ShapeDescriptor{}, {x})}); };
  EXPECT_EQ(s.Check({s.Plus(spread(), x), s.Plus(spread(), s.Input({4}))}),
            "Broadcast, Concat, 2 ElementwiseBinary, Gather, Shape");
}

TEST(SimplifyShapes, DoesNotTakeAConstantForAnOpenSize) {
  Sketch s;
  Value x = s.Input({-3, 4});
  Value sizes = s.Join({s.Size(x, 0), s.List({kUnknown + 1000})});
  EXPECT_EQ(s.Check({sizes}), "Concat, Gather, Shape");
}

TEST(SimplifyShapes, MultipliesWithoutFlattening) {
  Sketch s;
  Value x = s.Input({-2, -3, 4});
  Value product = s.Add(MatMulDescriptor{}, {s.Reshape(x, {-1, 4}), s.Weights({4, 5}), s.Weights({5})});
  EXPECT_EQ(s.Check({s.Add(ReshapeDescriptor{}, {product, s.Join({s.Size(x, 0), s.Size(x, 1), s.List({5})})})}),
            "MatMul");
}

}  // namespace
}  // namespace weft::optimizer_test
