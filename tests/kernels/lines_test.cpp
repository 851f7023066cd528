#include <gtest/gtest.h>

#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

/// One axis is long enough for the kernels' loops.
Shape RandomShape(Trial& trial) {
  Shape shape = trial.List(static_cast<size_t>(trial.Between(1, 4)), 1, 6);
  shape[static_cast<size_t>(trial.Between(0, std::ssize(shape) - 1))] = trial.Between(1, 70);
  return shape;
}

TEST(Lines, Softmax) {
  ForEachSeed(150, [](Trial& trial) {
    const Shape shape = RandomShape(trial);
    const SoftmaxDescriptor softmax{trial.Between(-1, std::ssize(shape) - 1), trial.OneIn(3) ? -0.5 : 1,
                                    trial.OneIn(3)};
    trial.Check(
        trial.AddRandomChain(trial.network.AddSoftmaxLayer(softmax, {trial.Input(shape, trial.OneIn(3) ? 200 : 3)})));
  });
}

TEST(Lines, LayerNormalization) {
  ForEachSeed(120, [](Trial& trial) {
    const Shape shape = RandomShape(trial);
    const auto maybe = [&] {
      return trial.OneIn(3) ? Producer(nullptr)
                            : trial.InputOrConstant(trial.OneIn(2) ? Shape{shape.back()} : trial.Shrunk(shape));
    };
    const LayerNormalizationDescriptor normalization{trial.Between(-1, std::ssize(shape) - 1), 1e-3, !trial.OneIn(3)};
    trial.Check(trial.AddRandomChain(
        trial.network.AddLayerNormalizationLayer(normalization, {trial.Input(shape), maybe(), maybe()})));
  });
}

TEST(Lines, Reductions) {
  ForEachSeed(200, [](Trial& trial) {
    Shape shape = RandomShape(trial);
    const bool isEmpty = trial.OneIn(20);
    if (isEmpty) shape.front() = 0;
    Ints axes = AllAxes(shape.size());
    std::erase_if(axes, [&](int64_t) { return trial.OneIn(2); });
    Layer* reduced =
        trial.network.AddReduceLayer({trial.Any<ReduceOperation>(), axes, trial.OneIn(2)}, {trial.Input(shape)});
    trial.Check(isEmpty ? reduced : trial.AddRandomChain(reduced));
  });
}

TEST(Lines, AMeanAndSmallProductsAsInSqueezeAndExcitation) {
  ForEachSeed(60, [](Trial& trial) {
    Network& network = trial.network;
    const auto width = [&] { return trial.OneIn(3) ? trial.Between(1, 40) : trial.Among({8, 24, 96, 300}); };
    const int64_t side = trial.OneIn(4) ? 70 : 12;
    int64_t depth = width();
    const Shape image = {trial.Between(1, 3), trial.Between(9, side), trial.Between(9, side), depth};
    const bool isImage = trial.OneIn(2);
    Layer* layer = network.AddReduceLayer({ReduceOperation::Mean, {1, 2}, isImage}, {trial.Input(image, 9)});
    for (int64_t products = trial.Between(1, 3); products > 0; --products) {
      const int64_t columns = width();
      const Producer bias = trial.OneIn(4) ? Producer(nullptr) : trial.Constant({columns});
      if (isImage) {
        layer = network.AddConvolutionLayer({}, {layer, trial.Constant({columns, 1, 1, depth}, 0.2), bias});
      } else if (trial.OneIn(2)) {
        layer = network.AddFullyConnectedLayer({}, {layer, trial.Constant({columns, depth}, 0.2), bias});
      } else {
        layer = network.AddMatMulLayer({}, {layer, trial.Constant({depth, columns}, 0.2), bias});
      }
      layer = trial.AddRandomChain(layer);
      depth = columns;
    }
    trial.Check(layer);
  });
}

TEST(Lines, TheLargestElementAndItsPlaceWithTiesAndNan) {
  ForEachSeed(80, [](Trial& trial) {
    trial.allowsOpenDimensions = false;
    const Tensor input = trial.RandomTensor(RandomShape(trial), 4);
    for (float& x : input.Elements<float>()) x = trial.OneIn(60) ? std::nanf("") : std::round(x);
    const int64_t axis = trial.Between(-1, std::ssize(input.info.shape) - 1);
    trial.Check(trial.network.AddTopKLayer({.axis = axis, .largest = trial.OneIn(2)}, {trial.Input(input)}));
  });
}

