#include <gtest/gtest.h>

#include "base/numbers.h"
#include "base/shape.h"
#include "hosts.h"
#include "trial.h"

namespace weft::testing {
namespace {

/// Calls `add` with an input of a random shape and element size.
void CheckMoves(const std::function<Layer*(Trial&, Layer* input, const Shape&)>& add) {
  ForEachSeed(120, [&](Trial& trial) {
    Shape shape = trial.List(static_cast<size_t>(trial.Between(1, 5)), 1, 5);
    shape[static_cast<size_t>(trial.Between(0, std::ssize(shape) - 1))] = trial.Between(1, trial.OneIn(5) ? 300 : 40);
    const DataType type = trial.OneIn(2) ? trial.Any<DataType>() : DataType::Float32;
    trial.tolerance = 0;
    trial.Check(add(trial, trial.Input(trial.RandomTensor(shape, 100, type)), shape));
  });
}

TEST(Moves, Transpose) {
  CheckMoves([](Trial& trial, Layer* input, const Shape& shape) {
    Ints order = AllAxes(shape.size());
    for (size_t i = 1; i < order.size(); ++i)
      std::swap(order[i], order[static_cast<size_t>(trial.Between(0, static_cast<int64_t>(i)))]);
    return trial.network.AddTransposeLayer({order}, {input});
  });
}

TEST(Moves, Slice) {
  CheckMoves([](Trial& trial, Layer* input, const Shape& shape) {
    SliceDescriptor slice;
    for (const int64_t size : shape) {
      const int64_t step = trial.Among({1, 1, 1, 2, -1, -3});
      const int64_t skipped = trial.Between(0, size / 2);
      slice.starts.push_back(step > 0 ? skipped : size - 1 - skipped);
      slice.ends.push_back(step > 0 ? size : -size - 1);
      slice.steps.push_back(step);
    }
    return trial.network.AddSliceLayer(slice, {input});
  });
}

TEST(Moves, Pad) {
  CheckMoves([](Trial& trial, Layer* input, const Shape& shape) {
    return trial.network.AddPadLayer(
        {trial.List(shape.size(), 0, 2), trial.List(shape.size(), 0, 2), {}, trial.Any<PadMode>(), 7}, {input});
  });
}

TEST(Moves, ConcatAndSplit) {
  CheckMoves([](Trial& trial, Layer* input, const Shape& shape) {
    const auto anyAxis = [&] { return trial.Between(0, std::ssize(shape) - 1); };
    Layer* joined = trial.network.AddConcatLayer({anyAxis()}, {input, input, input});
    return trial.network.AddSplitLayer({.axis = anyAxis(), .count = trial.Between(1, 3)}, {joined});
  });
}

TEST(Moves, GatherByIndicesThatAreAnInput) {
  CheckMoves([](Trial& trial, Layer* input, const Shape& shape) {
    const int64_t axis = trial.Between(0, std::ssize(shape) - 1);
    const int64_t size = shape[static_cast<size_t>(axis)];
    const Shape count = trial.List(static_cast<size_t>(trial.Between(0, 2)), 0, trial.OneIn(5) ? 20 : 4);
    const DataType type = trial.OneIn(2) ? DataType::Int32 : DataType::Int64;
    return trial.network.AddGatherLayer({axis}, {input, trial.Input(Integers(trial, count, type, -size, size - 1))});
  });
}

TEST(Moves, GatherRefusesAnIndexOutOfRange) {
  for (const int64_t index : {int64_t{-4}, int64_t{3}, int64_t{1} << 32}) {
    Network network;
    const Tensor indices = MakeTensor({.shape = {2}, .type = DataType::Int64}, Ints{0, index});
    Layer* table = network.AddConstantLayer(Tensor::Zeros({.shape = {3, 8}}));
    network.AddOutputLayer(0, network.AddGatherLayer({}, {table, network.AddInputLayer(0, indices.info)}));
    Runtime runtime({CreateCpuBackend(TargetAt(0), CreateModuleCompiler())});
    const NetworkId id = runtime.LoadNetwork(Optimize(network, {"CpuAcc"}, runtime.GetDeviceSpec()));
    EXPECT_THROW(runtime.EnqueueWorkload(id, {{0, indices}}), Error) << index;
  }
}

TEST(Moves, Broadcast) {
  CheckMoves([](Trial& trial, Layer* input, Shape shape) {
    for (int64_t& size : shape) size = size == 1 ? trial.Between(1, 9) : size;
    shape.insert(shape.begin(), 2);
    return trial.network.AddBroadcastLayer({shape}, {input});
  });
}

}  // namespace

}  // namespace weft::testing
