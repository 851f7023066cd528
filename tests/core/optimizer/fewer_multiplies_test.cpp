#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

Value OneHot(Sketch& s, const Ints& classes) {
  const Ints ids = {0, 3, 2, -1, 4, -5, 1'000'000, 1};
  Value input = s.Input(MakeTensor({.shape = {1, 8, 1}, .type = DataType::Int64}, ids), {-1, 8, 1});
  return s.Add(CastDescriptor{}, {s.Add(ComparisonDescriptor{}, {input, s.List(classes)})});
}

TEST(GatherOneHotProducts, GivesZerosForIdsOutOfRange) {
  Sketch s;
  Value rows = s.Plus(s.MatMul(OneHot(s, {0, 1, 2, 3}), s.Weights({4, 5})), s.Weights({1, 1, 5}));
  // The two that are left bound the ids: the bias and the activation are in the table.
  EXPECT_EQ(s.CheckWork({s.Activate(ActivationFunction::Gelu, rows)}), "2 ElementwiseBinary, Gather");
}

TEST(GatherOneHotProducts, LeavesOtherClasses) {
  Sketch s;
  EXPECT_EQ(s.Check({s.MatMul(OneHot(s, {0, 1, 1, 3}), s.Weights({4, 5}))}), "Cast, Comparison, MatMul");
}

const ResizeDescriptor kDouble{.scales = {1, 2, 2, 1}, .method = ResizeMethod::Linear};

TEST(ConvolveBeforeUpsampling, MovesOnlyAPointwiseConvolution) {
  for (const int64_t kernel : {1, 3}) {
    Sketch s;
    s.Check({s.Convolve(s.Add(kDouble, {s.Input({1, -3, -4, 5})}), 2, kernel)});
    const ResizeDescriptor moved{.scales = {1, 2, 2}, .axes = {0, 1, 2}, .method = ResizeMethod::Linear};
    EXPECT_EQ(s.CountOptimized(kernel == 1 ? moved : kDouble), 1);
  }
}

TEST(ConvolveBeforeUpsampling, TakesApartAConcat) {
  for (const bool isFirst : {false, true}) {
    Sketch s;
    Value large = s.Add(ResizeDescriptor{.sizes = {1, 6, 8, 5}}, {s.Input({1, 3, 4, 5})});
    Value skip = s.Input({1, 6, 8, 3});
    EXPECT_EQ(s.Check({s.Convolve(s.Join({isFirst ? large : skip, isFirst ? skip : large}, -1), 2)}),
              "2 Convolution, ElementwiseBinary, Resize");
  }
}

TEST(ConvolveBeforeUpsampling, TakesLevelsOfOpenSizesUnlessItWouldWidenThem) {
  for (const int64_t outputs : {2, 6}) {
    Sketch s;
    Value finest = s.Input({1, -8, -6, 3});
    Value sizes = s.Join({s.List({1}), s.Size(finest, 1), s.Size(finest, 2), s.List({5})});
    const auto enlarged = [&](const Shape& shape) {
      return s.Add(ResizeDescriptor{.method = ResizeMethod::Linear}, {s.Input(shape), sizes});
    };
    s.Check({s.Convolve(s.Join({enlarged({1, -2, -2, 5}), finest, enlarged({1, -4, -3, 5})}, 3), outputs)});
    EXPECT_EQ(s.CountOptimized(ConvolutionDescriptor{}), outputs == 2 ? 3 : 1);
  }
}

TEST(RecognizeDilation, NeedsTheBlocksToBeWovenBackAsTheyWereCut) {
  for (const bool isInverse : {true, false}) {
    Sketch s;
    Value padded = s.Add(PadDescriptor{{0, 2, 2, 0}, {0, 3, 2, 0}}, {s.Input({1, 5, 6, 3})});
    Value phases = s.Reshape(s.Transpose(s.Reshape(padded, {1, 5, 2, 5, 2, 3}), {2, 4, 0, 1, 3, 5}), {4, 5, 5, 3});
    Value parts = s.Reshape(s.Convolve(phases, 3, 3, {.groups = 3}), {2, 2, 1, 3, 3, 3});
    Value woven =
        s.Reshape(s.Transpose(parts, isInverse ? Ints{2, 3, 0, 4, 1, 5} : Ints{2, 3, 1, 4, 0, 5}), {1, 6, 6, 3});
    EXPECT_EQ(s.CheckWork({s.Add(PadDescriptor{.after = {0, -1, 0, 0}}, {woven})}),
              isInverse ? "Convolution" : "Convolution, 2 Pad, 2 Transpose");
  }
}

}  // namespace
}  // namespace weft::optimizer_test