TEST(Lines, FourierTransforms) {
  ForEachSeed(150, [](Trial& trial) {
    Shape shape = trial.List(static_cast<size_t>(trial.Between(1, 3)), 1, trial.OneIn(4) ? 13 : 5);
    const int64_t axis = trial.Between(0, std::ssize(shape) - 1);
    const int64_t length = trial.Among({2, 3, 4, 5, 7, 8, 12, 30, 49, 64, 400, 1024});
    shape[static_cast<size_t>(axis)] = trial.OneIn(2) ? length : trial.Between(0, length + 3);
    shape.push_back(trial.Between(1, 2));
    const FourierDescriptor fourier{axis, length, trial.OneIn(2), trial.OneIn(2)};
    trial.Check(trial.AddRandomChain(trial.network.AddFourierLayer(fourier, {trial.Input(shape)})));
  });
}

TEST(Lines, OnlyASignalThatIsNotFiniteTransformsToNan) {
  ForEachSeed(30, [](Trial& trial) {
    const int64_t length = trial.Among({2, 4, 15, 16});
    const Tensor signals = trial.RandomTensor({3, length, trial.Between(1, 2)});
    const std::span<float> values = signals.Elements<float>();
    values[static_cast<size_t>(trial.Between(0, length - 1))] = trial.OneOf({NAN, INFINITY, -INFINITY});
    trial.Check(trial.network.AddFourierLayer({1, length, trial.OneIn(2)}, {trial.Input(signals)}));
  });
}

TEST(Lines, Resize) {
  ForEachSeed(150, [](Trial& trial) {
    const Shape shape = {trial.Between(1, 2), trial.Between(1, 9), trial.Between(1, 9), trial.Between(1, 21)};
    const ResizeDescriptor resize{.sizes = trial.List(2, 1, 14),
                                  .axes = trial.OneIn(4) ? Ints{2, 3} : Ints{1, 2},
                                  .method = trial.Any<ResizeMethod>(),
                                  .coordinates = static_cast<ResizeCoordinates>(trial.Between(0, 2)),
                                  .rounding = trial.Any<ResizeRounding>(),
                                  .antialias = trial.OneIn(4)};
    trial.Check(trial.AddRandomChain(trial.network.AddResizeLayer(resize, {trial.Input(shape)})));
  });
}

TEST(Lines, ResizeOfTheLastAxis) {
  ForEachSeed(50, [](Trial& trial) {
    const Shape shape = {trial.Between(1, 19), trial.Between(1, 40)};
    const ResizeDescriptor resize{.sizes = {trial.Between(1, 40)},
                                  .axes = {1},
                                  .method = trial.Any<ResizeMethod>(),
                                  .coordinates = static_cast<ResizeCoordinates>(trial.Between(0, 5))};
    trial.Check(trial.AddRandomChain(trial.network.AddResizeLayer(resize, {trial.Input(shape)})));
  });
}

TEST(Lines, NearestResizeOfIntegers) {
  ForEachSeed(50, [](Trial& trial) {
    using enum DataType;
    const Shape shape = {trial.Between(1, 9), trial.Between(1, 9), trial.Between(1, 21)};
    const ResizeDescriptor resize{.sizes = trial.List(2, 1, 14),
                                  .axes = trial.OneIn(3) ? Ints{1, 2} : Ints{0, 1},
                                  .method = ResizeMethod::Nearest,
                                  .rounding = trial.Any<ResizeRounding>()};
    const TensorInfo info{.shape = shape, .type = trial.OneOf({Int8, Uint8, Int16, Int32, Int64})};
    Layer* image = trial.Input(MakeTensor(info, trial.List(static_cast<size_t>(Volume(shape)), -40000, 40000)));
    trial.tolerance = 0;
    trial.Check(trial.network.AddResizeLayer(resize, {image}));
  });
}

TEST(Lines, ResizeOfALongAxis) {
  ForEachSeed(12, [](Trial& trial) {
    const Shape shape = {trial.Between(1, 2), trial.Among({1, 3, 5500, 20011}), trial.Among({1, 1, 5})};
    const ResizeDescriptor resize{.sizes = {trial.Among({16500, 17001})},
                                  .axes = {1},
                                  .method = trial.OneIn(3) ? trial.Any<ResizeMethod>() : ResizeMethod::Linear,
                                  .coordinates = static_cast<ResizeCoordinates>(trial.Between(0, 5))};
    trial.Check(trial.network.AddResizeLayer(resize, {trial.Input(shape)}));
  });
}

}  // namespace

}  // namespace weft::testing
