// Weights of 2 to 16 bits, tables that are read where they lie, and float16.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

using enum DataType;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Layer* Bytes(Trial& trial, const Shape& shape, int64_t most = 255) {
  return trial.network.AddConstantLayer(Integers(trial, shape, Uint8, 0, most));
}

/// `blocks` is [outputs, blocks].
Layer* AddBlockProduct(Trial& trial, const BlockMatMulDescriptor& packing, const Shape& blocks, Layer* input) {
  Producer zeroPoints = nullptr;
  if (packing.levels.empty() && trial.OneIn(2))
    zeroPoints = trial.OneIn(3) ? trial.Constant(blocks, 9) : Bytes(trial, blocks, (1 << packing.bits) - 1);
  return trial.network.AddBlockMatMulLayer(
      packing, {input, Bytes(trial, {blocks[0], blocks[1], packing.blockSize * packing.bits / 8}),
                trial.Constant(blocks, 0.3 / (1 << packing.bits)), zeroPoints,
                trial.OneIn(2) ? Producer(nullptr) : trial.Constant({blocks[0]})});
}

TEST(Narrow, BlockProduct) {
  ForEachSeed(150, [](Trial& trial) {
    BlockMatMulDescriptor packing{trial.Among({2, 4, 4, 8}), trial.Among({16, 32, 48, 128})};
    if (packing.bits == 4 && trial.OneIn(4)) packing.levels = Read<double>(trial.RandomTensor({16}, 8));
    const Shape blocks = {trial.Between(1, 75), trial.Between(1, 3)};
    const int64_t depth = (blocks[1] * packing.blockSize) - trial.Among({0, 0, 0, 5});
    Layer* input = trial.Input({trial.Among({1, 1, 2, 3, 19}), depth}, trial.OneOf({1.0, 1.0, 1e-25}));
    trial.Check(trial.AddRandomChain(AddBlockProduct(trial, packing, blocks, input)));
  });
}

// Whole steps of a block's largest over 127 lose nothing to 8 bits, and next to nothing to 16.
TEST(Narrow, BlockProductThatMayRoundItsInput) {
  ForEachSeed(60, [](Trial& trial) {
    const BlockMatMulDescriptor packing{
        .bits = trial.Among({2, 4, 4, 8}), .blockSize = trial.Among({16, 32, 64}), .roundsInput = true};
    const Shape blocks = {trial.Between(1, 75), trial.Between(1, 3)};
    const Shape shape = {trial.Among({1, 2, 19}), blocks[1] * packing.blockSize};
    Reals values = Read<double>(Integers(trial, shape, Int8, -127, 127));
    for (size_t i = 0; i < values.size(); ++i) values[i] = (i % 16 == 5 ? -127 : values[i]) / 300;
    trial.tolerance = 2e-4;
    trial.Check(AddBlockProduct(trial, packing, blocks, trial.Input(MakeTensor({.shape = shape}, values))));
  });
}

// Rounding to 8 bits would be off by a hundred times as much.
TEST(Narrow, AFewRowsAreRoundedTo16Bits) {
  ForEachSeed(30, [](Trial& trial) {
    const BlockMatMulDescriptor packing{.bits = trial.Among({2, 4, 8}), .blockSize = 32, .roundsInput = true};
    const Shape blocks = {trial.Between(1, 75), trial.Between(1, 3)};
    Layer* input = trial.Input({trial.Between(1, 4), blocks[1] * packing.blockSize});
    trial.tolerance = 2e-4;
    trial.Check(AddBlockProduct(trial, packing, blocks, input));
  });
}

TEST(Narrow, AHugeInputReachesOnlyTheOutputsThatDependOnIt) {
  ForEachSeed(40, [](Trial& trial) {
    const BlockMatMulDescriptor packing{trial.Among({4, 8}), 32};
    const int64_t blockBytes = 4 * packing.bits;
    const Tensor weights = Integers(trial, {24, 2, blockBytes}, Uint8, 0, 255);
    for (size_t i = 0; i < weights.info.ElementCount(); i += static_cast<size_t>(blockBytes))
      weights.Elements<uint8_t>()[i] = packing.bits == 4 ? 0x88 : 0x80;
    const Tensor input = trial.RandomTensor({trial.Among({1, 2, 19}), 64});
    input.Elements<float>()[32] = trial.OneOf({5e3F, -1e8F, 3e38F, kInfinity, std::nanf("")});
    trial.Check(trial.network.AddBlockMatMulLayer(
        packing, {trial.Input(input), trial.network.AddConstantLayer(weights), trial.Constant({24, 2}, 0.002)}));
  });
}

