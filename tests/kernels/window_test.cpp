#include <gtest/gtest.h>

#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

/// A window and an input that it fits, on up to three spatial axes.
struct Geometry {
  explicit Geometry(Trial& trial)
      : axes(static_cast<size_t>(trial.Among({1, 2, 2, 2, 2, 3}))), image{trial.Among({1, 1, 2})} {
    const bool isWide = trial.OneIn(10);
    const bool isPointwise = trial.OneIn(5);
    padding = trial.OneIn(2) ? Padding::Explicit : trial.Any<Padding>();
    for (size_t axis = 0; axis < axes; ++axis) {
      const bool isLast = axis + 1 == axes;
      kernel.push_back(
          isPointwise
              ? 1
              : trial.Between(1, isWide && isLast ? 19 : 9 - (2 * static_cast<int64_t>(std::max<size_t>(axes, 2)))));
      strides.push_back(trial.Among({1, 1, 2, 3}));
      dilations.push_back(trial.Among({1, 1, 1, 2, 4}));
      const int64_t span = ((kernel.back() - 1) * dilations.back()) + 1;
      const int64_t mostPadding = padding == Padding::Explicit && !trial.OneIn(3) ? span : 0;
      before.push_back(trial.Between(0, mostPadding));
      after.push_back(trial.Between(0, mostPadding));
      image.push_back(std::max<int64_t>(span - before.back() - after.back(), 1) +
                      trial.Between(0, isLast && axes < 3 ? 45 : 5));
    }
  }

  Shape Image(int64_t channels) const {
    Shape shape = image;
    shape.push_back(channels);
    return shape;
  }
  Shape Filter(int64_t outputs, int64_t depth) const {
    Shape shape = kernel;
    shape.insert(shape.begin(), outputs);
    shape.push_back(depth);
    return shape;
  }
  ConvolutionDescriptor Convolution(int64_t groups) const {
    return {strides, dilations, padding, before, after, groups};
  }

  size_t axes;
  Shape image;
  Padding padding;
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;
};

void CheckFiltered(Trial& trial, const Descriptor& descriptor, const Shape& image, const Shape& filter) {
  Layer* input = trial.Input(image);
  const Tensor weights = trial.RandomTensor(filter, 2 / std::sqrt(Volume(filter, 1)));
  const bool doWeightsChange = descriptor.Type() == LayerType::Convolution && trial.OneIn(5);
  Producers inputs = {input, doWeightsChange ? trial.FixedInput(weights) : trial.network.AddConstantLayer(weights)};
  if (!trial.OneIn(4)) inputs.emplace_back(trial.InputOrConstant({filter.front()}));
  trial.Check(trial.AddRandomChain(trial.network.AddLayer(descriptor, inputs)));
}

TEST(Window, Convolution) {
  ForEachSeed(300, [](Trial& trial) {
    const Geometry geometry(trial);
    const int64_t groups = trial.Among({1, 1, 1, 2, 3});
    const int64_t depth = trial.Between(1, 15);
    CheckFiltered(trial, geometry.Convolution(groups), geometry.Image(groups * depth),
                  geometry.Filter(groups * trial.Between(1, 44 / groups), depth));
  });
}

TEST(Window, DepthwiseConvolution) {
  ForEachSeed(250, [](Trial& trial) {
    const Geometry geometry(trial);
    const int64_t channels = trial.Between(2, 19);
    CheckFiltered(trial, geometry.Convolution(channels), geometry.Image(channels),
                  geometry.Filter(channels * trial.Among({1, 1, 1, 2, 3, 5}), 1));
  });
}

TEST(Window, ConvolutionOfOneChannel) {
  ForEachSeed(80, [](Trial& trial) {
    const Geometry geometry(trial);
    CheckFiltered(trial, geometry.Convolution(1), geometry.Image(1), geometry.Filter(1, 1));
  });
}

TEST(Window, ConvolutionWideEnoughForWinograd) {
  ForEachSeed(80, [](Trial& trial) {
    const Ints kernel = {trial.Among({1, 1, 2, 3, 3, 3, 5}), trial.Among({2, 3, 3, 3, 4, 5, 7})};
    const int64_t depth = trial.Between(16, 50);
    const Shape image = {trial.Among({1, 1, 2}), trial.Between(5, 13), trial.Between(7, 31), depth};
    trial.tolerance = 2e-4;
    const ConvolutionDescriptor convolution{.padBefore = trial.List(2, 0, 3), .padAfter = trial.List(2, 0, 3)};
    CheckFiltered(trial, convolution, image, {trial.Between(24, 50), kernel[0], kernel[1], depth});
  });
}

