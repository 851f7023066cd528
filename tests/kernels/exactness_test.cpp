// A kernel may change rounding, and nothing else.
#include <gtest/gtest.h>

#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor Filled(const Shape& shape, double value) {
  return MakeTensor({.shape = shape}, Reals(static_cast<size_t>(Volume(shape)), value));
}

/// Noise, in which a few runs of whole pixels hold one value.
Tensor WithRegions(Trial& trial, const Shape& shape, double fill) {
  Reals values = Read<double>(trial.RandomTensor(shape));
  const int64_t pixels = Volume(shape) / shape.back();
  for (int64_t runs = trial.Between(1, 3); runs > 0; --runs) {
    const int64_t first = trial.Between(0, pixels - 1);
    const int64_t count = std::min(trial.Between(1, trial.Among({1, 90})), pixels - first);
    std::fill_n(values.begin() + static_cast<ptrdiff_t>(first * shape.back()), count * shape.back(), fill);
  }
  return MakeTensor({.shape = shape}, values);
}

/// A convolution for which Winograd's method would be quickest.
struct WideConvolution {
  explicit WideConvolution(Trial& trial) {
    const int64_t depth = trial.Between(24, 40);
    const bool isSignal = trial.OneIn(2);
    const int64_t taps = isSignal ? trial.Between(3, 13) : 3;
    image = {trial.Among({1, 1, 2}), isSignal ? 1 : trial.Between(9, 14), trial.Between(20, isSignal ? 200 : 26),
             depth};
    filter = {trial.Between(24, 40), isSignal ? 1 : 3, taps, depth};
    descriptor = {.dilations = trial.List(2, 1, trial.Among({1, 1, 3})), .padding = Padding::Same};
  }

  Layer* Add(Trial& trial, const Tensor& input, const Tensor& weights, bool hasBias = false) const {
    return trial.network.AddLayer(descriptor, {trial.Input(input), trial.network.AddConstantLayer(weights),
                                               hasBias ? Producer(trial.Constant({filter.front()})) : nullptr});
  }

  Shape image;
  Shape filter;
  ConvolutionDescriptor descriptor;
};

/// 1 where a tensor is 0.
Layer* IsZero(Trial& trial, Layer* layer) {
  return trial.network.AddComparisonLayer({ComparisonOperation::Equal},
                                          {layer, trial.network.AddConstantLayer(Filled({}, 0))});
}

TEST(Exactness, AConvolutionKeepsAHugeFillOrANaNWithinItsWindows) {
  ForEachSeed(40, [](Trial& trial) {
    const WideConvolution convolution(trial);
    Reals weights = Read<double>(trial.RandomTensor(convolution.filter, 0.1));
    Reals input = Read<double>(WithRegions(trial, convolution.image, 0));
    const double fill = trial.OneOf({-1e5, 1e9, -3e37, kInfinity, std::nan("")});
    const auto depth = static_cast<size_t>(convolution.image.back());
    for (size_t i = 0; i < input.size(); i += depth) input[i] = input[i] == 0 ? fill : input[i];
    // The fill is in the first channel, whose weights have one sign, so that huge terms can't cancel.
    for (size_t i = 0; i < weights.size(); i += depth) weights[i] = std::abs(weights[i]) + 0.05;
    trial.tolerance = 2e-4;
    trial.Check(trial.network.AddActivationLayer(
        {ActivationFunction::LeakyRelu}, {convolution.Add(trial, MakeTensor({.shape = convolution.image}, input),
                                                          MakeTensor({.shape = convolution.filter}, weights), true)}));
  });
}

TEST(Exactness, AConvolutionOfZerosIsZeroBesideOtherPixels) {
  ForEachSeed(20, [](Trial& trial) {
    const WideConvolution convolution(trial);
    Layer* sums =
        convolution.Add(trial, WithRegions(trial, convolution.image, 0), trial.RandomTensor(convolution.filter));
    trial.Check(IsZero(trial, sums));
  });
}

TEST(Exactness, AConvolutionWithChosenWeightsCountsExactly) {
  ForEachSeed(12, [](Trial& trial) {
    const WideConvolution convolution(trial);
    const auto whole = [&](const Shape& shape, int64_t least) {
      return MakeTensor({.shape = shape}, trial.List(static_cast<size_t>(Volume(shape)), least, 1));
    };
    const Tensor mask = whole(convolution.image, 0);
    trial.tolerance = 0;
    trial.Check(convolution.Add(trial, mask, whole(convolution.filter, trial.Among({1, -2}))));
  });
}

