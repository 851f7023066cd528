#include "base/numbers.h"
#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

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

TEST(FoldScaleAndShift, FoldsWhatFollowsAProduct) {
  for (const bool transposeB : {false, true}) {
    Sketch s;
    Value weights = s.Weights(transposeB ? Shape{5, 4} : Shape{4, 5});
    Value product = s.Add(MatMulDescriptor{.transposeB = transposeB}, {s.Input({-2, 3, 4}), weights});
    EXPECT_EQ(s.Check({Normalize(s, product)}), "MatMul");
  }
}

TEST(FoldScaleAndShift, FoldsWhatFollowsAConvolution) {
  for (const int64_t groups : {1, 2, 4}) {
    Sketch s;
    EXPECT_EQ(s.Check({Normalize(s, s.Convolve(s.Input({1, 4, 4, 4}), 8, 3, {.groups = groups}))}), "Convolution");
  }
}

TEST(FoldScaleAndShift, KeepsTheDigitsOfAFeatureThatIsCloseToItsMean) {
  Sketch s;
  Value x = s.Input(MakeTensor({.shape = {1, 2}}, Reals{1000, 1000.001}), {1, 2});
  EXPECT_EQ(s.Check({s.MatMul(s.Over(s.Plus(x, -1000), 1e-3), s.Weights({2, 3}))}), "2 ElementwiseBinary, MatMul");
}

TEST(FoldScaleAndShift, KeepsTheQuotientOfACountWhole) {
  Sketch s;
  // In float32, 41 * (1 / 41) is below 1.
  Value x = s.Input(MakeTensor({.shape = {1, 2}}, Reals{41, 82}), {1, 2});
  Value sums = s.MatMul(x, s.Constant(MakeTensor({.shape = {2, 3}}, Reals{1, 0, 1, 0, 1, 1})));
  EXPECT_EQ(s.Check({s.Unary(UnaryOperation::Floor, s.Over(sums, 41))}), "ElementwiseBinary, ElementwiseUnary, MatMul");
}

TEST(FoldScaleAndShift, LeavesTermsThatWouldSwampOrOverflow) {
  Sketch s;
  const auto product = [&] { return s.MatMul(s.Times(s.Input({3, 4}), 1e-3), s.Weights({4, 5})); };
  // Adding and subtracting this number is a well-known way to round.
  Value rounded = s.Plus(s.Plus(s.MatMul(s.Input({3, 4}), s.Weights({4, 5})), 0x1.8p23), -0x1.8p23);
  EXPECT_EQ(s.Check({rounded, s.Times(product(), 3e38)}), "4 ElementwiseBinary, 2 MatMul");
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

}  // namespace
}  // namespace weft::optimizer_test
