#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

Shape Append(Shape batch, int64_t rows, int64_t columns, bool isTransposed) {
  batch.push_back(isTransposed ? columns : rows);
  batch.push_back(isTransposed ? rows : columns);
  return batch;
}

TEST(Product, MatrixProduct) {
  ForEachSeed(300, [](Trial& trial) {
    const MatMulDescriptor flags{trial.OneIn(4), trial.OneIn(2)};
    const Shape batch = trial.List(static_cast<size_t>(trial.Between(0, 2)), 1, 3);
    const int64_t depth = trial.Between(trial.OneIn(20) ? 0 : 1, 40);
    const Shape a = Append(trial.Shrunk(batch), trial.Among({1, 2, trial.Between(1, 30)}), depth, flags.transposeA);
    const Shape b = Append(trial.Shrunk(batch), depth, trial.Between(1, 75), flags.transposeB);
    Layer* left = trial.Input(trial.OneIn(12) ? Shape{depth} : a, 0.5);
    Layer* product =
        trial.network.AddMatMulLayer(flags, {left, trial.InputOrConstant(trial.OneIn(12) ? Shape{depth} : b)});
    if (trial.OneIn(2)) {
      trial.InputOrConstant(trial.Shrunk(trial.ShapeOf(product)))->GetOutputSlot().Connect(product->GetInputSlot(2));
    }
    trial.Check(trial.AddRandomChain(product));
  });
}

TEST(Product, AVectorTimesALargeMatrixThatIsAnInput) {
  ForEachSeed(30, [](Trial& trial) {
    const MatMulDescriptor flags{.transposeB = trial.OneIn(2)};
    const Shape batch = {trial.Between(1, 2)};
    const int64_t depth = trial.Between(200, 600);
    const int64_t columns = trial.Between(100, 450);
    Layer* vector = trial.Input(Append(batch, 1, depth, false), 0.1);
    Layer* matrix = trial.Input(Append(batch, depth, columns, flags.transposeB));
    trial.Check(trial.AddRandomChain(trial.network.AddMatMulLayer(flags, {vector, matrix, trial.Constant({columns})})));
  });
}

TEST(Product, FullyConnected) {
  ForEachSeed(30, [](Trial& trial) {
    const Shape shape = {trial.Between(1, 14), trial.Between(1, 20), trial.Between(1, 20)};
    const int64_t outputs = trial.Between(1, 400);
    Layer* input = trial.Input(shape, 0.2);
    Layer* weights = trial.InputOrConstant({outputs, Volume(shape, 1)});
    trial.Check(
        trial.AddRandomChain(trial.network.AddFullyConnectedLayer({}, {input, weights, trial.Constant({outputs})})));
  });
}

TEST(Product, ProductsWithPrunedWeights) {
  ForEachSeed(120, [](Trial& trial) {
    const int64_t depth = trial.Between(12, 70);
    const int64_t columns = trial.Between(12, 70);
    const bool isConvolution = trial.OneIn(2);
    const bool isTransposed = isConvolution || trial.OneIn(2);
    const Tensor weights =
        trial.RandomTensor(isConvolution ? Shape{columns, 1, depth} : Append({}, depth, columns, isTransposed));
    std::ranges::replace_if(weights.Elements<float>(), [](float x) { return std::abs(x) > 0.15F; }, 0);
    const Descriptor descriptor =
        isConvolution ? Descriptor(ConvolutionDescriptor{}) : MatMulDescriptor{.transposeB = isTransposed};
    Layer* input = trial.Input({1, trial.Among({trial.Between(1, 20), trial.Between(16, 200)}), depth});
    const Producer bias = trial.OneIn(3) ? Producer(nullptr) : trial.Constant({columns});
    trial.Check(trial.AddRandomChain(
        trial.network.AddLayer(descriptor, {input, trial.network.AddConstantLayer(weights), bias})));
  });
}