TEST(Window, DilatedConvolutionWideEnoughForWinograd) {
  ForEachSeed(40, [](Trial& trial) {
    const Ints dilations = trial.List(2, 1, 4);
    const int64_t depth = trial.Between(30, 40);
    const Shape image = {trial.Among({1, 1, 2}), trial.Between(12, 20), trial.Between(12, 31), depth};
    trial.tolerance = 2e-4;
    const ConvolutionDescriptor convolution{
        .dilations = dilations, .padBefore = trial.List(2, 0, 5), .padAfter = trial.List(2, 0, 5)};
    CheckFiltered(trial, convolution, image, {trial.Between(30, 40), trial.Among({1, 3, 3, 3}), 3, depth});
  });
}

TEST(Window, LongFiltersAlongOneAxisAsInAVocoder) {
  ForEachSeed(60, [](Trial& trial) {
    const int64_t taps = trial.Between(2, 17);
    const int64_t dilation = trial.Among({1, 1, 2, 3, 5, 9});
    const int64_t depth = trial.Between(24, 40);
    const Shape sound = {trial.Among({1, 1, 2}), (taps * dilation) + trial.Between(0, 300), depth};
    trial.tolerance = 2e-4;
    const ConvolutionDescriptor convolution{.dilations = {dilation},
                                            .padBefore = trial.List(1, 0, taps * dilation),
                                            .padAfter = trial.List(1, 0, taps * dilation)};
    CheckFiltered(trial, convolution, sound, {trial.Between(24, 40), taps, depth});
  });
}

TEST(Window, ConvolutionWithMoreWeightsThanOneCallTakes) {
  ForEachSeed(4, [](Trial& trial) {
    CheckFiltered(trial, ConvolutionDescriptor{.strides = {2, 2}, .padding = Padding::Same}, {1, 3, 9, 70},
                  {trial.Between(130, 150), 3, 3, 70});
  });
}

TEST(Window, TransposedConvolutionWhoseWindowsTileTheOutput) {
  ForEachSeed(30, [](Trial& trial) {
    const Ints kernel = trial.List(2, 1, 3);
    CheckFiltered(trial, TransposeConvolutionDescriptor{.strides = kernel}, {2, 3, trial.Between(1, 9), 5},
                  {trial.Between(1, 5), kernel[0], kernel[1], 5});
  });
}

TEST(Window, TransposedConvolution) {
  ForEachSeed(200, [](Trial& trial) {
    Geometry geometry(trial);
    TransposeConvolutionDescriptor transposed{geometry.strides, geometry.dilations, geometry.padding};
    for (size_t axis = 0; axis < geometry.axes; ++axis) {
      geometry.image[axis + 1] = trial.Between(1, axis + 1 == geometry.axes ? 17 : 4);
      const int64_t mostCropped = geometry.padding == Padding::Explicit ? (geometry.kernel[axis] - 1) / 2 : 0;
      transposed.padBefore.push_back(trial.Between(0, mostCropped));
      transposed.padAfter.push_back(trial.Between(0, mostCropped));
      transposed.outputPadding.push_back(trial.Between(0, geometry.strides[axis] - 1));
    }
    transposed.groups = trial.Among({1, 1, 2, 5});
    const int64_t depth = trial.Between(1, 9);
    CheckFiltered(trial, transposed, geometry.Image(transposed.groups * depth),
                  geometry.Filter(transposed.groups * trial.Between(1, 11), depth));
  });
}

TEST(Window, TransposedDepthwiseConvolution) {
  ForEachSeed(80, [](Trial& trial) {
    const int64_t channels = trial.Among({3, 4, 8});
    const TransposeConvolutionDescriptor transposed{.strides = trial.List(2, 1, 3),
                                                    .padBefore = trial.List(2, 0, 1),
                                                    .padAfter = trial.List(2, 0, 1),
                                                    .outputPadding = trial.List(2, 0, 1),
                                                    .groups = channels};
    CheckFiltered(trial, transposed, {trial.Between(1, 2), trial.Between(3, 6), trial.Between(3, 9), channels},
                  {channels * trial.Among({1, 1, 2, 4}), trial.Between(1, 5), trial.Between(1, 5), 1});
  });
}

TEST(Window, ConvolutionOfImagesThatAreOnePixelWide) {
  ForEachSeed(20, [](Trial& trial) {
    trial.tolerance = 2e-4;
    const int64_t depth = trial.Between(1, 40);
    const ConvolutionDescriptor convolution{.strides = trial.List(2, 1, 2), .padding = Padding::Same};
    CheckFiltered(trial, convolution, {2, trial.Between(1, 90), 1, depth},
                  {trial.Between(1, 40), trial.Between(1, 5), 1, depth});
  });
}