TEST(Narrow, WholeNumbersStayWhole) {
  ForEachSeed(20, [](Trial& trial) {
    const Tensor input = MakeTensor({.shape = {1, 64}}, trial.List(64, -1000, 1000));
    Layer* scales = trial.network.AddConstantLayer(MakeTensor({.shape = {9, 2}}, trial.List(18, -3, 3)));
    trial.tolerance = 0;
    trial.Check(trial.network.AddBlockMatMulLayer({}, {trial.Input(input), Bytes(trial, {9, 2, 16}), scales}));
  });
}

TEST(Narrow, BlockProductWithAVocabularyThatIsReadWhereItLies) {
  ForEachSeed(4, [](Trial& trial) {
    const BlockMatMulDescriptor packing{trial.Among({4, 8}), 32};
    const Shape blocks = {trial.Between(8200, 8220), 32 / packing.bits};
    Layer* product = AddBlockProduct(trial, packing, blocks, trial.Input({trial.Among({1, 9}), blocks[1] * 32}, 0.3));
    Layer* ids = trial.Input(Integers(trial, {3}, Int64, 0, blocks[0] - 1));
    trial.network.AddOutputLayer(1, trial.network.AddGatherLayer({}, {product->GetSource(1), ids}));
    trial.Check(product);
  });
}

/// What widens weights of float16 or 8 bits. `axis` is that of the outputs.
Layer* Widen(Trial& trial, Layer* weights, const Shape& shape, size_t axis, DataType type) {
  if (IsFloat(type)) return trial.network.AddCastLayer({}, {weights});
  Shape perOutput(shape.size(), 1);
  perOutput[axis] = shape[axis];
  const Tensor zeroPoint = Integers(trial, trial.OneIn(2) ? Shape{} : perOutput, type, 0, 127);
  return trial.network.AddDequantizeLayer(
      {}, {weights, trial.Constant(trial.OneIn(2) ? Shape{} : perOutput, 0.002),
           trial.OneIn(3) ? Producer(nullptr) : trial.network.AddConstantLayer(zeroPoint)});
}

Layer* Weights(Trial& trial, const Shape& shape, DataType type) {
  if (!IsFloat(type)) {
    const int64_t least = type == Int8 ? -128 : 0;
    return trial.network.AddConstantLayer(Integers(trial, shape, type, least, least + 255));
  }
  return trial.network.AddConstantLayer(trial.RandomTensor(shape, 0.3, type));
}

TEST(Narrow, MatrixProductWithWeightsThatStayNarrow) {
  ForEachSeed(40, [](Trial& trial) {
    const DataType type = trial.OneOf({Float16, Int8, Uint8});
    const int64_t depth = trial.Among({256, 272, trial.Between(250, 270)});
    const int64_t columns = trial.Between(263, 290);
    const bool areTransposed = trial.OneIn(2);
    const Shape shape = areTransposed ? Shape{columns, depth} : Shape{depth, columns};
    Layer* weights = Widen(trial, Weights(trial, shape, type), shape, areTransposed ? 0 : 1, type);
    const bool hasTranspose = trial.OneIn(3);
    if (hasTranspose) weights = trial.network.AddTransposeLayer({}, {weights});
    Layer* product = trial.network.AddMatMulLayer({.transposeB = areTransposed != hasTranspose},
                                                  {trial.Input({trial.Among({1, 1, 3, 11}), depth}, 0.3), weights,
                                                   trial.OneIn(2) ? Producer(nullptr) : trial.Constant({columns})});
    trial.Check(trial.AddRandomChain(product));
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 1), type);
  });
}

TEST(Narrow, ConvolutionWithWeightsThatStayNarrow) {
  ForEachSeed(8, [](Trial& trial) {
    const DataType type = trial.OneOf({Float16, Int8, Uint8});
    const int64_t side = trial.Among({1, 3});
    const Shape shape = {trial.Between(730, 750) / side, side, side, trial.Between(730, 750) / side};
    const ConvolutionDescriptor convolution{.strides = Ints(2, side == 1 ? 1 : 2), .padding = Padding::Same};
    Layer* input = trial.Input({1, side, trial.Among({1, 7}), shape.back()}, 0.1);
    Layer* weights = Widen(trial, Weights(trial, shape, type), shape, 0, type);
    Layer* product = trial.network.AddConvolutionLayer(convolution, {input, weights, trial.Constant({shape[0]})});
    trial.Check(trial.AddRandomChain(product));
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 1), type);
  });
}

