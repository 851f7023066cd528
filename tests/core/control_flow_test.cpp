#include "api_support.h"
#include "graph/builder.h"
#include "runtime/executor.h"

namespace weft::api_test {
namespace {

Tensor Count(int64_t value) { return MakeTensor({.type = DataType::Int64}, Ints{value}); }
Tensor Flag(bool value) { return MakeTensor({.type = DataType::Bool}, Ints{value ? 1 : 0}); }

Subgraph UnaryBranch(UnaryOperation operation, const char* name) {
  auto branch = std::make_shared<Network>();
  branch->AddOutputLayer(
      0, branch->AddElementwiseUnaryLayer({operation}, {branch->AddInputLayer(0, {.shape = {kOpen}})}, name));
  return branch;
}

Network Choosing(const IfDescriptor& branches) {
  Network network;
  Layer* condition = network.AddInputLayer(0, {.type = DataType::Bool});
  network.AddOutputLayer(
      0, network.AddIfLayer(branches, {condition, network.AddInputLayer(1, {.shape = {kOpen}})}, "choice"));
  return network;
}

/// Gives x * 2^count, and x before each doubling.
Network Doubling() {
  auto body = std::make_shared<Network>();
  body->AddInputLayer(0, {.type = DataType::Int64});
  body->AddOutputLayer(0, body->AddInputLayer(1, {.type = DataType::Bool}));
  Layer* x = body->AddInputLayer(2, {.shape = {2}});
  body->AddOutputLayer(1, body->AddElementwiseBinaryLayer({}, {x, x}, "double"));
  body->AddOutputLayer(2, x);
  Network network;
  Layer* loop = network.AddLoopLayer(
      {body, 1},
      {network.AddInputLayer(0, {.type = DataType::Int64}), nullptr, network.AddInputLayer(1, {.shape = {2}})}, "loop");
  network.AddOutputLayer(0, loop);
  network.AddOutputLayer(1, loop->GetOutputSlot(1));
  return network;
}

void StartDoubling(Executor& executor, int64_t count) {
  std::vector<Feed> feeds = {{}, {.shape = {2}}};
  executor.Start(feeds);
  CopyTensorContents(Count(count), *executor.Inputs()[0].tensor);
  CopyTensorContents(Floats({2}, {1, 3}), *executor.Inputs()[1].tensor);
}

TEST(ControlFlow, IfFollowsItsConditionAndShapesFromRunToRun) {
  Runtime runtime;
  const NetworkId id =
      Load(runtime, Choosing({UnaryBranch(UnaryOperation::Neg, "neg"), UnaryBranch(UnaryOperation::Square, "square")}));
  const auto run = [&](bool condition, const Tensor& x) {
    return runtime.EnqueueWorkload(id, {{0, Flag(condition)}, {1, x}}).at(0);
  };
  EXPECT_EQ(run(true, Floats({2}, {2, 3})), Floats({2}, {-2, -3}));
  EXPECT_EQ(run(false, Floats({2}, {2, 3})), Floats({2}, {4, 9}));
  EXPECT_EQ(run(true, Floats({100}, std::vector<float>(100, 1))), Floats({100}, std::vector<float>(100, -1)));
  EXPECT_EQ(run(false, Floats({2}, {4, 5})), Floats({2}, {16, 25}));
  EXPECT_EQ(run(false, Floats({0}, {})), Floats({0}, {}));
}

TEST(ControlFlow, SubgraphsThatDontFitAreNamed) {
  const Subgraph good = UnaryBranch(UnaryOperation::Neg, "neg");
  const auto refuses = [](const IfDescriptor& branches, const std::string& part) {
    return Fails([&] { Choosing(branches).InferTensorInfos(); }, ErrorCode::InvalidNetwork, part);
  };
  const auto passing = [](BindingId id, const TensorInfo& info) {
    auto branch = std::make_shared<Network>();
    branch->AddOutputLayer(0, branch->AddInputLayer(id, info));
    return branch;
  };
  EXPECT_TRUE(refuses({good, nullptr}, "no elseBranch"));
  EXPECT_TRUE(refuses({good, std::make_shared<Network>()}, "has 0 inputs"));
  EXPECT_TRUE(refuses({good, passing(7, {.shape = {kOpen}})}, "count from 0"));
  EXPECT_TRUE(refuses({good, passing(0, {.shape = {2, 2}})}, "must be float32 [2, 2]"));
}

TEST(ControlFlow, NestingIsLimited) {
  Subgraph branch = UnaryBranch(UnaryOperation::Neg, "neg");
  for (int depth = 0; depth < 40; ++depth) {
    auto outer = std::make_shared<Network>();
    const IfDescriptor branches{branch, UnaryBranch(UnaryOperation::Abs, "abs")};
    outer->AddOutputLayer(0, outer->AddIfLayer(branches, {outer->AddConstantLayer(Flag(true)),
                                                          outer->AddInputLayer(0, {.shape = {kOpen}})}));
    branch = outer;
  }
  EXPECT_TRUE(Fails([&] { branch->Clone().InferTensorInfos(); }, ErrorCode::LimitExceeded, "nested"));
}

TEST(ControlFlow, LoopCarriesAndStacks) {
  Runtime runtime;
  const NetworkId id = Load(runtime, Doubling());
  const auto run = [&](int64_t count) {
    return runtime.EnqueueWorkload(id, {{0, Count(count)}, {1, Floats({2}, {1, 3})}});
  };
  EXPECT_EQ(run(3), (BoundTensors{{0, Floats({2}, {8, 24})}, {1, Floats({3, 2}, {1, 3, 2, 6, 4, 12})}}));
  EXPECT_EQ(run(0), (BoundTensors{{0, Floats({2}, {1, 3})}, {1, Floats({0, 2}, {})}}));
  EXPECT_EQ(run(1), (BoundTensors{{0, Floats({2}, {2, 6})}, {1, Floats({1, 2}, {1, 3})}}));
}

TEST(ControlFlow, LoopPausesAnywhereAndCanBeAbandoned) {
  Runtime runtime;
  Executor& executor = ExecutorOf(runtime, Load(runtime, Doubling()));
  StartDoubling(executor, INT64_MAX);
  int64_t budget = 100'000;
  EXPECT_EQ(executor.Advance(budget), Progress::Paused);

  StartDoubling(executor, 10);
  int pauses = 0;
  for (budget = 1; executor.Advance(budget) != Progress::Done; budget = 1) ++pauses;
  EXPECT_GE(pauses, 10);
  EXPECT_EQ(*executor.Outputs()[0].tensor, Floats({2}, {1024, 3072}));
}

TEST(ControlFlow, ProfileListsTheLayersThatRan) {
  Runtime runtime;
  const NetworkId id =
      Load(runtime, Choosing({UnaryBranch(UnaryOperation::Neg, "neg"), UnaryBranch(UnaryOperation::Square, "square")}));
  runtime.EnableProfiling(id, true);
  for (const bool condition : {true, false}) {
    runtime.EnqueueWorkload(id, {{0, Flag(condition)}, {1, Floats({1}, {2})}});
    const std::vector<LayerProfile> profile = runtime.GetProfile(id);
    ASSERT_EQ(profile.size(), 2U);
    EXPECT_EQ(profile[0].name, "choice");
    EXPECT_EQ(profile[1].name, condition ? "neg" : "square");
  }
}

TEST(Stages, AShapeThatIsAnInputRebindsWhatFollows) {
  Network network;
  Layer* x = network.AddElementwiseUnaryLayer({UnaryOperation::Neg}, {network.AddInputLayer(0, {.shape = {6}})});
  Layer* matrix = network.AddReshapeLayer({}, {x, network.AddInputLayer(1, {.shape = {2}, .type = DataType::Int64})});
  network.AddOutputLayer(0, network.AddReduceLayer({.axes = {1}}, {matrix}));
  Runtime runtime;
  const NetworkId id = Load(runtime, network);
  const auto run = [&](const Ints& shape) {
    return runtime
        .EnqueueWorkload(
            id, {{0, Floats({6}, {1, 2, 3, 4, 5, 6})}, {1, MakeTensor({.shape = {2}, .type = DataType::Int64}, shape)}})
        .at(0);
  };
  EXPECT_EQ(run({2, 3}), Floats({2}, {-6, -15}));
  EXPECT_EQ(run({3, -1}), Floats({3}, {-3, -7, -11}));
  EXPECT_TRUE(Fails([&] { run({4, 2}); }, ErrorCode::InvalidInput, "can't be reshaped"));
  EXPECT_EQ(run({3, -1}), Floats({3}, {-3, -7, -11}));
}

TEST(Stages, TensorsOutliveTheStagesBetweenTheirUses) {
  Network network;
  const Builder builder(network, "");
  Layer* input = network.AddInputLayer(0, {.shape = {4}});
  Value squares = builder.Unary(UnaryOperation::Square, &input->GetOutputSlot());
  Value kept = builder.Add(GatherNdDescriptor{}, {squares, builder.Add(NonZeroDescriptor{}, {input})});
  Value distinct = builder.Add(UniqueDescriptor{}, {kept});
  network.AddOutputLayer(0, builder.Add(ConcatDescriptor{}, {distinct, kept, squares, input}));
  Runtime runtime;
  const NetworkId id = Load(runtime, network);
  const auto run = [&](const std::vector<float>& x) {
    return ElementsOf(runtime.EnqueueWorkload(id, {{0, Floats({4}, x)}}).at(0));
  };
  EXPECT_EQ(run({3, 0, -3, 2}), (std::vector<float>{4, 9, 9, 9, 4, 9, 0, 9, 4, 3, 0, -3, 2}));
  EXPECT_EQ(run({0, 0, 0, 0}), std::vector<float>(8));
  EXPECT_EQ(run({1, 2, 0, 3}), (std::vector<float>{1, 4, 9, 1, 4, 9, 1, 4, 0, 9, 1, 2, 0, 3}));
}

}  // namespace
}  // namespace weft::api_test