TEST(Window, ChannelsThatAreMultipliedOnlyByZerosAreNotComputed) {
  ForEachSeed(20, [](Trial& trial) {
    Network& network = trial.network;
    const int64_t channels = trial.Between(20, 40);
    const Tensor weights = trial.RandomTensor({5, 1, 1, channels}, 0.3);
    const std::span<float> values = weights.Elements<float>();
    for (size_t i = 0; i < values.size(); ++i) values[i] = i % static_cast<size_t>(channels) % 7 == 2 ? values[i] : 0;
    Layer* layer = trial.Input({1, 4, 5, 3});
    layer = network.AddConvolutionLayer({}, {layer, trial.Constant({channels, 1, 1, 3}), trial.Constant({channels})});
    layer = network.AddActivationLayer({.function = ActivationFunction::Relu}, {layer});
    layer = network.AddConvolutionLayer({.padding = Padding::Same, .groups = channels},
                                        {layer, trial.Constant({channels, 3, 3, 1})});
    trial.Check(network.AddConvolutionLayer({}, {layer, network.AddConstantLayer(weights)}));
    EXPECT_EQ(trial.profile.front().multiplyAdds, 4 * 5 * 3 * 8);
  });
}

TEST(Window, PlanesMixedIntoOneChannel) {
  ForEachSeed(20, [](Trial& trial) {
    const int64_t channels = trial.Between(2, 19);
    Layer* planes = trial.FixedInput(
        trial.RandomTensor({trial.Between(1, 2), channels, trial.Between(1, 9), trial.Between(2, 21)}));
    Layer* image = trial.network.AddTransposeLayer({{0, 2, 3, 1}}, {planes});
    trial.Check(trial.network.AddConvolutionLayer(
        {}, {image, trial.Constant({1, 1, 1, channels}), trial.OneIn(2) ? trial.Constant({1}) : nullptr}));
    EXPECT_EQ(std::ranges::count(trial.profile, LayerType::Transpose, &LayerProfile::type), 0);
  });
}

TEST(Window, MaximaOfIntegers) {
  ForEachSeed(80, [](Trial& trial) {
    const Geometry g(trial);
    const PoolingDescriptor pooling{
        PoolingFunction::Max, g.kernel, g.strides, g.dilations, g.padding, g.before, g.after, trial.OneIn(3)};
    const DataType type = trial.OneOf({DataType::Int8, DataType::Uint8, DataType::Int16});
    const Shape shape = g.Image(type == DataType::Int16 ? 2 * trial.Between(1, 20) : trial.Among({4, 16, 36, 72}));
    const Tensor image = MakeTensor({.shape = shape, .type = type},
                                    trial.List(static_cast<size_t>(Volume(shape)), INT16_MIN, INT16_MAX));
    trial.tolerance = 0;
    trial.Check(trial.network.AddPoolingLayer(pooling, {trial.FixedInput(image)}));
  });
}

TEST(Window, Pooling) {
  ForEachSeed(250, [](Trial& trial) {
    const Geometry g(trial);
    const PoolingDescriptor pooling{trial.Any<PoolingFunction>(),
                                    g.kernel,
                                    g.strides,
                                    g.dilations,
                                    g.padding,
                                    g.before,
                                    g.after,
                                    trial.OneIn(3),
                                    trial.OneIn(2)};
    if (g.before.back() > 64 || g.after.back() > 64) return;
    Layer* pooled = trial.network.AddPoolingLayer(pooling, {trial.Input(g.Image(trial.Between(1, 19)))});
    // A window that covers only padding has a maximum of minus infinity, from which a chain can make anything.
    trial.Check(pooling.function == PoolingFunction::Average ? trial.AddRandomChain(pooled) : pooled);
  });
}

TEST(Window, SamplingAtAGrid) {
  ForEachSeed(80, [](Trial& trial) {
    const GridSampleDescriptor sample{trial.OneIn(2) ? ResizeMethod::Linear : ResizeMethod::Nearest,
                                      trial.OneIn(2) ? GridPadding::Zeros : GridPadding::Edge, trial.OneIn(2),
                                      trial.OneIn(3)};
    const Shape image = {trial.Between(1, 2), trial.Between(1, 9), trial.Between(1, 9), trial.Between(1, 19)};
    const Tensor grid =
        trial.RandomTensor({image[0], trial.Between(1, 5), trial.Between(1, 9), 2}, sample.asIndices ? 9 : 1.4);
    constexpr std::array kOdd = {-1.0F, 0.0F, 0.25F, 1.0F, 1e30F, -INFINITY, NAN};
    for (float& x : grid.Elements<float>()) x = trial.OneIn(5) ? kOdd.at(static_cast<size_t>(trial.Between(0, 6))) : x;
    Layer* pixels = trial.Input(image);
    trial.Check(trial.AddRandomChain(trial.network.AddGridSampleLayer(sample, {pixels, trial.Input(grid)})));
  });
}