TEST(Narrow, LargeFiltersGoToWinogradsPointsInEachRun) {
  ForEachSeed(12, [](Trial& trial) {
    const DataType type = trial.OneOf({Float32, Float32, Float16, Int8});
    const int64_t side = type == Float32 ? 128 : 244;
    const Shape shape = trial.OneIn(2) ? Shape{side + 1, 3, 3, side} : Shape{side + 1, 1, 11, side};
    const Shape image = {1, shape[1] == 1 ? 1 : 5, shape[1] == 1 ? 40 : 8, side};
    Layer* input = trial.Input(trial.OneIn(6) ? Shape{1, 1, 1, side} : image, 0.1);
    input->GetOutputSlot().SetTensorInfo({.shape = {1, kOpen, kOpen, side}});
    Layer* weights = Widen(trial, Weights(trial, shape, type), shape, 0, type);
    Layer* product =
        trial.network.AddConvolutionLayer({.padding = Padding::Same}, {input, weights, trial.Constant({shape[0]})});
    trial.tolerance = 1e-4;
    trial.Check(product);
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 1), type);
  });
}

TEST(Narrow, ATiedTableIsReadByItsGatherAndItsProduct) {
  ForEachSeed(12, [](Trial& trial) {
    Network& network = trial.network;
    const DataType type = trial.OneOf({Float32, Float16, Int8, Uint8});
    const Shape shape = {trial.Between(4100, 4120), 256 / static_cast<int64_t>(SizeOf(type))};
    Layer* table = Widen(trial, Weights(trial, shape, type), shape, 0, type);
    Layer* ids = trial.Input(Integers(trial, {trial.Among({1, 2, 9})}, Int64, 0, shape[0] - 1));
    Layer* hidden = network.AddActivationLayer({ActivationFunction::Tanh}, {network.AddGatherLayer({}, {table, ids})});
    Layer* product = network.AddMatMulLayer({}, {hidden, network.AddTransposeLayer({}, {table})});
    trial.Check(product);
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 1), type);
  });
}

TEST(Narrow, Float16WeightsThatAreSubnormalOrNotFinite) {
  for (const double odd : {0x1p-24, -0x3ffp-24, 65504.0, double{kInfinity}, std::nan("")}) {
    Trial trial(0);
    Reals values(size_t{256} * 256);
    values[1000] = odd;
    Layer* weights = trial.network.AddConstantLayer(MakeTensor({.shape = {256, 256}, .type = Float16}, values));
    trial.tolerance = 0;
    trial.Check(trial.network.AddMatMulLayer({}, {trial.Input({1, 256}), weights}));
  }
}

TEST(Narrow, EveryFloat16IsWidened) {
  Trial trial(0);
  Tensor halves = MakeTensor({.shape = {1 << 16}, .type = Uint16}, AllAxes(1 << 16));
  halves.info.type = Float16;
  trial.tolerance = 0;
  trial.Check(trial.network.AddCastLayer({}, {trial.Input(halves)}));
}

TEST(Narrow, FloatsAreRoundedToFloat16) {
  Tensor halves = MakeTensor({.shape = {0x7c00}, .type = Uint16}, AllAxes(0x7c00));
  halves.info.type = Float16;
  Reals finite = Read<double>(halves);
  finite.push_back(65536);
  Reals values = {std::nan(""), kInfinity, -kInfinity, 1e30, -1e5, 1e-40};
  for (size_t i = 0; i + 1 < finite.size(); ++i) {
    const auto halfway = static_cast<float>((finite[i] + finite[i + 1]) / 2);
    values.insert(values.end(), {finite[i], -halfway, std::nextafter(halfway, 0.0F), std::nextafter(halfway, 1e9F)});
  }
  for (const bool widensAgain : {false, true}) {
    Trial trial(0);
    Layer* cast =
        trial.network.AddCastLayer({Float16}, {trial.Input(MakeTensor({.shape = {std::ssize(values)}}, values))});
    trial.tolerance = 0;
    trial.Check(widensAgain ? trial.network.AddCastLayer({}, {cast}) : cast);
  }
}

}  // namespace

}  // namespace weft::testing
