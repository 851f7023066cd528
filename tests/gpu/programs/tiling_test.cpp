// Small products get small tiles, and each maker's GPUs get others. So these tests choose the tiles themselves.
#include "backends/gpu/operators/products/tiling.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

using gpu::ProductSizes;
using gpu::Staging;
using gpu::TileLayout;
using gpu::Tiling;

unsigned tilingSeed = 0;

Tiling AnyTiling(const ProductSizes& sizes) {
  Dice dice(tilingSeed);
  const auto among = [&](const Ints& choices) { return static_cast<int>(dice.Among(choices)); };
  const auto staging = static_cast<Staging>(tilingSeed % 3);
  while (true) {
    const Tiling tiling{.rows = among({1, 2, 4, 8}),
                        .columnQuads = among({1, 1, 2}),
                        .rowThreads = among({1, 2, 4, 8, 16}),
                        .columnThreads = among({1, 2, 3, 5, 8, 16}),
                        .slices = among({1, 1, 2, 4, 8, 24, 32, 48, 64}),
                        .staging = staging,
                        .stageSteps = staging == Staging::None ? 1 : among({1, 2, 3, 8})};
    const TileLayout layout(tiling, sizes);
    const bool compilesQuickly =
        layout.inputLoads + layout.weightLoads <= 8 && tiling.rows * tiling.columnQuads * layout.stepQuads <= 16;
    if (layout.FitsWorkgroup() && compilesQuickly) return tiling;
  }
}

void ForEachTiling(unsigned count, const std::function<void(Trial&)>& body) {
  gpu::tilingOverride = AnyTiling;
  ForEachSeed(count, [&](Trial& trial) {
    tilingSeed = static_cast<unsigned>(trial.Between(0, 1 << 20));
    body(trial);
  });
  gpu::tilingOverride = nullptr;
}

/// Often a whole number of vectors or of tiles.
int64_t AnySize(Trial& trial, int64_t most) { return RoundUp(trial.Between(1, most), trial.Among({1, 4, 4, 32})); }

/// Puts a NaN or an infinity somewhere in every other tensor.
Tensor Spoiled(Trial& trial, const Shape& shape, double spread) {
  const Tensor tensor = trial.RandomTensor(shape, spread);
  const std::span<float> elements = tensor.Elements<float>();
  if (trial.OneIn(2)) {
    elements[static_cast<size_t>(
        trial.Among({0, std::ssize(elements) - 1, trial.Between(0, std::ssize(elements) - 1)}))] =
        trial.OneOf({std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()});
  }
  return tensor;
}

TEST(Tiling, MatricesThatOverhangTheTiles) {
  ForEachTiling(120, [](Trial& trial) {
    const MatMulDescriptor flags{trial.OneIn(6), trial.OneIn(2)};
    const int64_t rows = trial.Between(1, 140);
    const int64_t depth = AnySize(trial, 280);
    const int64_t columns = AnySize(trial, 140);
    Layer* a = trial.Input(Spoiled(trial, flags.transposeA ? Shape{2, depth, rows} : Shape{2, rows, depth}, 0.2));
    const int64_t batch = trial.Between(1, 2);
    const Shape b = flags.transposeB ? Shape{batch, columns, depth} : Shape{batch, depth, columns};
    trial.Check(trial.network.AddMatMulLayer(flags, {a, trial.Input(Spoiled(trial, b, 1)), trial.Constant({columns})}));
  });
}

TEST(Tiling, PaddingLeavesOutWeightsThatAreNotFinite) {
  ForEachTiling(120, [](Trial& trial) {
    const int64_t groups = trial.Among({1, 1, 2});
    const int64_t channels = trial.Among({2, 3, 4, 12});
    const Ints strides = trial.List(2, 1, 3);
    const Ints dilations = trial.List(2, 1, 2);
    const Descriptor descriptor =
        trial.OneIn(2) ? Descriptor(ConvolutionDescriptor{strides, dilations, Padding::Same, {}, {}, groups})
                       : TransposeConvolutionDescriptor{strides, dilations, Padding::Same, {}, {}, {}, {}, groups};
    const Tensor weights =
        Spoiled(trial, {groups * AnySize(trial, 40), trial.Between(1, 4), trial.Between(1, 4), channels}, 0.3);
    Layer* input = trial.Input(Spoiled(trial, {2, trial.Between(1, 9), trial.Between(1, 9), groups * channels}, 1));
    trial.Check(trial.network.AddLayer(
        descriptor, {input, trial.OneIn(2) ? trial.Input(weights) : trial.network.AddConstantLayer(weights)}));
  });
}

