#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

/// Features and thresholds come from the same few values, so that they often meet.
Tensor HardFloats(Trial& trial, const Shape& shape, DataType type) {
  const double tiniest = type == DataType::Float64 ? 0x1p-1074 : 0x1p-149;
  Reals values(static_cast<size_t>(Volume(shape)));
  for (double& value : values) {
    value = trial.OneIn(4) ? trial.OneOf<double>({-0.0, tiniest, -tiniest, 1 + 0x1p-40, INFINITY, -INFINITY, NAN})
                           : static_cast<double>(trial.Between(-2, 2));
  }
  return MakeTensor({.shape = shape, .type = type}, values);
}

/// Nodes may share a child, and a root may be a leaf.
Layer* AddTrees(Trial& trial, int64_t rows, int64_t trees, int64_t width) {
  const DataType type = trial.OneIn(4) && !HasGpuFloats() ? DataType::Float64 : DataType::Float32;
  const int64_t features = trial.Between(1, 9);
  const int64_t nodes = trial.Between(HasGpuFloats() ? 1 : 0, 200);
  const int64_t leaves = trial.Between(1, 40);
  const auto wayAfter = [&](int64_t node, int64_t reach) {
    const bool isLeaf = node + 1 == nodes || trial.OneIn(6);
    return isLeaf ? -trial.Between(1, leaves) : trial.Between(node + 1, std::min(node + reach, nodes - 1));
  };
  Ints links;
  for (int64_t node = 0; node < nodes; ++node)
    links.insert(links.end(), {trial.Between(0, features - 1), wayAfter(node, 9), wayAfter(node, 9)});
  const Shape groups = {trial.Between(1, 3), trees};
  Ints roots(static_cast<size_t>(Volume(groups)));
  for (int64_t& root : roots) root = wayAfter(-1, nodes);
  Network& network = trial.network;
  trial.allowsOpenDimensions = !HasGpuFloats();
  return network.AddTreeEnsembleLayer(
      {}, {trial.Input(HardFloats(trial, {rows, features}, type)),
           network.AddConstantLayer(MakeTensor({.shape = groups, .type = DataType::Int32}, roots)),
           network.AddConstantLayer(MakeTensor({.shape = {nodes, 3}, .type = DataType::Int32}, links)),
           network.AddConstantLayer(HardFloats(trial, {nodes}, type)),
           network.AddConstantLayer(trial.RandomTensor({leaves, width}, 1, type))});
}

TEST(Trees, AreSummedInOrder) {
  ForEachSeed(100, [](Trial& trial) {
    trial.tolerance = 0;
    trial.Check(AddTrees(trial, trial.Between(1, 9), trial.Among({1, 3, 8, 9, 24, 70, 131}),
                         trial.Among({1, 1, 2, 3, 4, 8, 10, 21, 67})));
  });
}

TEST(Trees, TakeManyRowsAndAChain) {
  ForEachSeed(12, [](Trial& trial) {
    Layer* sums = AddTrees(trial, trial.Among({300, 2100}), trial.Between(1, 20), trial.Between(1, 3));
    const bool isDouble = sums->GetSource(0)->GetTensorInfo().type == DataType::Float64;
    trial.Check(isDouble ? sums : trial.AddRandomChain(sums));
  });
}

}  // namespace
}  // namespace weft::testing