TEST(Exactness, AFilterThatIsBlindToSomeChannelsIsZeroWhereTheOthersAre) {
  ForEachSeed(10, [](Trial& trial) {
    const WideConvolution convolution(trial);
    Reals weights = Read<double>(trial.RandomTensor(convolution.filter));
    Reals input = Read<double>(WithRegions(trial, convolution.image, 0));
    const auto depth = static_cast<size_t>(convolution.image.back());
    const auto isLow = [&](size_t i) { return i % depth < depth / 2; };
    for (size_t i = 0; i < input.size(); ++i) input[i] = isLow(i) ? input[i] : trial.Real();
    for (size_t i = 0; i < weights.size(); ++i) weights[i] *= isLow(i) == (i < weights.size() / 2) ? 1 : 0;
    trial.Check(IsZero(trial, convolution.Add(trial, MakeTensor({.shape = convolution.image}, input),
                                              MakeTensor({.shape = convolution.filter}, weights))));
  });
}

TEST(Exactness, ASparseProductPassesOnWhatIsNotFinite) {
  ForEachSeed(20, [](Trial& trial) {
    const Shape rows = {trial.Between(16, 70), trial.Between(30, 50)};
    const Shape matrix = {rows.back(), trial.Between(30, 50)};
    Reals input = Read<double>(trial.RandomTensor(rows));
    for (double& x : input) x = trial.OneIn(200) ? trial.OneOf({kInfinity, -kInfinity, std::nan("")}) : x;
    Reals weights = Read<double>(trial.RandomTensor(matrix));
    for (double& weight : weights) weight = trial.OneIn(8) ? weight : 0;
    trial.Check(
        trial.network.AddMatMulLayer({}, {trial.FixedInput(MakeTensor({.shape = rows}, input)),
                                          trial.network.AddConstantLayer(MakeTensor({.shape = matrix}, weights))}));
  });
}

TEST(Exactness, TheMeanOfEqualWholeNumbersIsThatNumber) {
  ForEachSeed(40, [](Trial& trial) {
    const Shape shape = {trial.Between(1, 7), trial.Among({41, 47, 55, 61}), trial.Between(1, 7), trial.Between(1, 9)};
    Layer* input = trial.Input(Filled(shape, static_cast<double>(trial.Among({1, 3, 255}))));
    const PoolingDescriptor average{
        .function = PoolingFunction::Average, .window = {shape[1], shape[2]}, .padAfter = {2, 0}};
    const ReduceDescriptor mean{ReduceOperation::Mean, trial.OneOf<Ints>({{1}, {1, 3}, {0, 2}, {1, 2, 3}})};
    trial.tolerance = 0;
    trial.Check(trial.network.AddLayer(trial.OneIn(2) ? Descriptor(average) : mean, {input}));
  });
}

TEST(Exactness, ALongSumLosesFewDigits) {
  for (const int64_t columns : {1, 3}) {
    Trial trial(0);
    trial.Check(
        trial.network.AddReduceLayer({ReduceOperation::Mean, {0}}, {trial.Input(Filled({300'000, columns}, 0.7))}));
  }
}

TEST(Exactness, ARowOfEqualValuesNormalizesToZero) {
  ForEachSeed(30, [](Trial& trial) {
    const Shape shape = {2, trial.Among({7, 41, 384, 768, 20'000})};
    Layer* input = trial.Input(Filled(shape, trial.Real() * trial.OneOf({1.0, 300.0, 1e9, 1e30})));
    trial.tolerance = 0;
    trial.Check(trial.network.AddLayerNormalizationLayer({.axis = -1, .epsilon = 1e-12}, {input}));
  });
}

TEST(Exactness, ResizingKeepsAFlatImageFlat) {
  ForEachSeed(30, [](Trial& trial) {
    Layer* input = trial.Input(Filled({1, 7, 9, trial.Between(1, 5)}, static_cast<double>(trial.Among({1, 255}))));
    ResizeDescriptor resize{.axes = {1, 2}};
    resize.sizes = trial.List(2, 2, 40);
    resize.method = trial.OneOf({ResizeMethod::Linear, ResizeMethod::Cubic});
    resize.antialias = trial.OneIn(2);
    trial.tolerance = 0;
    trial.Check(trial.network.AddResizeLayer(resize, {input}));
  });
}

}  // namespace
}  // namespace weft::testing