TEST(Tiling, BlocksOfPackedWeights) {
  ForEachTiling(80, [](Trial& trial) {
    const BlockMatMulDescriptor packing{trial.Among({2, 4, 4, 8}), trial.Among({16, 32, 64})};
    const Shape blocks = {AnySize(trial, 70), trial.Between(1, 9)};
    const Shape bytes = {blocks[0], blocks[1], packing.blockSize * packing.bits / 8};
    const int64_t depth = (blocks[1] * packing.blockSize) - trial.Among({0, 0, 0, 3, 8});
    trial.Check(trial.network.AddBlockMatMulLayer(
        packing, {trial.Input(Spoiled(trial, {trial.Between(1, 40), depth}, 1)),
                  trial.network.AddConstantLayer(Integers(trial, bytes, DataType::Uint8, 0, 255)),
                  trial.Constant(blocks, 0.3 / (1 << packing.bits))}));
  });
}

// Floats would round these sums.
TEST(Tiling, LongSumsOfLargeBytesAreExact) {
  ForEachTiling(60, [](Trial& trial) {
    const int64_t depth = AnySize(trial, 5000);
    const int64_t columns = AnySize(trial, 8);
    const bool isTransposed = trial.OneIn(2);
    const int64_t most = trial.Among({255, 255, 400});
    Layer* input = trial.Input(Integers(trial, {3, depth}, DataType::Uint8, 250, 255));
    const Shape shape = isTransposed ? Shape{columns, depth} : Shape{depth, columns};
    Layer* weights = trial.network.AddConstantLayer(Integers(trial, shape, DataType::Int16, most - 5, most));
    Layer* bias = trial.network.AddConstantLayer(Integers(trial, {columns}, DataType::Int32, -(1 << 30), 1 << 30));
    trial.tolerance = 0;
    trial.Check(trial.network.AddMatMulLayer({.transposeB = isTransposed}, {input, weights, bias}));
  });
}

TEST(Tiling, ADepthwiseConvolutionRunsInsideThePointwiseOne) {
  ForEachTiling(30, [](Trial& trial) {
    const int64_t channels = trial.Among({6, 8, 24});
    const ConvolutionDescriptor depthwise{.padding = Padding::Same, .groups = channels};
    Layer* input = trial.FixedInput(Spoiled(trial, {1, trial.Between(1, 9), trial.Between(1, 9), channels}, 1));
    Layer* filtered = trial.network.AddConvolutionLayer(depthwise, {input, trial.Constant({channels, 3, 3, 1})});
    trial.Check(
        trial.network.AddConvolutionLayer({}, {filtered, trial.Constant({AnySize(trial, 30), 1, 1, channels})}));
    EXPECT_EQ(trial.profile.size(), 1);
  });
}

TEST(Tiling, EveryChoiceFitsAWorkgroup) {
  Dice dice(0);
  const auto anySize = [&] { return static_cast<int64_t>(std::exp2(6 * (dice.Real() + 1))); };
  for (int trial = 0; trial < 600; ++trial) {
    const ProductSizes sizes{.batch = dice.Among({1, 1, 12}),
                             .rows = anySize(),
                             .depthQuads = anySize(),
                             .columnQuads = anySize(),
                             .inputCost = dice.Among({1, 2, 5, 18, 200}),
                             .weightCost = dice.Among({1, 4}),
                             .wideQuads = dice.Among({1, 1, 8}),
                             .areWeightsAcross = dice.OneIn(2),
                             .vendor = static_cast<gpu::Vendor>(trial % 6)};
    const TileLayout layout(gpu::ChooseTiling(sizes), sizes);
    ASSERT_TRUE(layout.FitsWorkgroup());
    ASSERT_GT(layout.threads, 8);
  }
}

}  // namespace
}  // namespace weft::testing