TEST(Window, AligningBoxes) {
  ForEachSeed(120, [](Trial& trial) {
    const RoiAlignDescriptor align{.function = trial.Any<PoolingFunction>(),
                                   .height = trial.Between(1, 4),
                                   .width = trial.Between(1, 7),
                                   .samples = trial.Among({0, 0, 0, 1, 2, 5}),
                                   .scale = trial.OneOf({1.0, 0.25}),
                                   .halfPixel = trial.OneIn(2),
                                   .nearest = trial.OneIn(4)};
    const Shape image = {trial.Between(1, 3), trial.Between(1, 12), trial.Between(1, 12), trial.Between(1, 70)};
    const int64_t count = trial.Between(1, 9);
    const Tensor boxes = trial.RandomTensor({count, 4}, trial.OneOf({6.0, 20.0, 90.0}));
    const std::span<float> edges = boxes.Elements<float>();
    for (size_t i = 0; i < edges.size(); ++i) {
      // Most boxes are the right way round, and overlap the image.
      if (!trial.OneIn(6)) edges[i] = i % 4 < 2 ? edges[i] / 4 : std::abs(edges[i]);
      if (trial.OneIn(25)) edges[i] = trial.OneOf({1e30F, -1e30F, INFINITY, -INFINITY, NAN});
    }
    Layer* pixels = trial.Input(image);
    Layer* corners = trial.Input(boxes);
    const DataType type = trial.OneOf({DataType::Int32, DataType::Int64});
    Layer* images = trial.Input(Integers(trial, {count}, type, 0, image[0] - 1));
    trial.Check(trial.AddRandomChain(trial.network.AddRoiAlignLayer(align, {pixels, corners, images})));
  });
}

TEST(Window, NormalizationAcrossChannels) {
  ForEachSeed(30, [](Trial& trial) {
    const NormalizationDescriptor normalization{.size = trial.Between(1, 7), .alpha = 0.3, .beta = 0.75, .k = 2};
    trial.Check(trial.AddRandomChain(trial.network.AddNormalizationLayer(
        normalization, {trial.Input({trial.Between(1, 7), trial.Between(1, 19)}, 3)})));
  });
}

TEST(Window, AShortcutThatIsWidenedWithZerosIsReadInPlace) {
  ForEachSeed(40, [](Trial& trial) {
    trial.allowsOpenDimensions = false;
    Network& network = trial.network;
    const int64_t depth = trial.Between(2, 21);
    const int64_t added = trial.Between(2, 21);
    Layer* input = trial.Input({1, 3, trial.Between(1, 9), depth});
    const auto pad = [&] { return network.AddPadLayer({.after = {added}, .axes = {-1}}, {input}); };
    Layer* early = trial.OneIn(2) ? pad() : nullptr;
    Layer* convolution = network.AddConvolutionLayer({}, {input, trial.Constant({depth + added, 1, 1, depth}, 0.3)});
    Layer* sum = network.AddElementwiseBinaryLayer({BinaryOperation::Add}, {early ? early : pad(), convolution});
    trial.Check(network.AddActivationLayer({.function = ActivationFunction::Relu}, {sum}));
    EXPECT_EQ(trial.profile.size(), 1U);
  });
}

TEST(Window, AWidenedShortcutLinesUpWithADilatedConvolution) {
  ForEachSeed(10, [](Trial& trial) {
    trial.allowsOpenDimensions = false;
    trial.tolerance = 2e-4;
    Network& network = trial.network;
    const int64_t depth = trial.Between(30, 36);
    const int64_t added = trial.Between(2, 9);
    Layer* input = trial.Input({1, trial.Between(100, 140), depth});
    Layer* convolution = network.AddConvolutionLayer({.dilations = {trial.Between(2, 3)}, .padding = Padding::Same},
                                                     {input, trial.Constant({depth + added, 3, depth}, 0.1)});
    Layer* shortcut = network.AddPadLayer({.after = {added}, .axes = {-1}}, {input});
    trial.Check(network.AddElementwiseBinaryLayer({BinaryOperation::Add}, {shortcut, convolution}));
    EXPECT_EQ(trial.profile.size(), 1U);
  });
}

}  // namespace

}  // namespace weft::testing