TEST(Product, AttentionWithMasksSinksAndStrayNans) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  ForEachSeed(150, [](Trial& trial) {
    const auto anyOrder = [&] {
      return std::vector<Ints>{{0, 1, 2, 3}, {0, 2, 1, 3}, {1, 2, 0, 3}}.at(static_cast<size_t>(trial.Between(0, 2)));
    };
    AttentionDescriptor attention{.causal = trial.Any<CausalMask>(),
                                  .softcap = trial.OneIn(5) ? 2.0 : 0.0,
                                  .safeSoftmax = trial.OneIn(2),
                                  .queryPermutation = anyOrder(),
                                  .keyPermutation = anyOrder(),
                                  .valuePermutation = anyOrder(),
                                  .outputPermutation = anyOrder()};
    if (trial.OneIn(3)) attention.scale = 1;
    const DataType cacheType = trial.OneIn(3) ? DataType::Float16 : DataType::Float32;
    const auto input = [&](const Shape& shape, const Ints& order, DataType type = DataType::Float32) {
      const Tensor tensor = trial.RandomTensor(Permuted(shape, InvertPermutation(order)));
      const std::span<float> elements = tensor.Elements<float>();
      if (trial.OneIn(3)) elements[static_cast<size_t>(trial.Between(0, std::ssize(elements) - 1))] = std::nanf("");
      const Producer given = trial.Input(MakeTensor({.shape = tensor.info.shape, .type = type}, Read<double>(tensor)));
      return Producer(trial.network.AddCastLayer({DataType::Float32}, {given}));
    };
    const int64_t batch = trial.Between(1, 2);
    const int64_t keyBatch = trial.OneIn(4) ? 1 : batch;
    const int64_t groups = trial.Among({1, 2, 5});
    const int64_t queries = trial.Among({1, trial.Between(1, 70)});
    const bool isLongContext = queries == 1 && trial.OneIn(8);
    const Shape scores = {batch, groups * trial.Between(1, queries == 1 ? 9 : 2), queries,
                          trial.Between(1, isLongContext ? 1500 : 70)};
    const int64_t mostFeatures = isLongContext ? 90 : 20;
    const int64_t features = trial.Between(1, mostFeatures);
    Producers inputs = {
        input({batch, scores[1], scores[2], features}, attention.queryPermutation),
        input({keyBatch, groups, scores[3], features}, attention.keyPermutation, cacheType),
        input({keyBatch, groups, scores[3], trial.Between(1, mostFeatures)}, attention.valuePermutation, cacheType)};
    if (trial.OneIn(2)) {
      const Tensor mask = trial.RandomTensor(trial.Shrunk(scores));
      const float fill = std::array{-kInfinity, -3e38F, -1e12F}.at(static_cast<size_t>(trial.Between(0, 2)));
      std::ranges::replace_if(mask.Elements<float>(), [](float x) { return x < -0.5F; }, fill);
      inputs.emplace_back(trial.Input(mask));
    }
    if (trial.OneIn(3)) {
      inputs.resize(4, nullptr);
      inputs.emplace_back(trial.Input({trial.OneIn(2) ? 1 : scores[1]}));
    }
    trial.Check(trial.AddRandomChain(trial.network.AddAttentionLayer(attention, inputs)));
  });
}

TEST(Product, RecurrentCells) {
  ForEachSeed(100, [](Trial& trial) {
    const RecurrentDescriptor recurrent{.cell = trial.Any<RecurrentCell>(),
                                        .direction = trial.Any<RecurrentDirection>(),
                                        .linearBeforeReset = trial.OneIn(2)};
    const int64_t directions = recurrent.direction == RecurrentDirection::Bidirectional ? 2 : 1;
    const int64_t units = trial.Between(1, 21);
    const int64_t rows = units * Ints{4, 3, 1}.at(static_cast<size_t>(recurrent.cell));
    const Shape shape = {trial.Between(1, 5), trial.Between(1, 8), trial.Between(1, 13)};
    const auto maybe = [&](const Shape& size) {
      return trial.OneIn(3) ? Producer(nullptr) : trial.InputOrConstant(size);
    };
    const Shape state = {directions, shape[1], units};
    const Tensor lengths = MakeTensor({.shape = {shape[1]}, .type = DataType::Int32},
                                      trial.List(static_cast<size_t>(shape[1]), 0, shape[0]));
    trial.Check(trial.network.AddRecurrentLayer(
        recurrent, {trial.Input(shape), trial.Constant({directions, rows, shape[2]}, 0.4),
                    trial.Constant({directions, rows, units}, 0.4), maybe({directions, 2 * rows}),
                    trial.OneIn(2) ? trial.Input(lengths) : nullptr, maybe(state),
                    recurrent.cell == RecurrentCell::Lstm ? maybe(state) : nullptr}));
  });
}

}  // namespace

}  // namespace weft::testing
