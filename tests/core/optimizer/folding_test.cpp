#include "base/numbers.h"
#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

const ConvolutionDescriptor kSame{.padding = Padding::Same};

TEST(FoldConstants, ComputesWhatNeedsNoInput) {
  Sketch s;
  Value weights =
      s.Transpose(s.Add(CastDescriptor{}, {s.Add(CastDescriptor{DataType::Float16}, {s.Weights({20, 9})})}), {1, 0});
  EXPECT_EQ(s.Check({s.MatMul(s.Input({2, 9}), weights)}), "MatMul");
}

TEST(FoldConstants, LeavesAResultThatIsMuchLargerThanItsInputs) {
  Sketch s;
  EXPECT_EQ(s.Check({s.Add(BroadcastDescriptor{{600, 600}}, {s.Scalar(2)})}), "Broadcast");
}

TEST(FoldConstants, WritesTheConstantFieldsOfALayerWithOthers) {
  Sketch s;
  Value x = s.Input({-5, 4});
  Value ends = s.Input(MakeTensor({.shape = {1}, .type = DataType::Int64}, Ints{3}), {1});
  Value sliced = s.Add(SliceDescriptor{}, {s.Transpose(x, {1, 0}), s.List({1}), ends, s.List({1})});
  EXPECT_EQ(s.Check({s.Transpose(sliced, {1, 0})}), "Slice");
}

TEST(RemoveDeadLayers, DropsWhatLeadsNowhere) {
  Sketch s;
  Value x = s.Input({3});
  s.Activate(ActivationFunction::Tanh, s.Plus(x, s.Input({3})));
  EXPECT_EQ(s.Check({s.Activate(ActivationFunction::Relu, x)}), "Activation");
}

TEST(MergeDuplicates, MergesOnlyEqualWork) {
  Sketch s;
  Value x = s.Input({3});
  const auto chain = [&](double term, ActivationFunction function) { return s.Activate(function, s.Plus(x, term)); };
  using enum ActivationFunction;
  EXPECT_EQ(s.Check({chain(2, Tanh), chain(2, Tanh), chain(2, Relu), chain(3, Tanh)}),
            "3 Activation, 2 ElementwiseBinary");
}

TEST(FoldPadding, WaitsForTheRankOfTheWeights) {
  Sketch s;
  Value shape = s.Input(MakeTensor({.shape = {4}, .type = DataType::Int64}, Ints{4, 3, 3, 3}), {kOpen});
  Value weights = s.Add(ReshapeDescriptor{}, {s.Weights({108}), shape});
  Value padded = s.Add(PadDescriptor{.before = {0, 1, 2, 0}}, {s.Input({1, 5, 5, 3})});
  EXPECT_EQ(s.Check({s.Add(ConvolutionDescriptor{}, {padded, weights})}), "Convolution, Pad, Reshape");
}

TEST(DropUnreadChannels, PassesOverEmptyWeights) {
  Sketch s;
  EXPECT_EQ(s.Check({s.Convolve(s.Convolve(s.Input({1, 2, 2, 3}), 20), 0)}), "2 Convolution");
}

TEST(FoldPadding, MovesSpatialZerosOnly) {
  const PadDescriptor zeros{.before = {0, 1, 2, 0}, .after = {0, 2, 0, 0}};
  const PadDescriptor ones{.before = zeros.before, .after = zeros.after, .value = 1};
  const PadDescriptor channels{.after = {0, 0, 0, 1}};
  const auto check = [](const PadDescriptor& pad, std::optional<PoolingFunction> function) {
    Sketch s;
    Value padded = s.Add(pad, {s.Input({1, 5, 5, 3})});
    return s.Check({function ? s.Add(PoolingDescriptor{*function, {2, 2}}, {padded}) : s.Convolve(padded, 4, 3)});
  };
  EXPECT_EQ(check(zeros, {}), "Convolution");
  EXPECT_EQ(check(zeros, PoolingFunction::Average), "Pooling");
  EXPECT_EQ(check(zeros, PoolingFunction::Max), "Pad, Pooling");
  EXPECT_EQ(check(ones, {}), "Convolution, Pad");
  EXPECT_EQ(check(channels, {}), "Convolution, Pad");
}

Value Normalize(Sketch& s, Value x) {
  const Shape channels = {x->GetTensorInfo().shape.back()};
  return s.Plus(s.Weights(channels), s.Over(s.Times(s.Minus(x, s.Weights(channels)), s.Weights(channels)), 3));
}

TEST(FoldScaleAndShift, FoldsBothSidesOfAProduct) {
  for (const bool transposeB : {false, true}) {
    Sketch s;
    Value weights = s.Weights(transposeB ? Shape{5, 4} : Shape{4, 5});
    Value product = s.Add(MatMulDescriptor{.transposeB = transposeB}, {Normalize(s, s.Input({-2, 3, 4})), weights});
    EXPECT_EQ(s.Check({Normalize(s, product)}), "MatMul");
  }
}

TEST(FoldScaleAndShift, FoldsBothSidesOfAConvolution) {
  for (const int64_t groups : {1, 2, 4}) {
    Sketch s;
    EXPECT_EQ(s.Check({Normalize(s, s.Convolve(Normalize(s, s.Input({1, 4, 4, 4})), 8, 3, {.groups = groups}))}),
              "Convolution");
  }
}

TEST(FoldScaleAndShift, LeavesAShiftBeforePadding) {
  for (const int64_t size : {4, -4}) {
    Sketch s;
    EXPECT_EQ(s.Check({s.Convolve(s.Times(s.Plus(s.Input({1, size, size, 2}), 1), 3), 3, 3, kSame)}),
              "Convolution, ElementwiseBinary");
  }
}

TEST(FoldScaleAndShift, LeavesWhatVariesByPixelOrIsReadTwice) {
  Sketch s;
  Value shared = s.Convolve(s.Input({1, 3, 3, 2}), 3);
  Value byPixel = s.Times(s.Convolve(s.Input({1, 3, 3, 2}), 3), s.Weights({3, 1}));
  EXPECT_EQ(s.Check({shared, s.Times(shared, 2), byPixel}), "2 Convolution, 2 ElementwiseBinary");
}

TEST(FoldScaleAndShift, KeepsATensorThatIsWatched) {
  Sketch s;
  Value image = s.Convolve(s.Input({1, 3, 3, 2}), 3);
  image->name = "watched";
  EXPECT_EQ(s.Check({s.Times(image, 2)}, {.debugNames = {"watched"}}), "Convolution, ElementwiseBinary");
}

TEST(ReplaceDivisions, KeepsAQuotientThatIsRoundedExact) {
  Sketch s;
  // In float32, 41 * (1 / 41) is below 1.
  Value x = s.Input(MakeTensor({.shape = {1}}, Reals{41}), {1});
  Value quotient = s.Over(x, 41);
  EXPECT_EQ(s.Check({s.Unary(UnaryOperation::Floor, s.Times(quotient, 2))}), "2 ElementwiseBinary, ElementwiseUnary");
  EXPECT_EQ(s.CountOptimized(ElementwiseBinaryDescriptor{BinaryOperation::Div}), 1);
}

TEST(ReplaceDivisions, MultipliesByReciprocalsThatExist) {
  Sketch s;
  Value x = s.Input({4});
  s.Check({s.Over(x, 3), s.Over(x, 0.0), s.Over(x, 1e-44)});
  EXPECT_EQ(s.CountOptimized(ElementwiseBinaryDescriptor{BinaryOperation::Div}), 2);
}

}  // namespace
}  // namespace weft::optimizer_test
