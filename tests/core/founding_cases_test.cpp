// The behaviour that the C++ API takes from Arm NN.
#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "api_support.h"
#include "runtime/executor.h"

namespace weft::api_test {
namespace {

/// Input, then one layer, then Output, connected slot by slot.
Network Chain(const Shape& shape, const Descriptor& descriptor, const std::vector<std::string>& names = {"", "", ""}) {
  Network network;
  Layer* input = network.AddInputLayer(0, names[0]);
  Layer* middle = network.AddLayer(descriptor, {}, names[1]);
  Layer* output = network.AddOutputLayer(0, names[2]);
  input->GetOutputSlot(0).Connect(middle->GetInputSlot(0));
  middle->GetOutputSlot(0).Connect(output->GetInputSlot(0));
  input->GetOutputSlot(0).SetTensorInfo({.shape = shape, .type = DataType::Float32});
  return network;
}

Network ReluChain() {
  return Chain({1, 1, 1, 5}, ActivationDescriptor{.function = ActivationFunction::Relu},
               {"Input", "Activation:ReLu", "Output"});
}

TEST(DebugCallback, SeesTheInputAndTheActivation) {
  const Network network = ReluChain();
  Runtime runtime;
  const NetworkId id = Load(runtime, network, {.debug = true});
  std::vector<DebugEvent> events;
  runtime.RegisterDebugCallback(id, [&](const DebugEvent& event) { events.push_back(event); });

  const Tensor input = Floats(runtime.GetInputTensorInfo(id, 0).shape, {-2, -1, 0, 1, 2});
  const Tensor output = runtime.EnqueueWorkload(id, {{0, input}}).at(0);
  runtime.UnloadNetwork(id);

  EXPECT_EQ(ElementsOf(output), (std::vector<float>{0, 0, 0, 1, 2}));
  ASSERT_EQ(events.size(), 2U);
  for (size_t i = 0; i < events.size(); ++i) {
    EXPECT_EQ(events[i].layerGuid, network.GetLayers()[i]->GetGuid());
    EXPECT_EQ(events[i].layerName, network.GetLayers()[i]->GetName());
    EXPECT_EQ(events[i].slotIndex, 0U);
    EXPECT_EQ(events[i].tensor.info.shape, (Shape{1, 1, 1, 5}));
  }
  EXPECT_EQ(events[0].tensor, input);
  EXPECT_EQ(events[1].tensor, output);
}

TEST(DebugCallback, ThatThrowsEndsOnlyThatRun) {
  Runtime runtime;
  const NetworkId id = Load(runtime, ReluChain(), {.debug = true});
  const BoundTensors inputs = {{0, Floats({1, 1, 1, 5}, {-2, -1, 0, 1, 2})}};
  runtime.RegisterDebugCallback(id, [](const DebugEvent&) { throw std::range_error("mine"); });
  EXPECT_THROW(runtime.EnqueueWorkload(id, inputs), std::range_error);

  runtime.RegisterDebugCallback(id, [&](const DebugEvent&) {
    EXPECT_TRUE(Fails([&] { runtime.EnqueueWorkload(id, inputs); }, ErrorCode::InvalidState, "inside its own run"));
    EXPECT_TRUE(Fails([&] { runtime.UnloadNetwork(id); }, ErrorCode::InvalidState, "inside its own run"));
  });
  EXPECT_EQ(ElementsOf(runtime.EnqueueWorkload(id, inputs).at(0)), (std::vector<float>{0, 0, 0, 1, 2}));
}

TEST(DebugLayers, FollowTheInputAndTheActivation) {
  struct NameCollector : Strategy {
    void ExecuteStrategy(const Layer& layer) override { names.push_back(layer.GetName()); }
    std::vector<std::string> names;
  };
  const ActivationDescriptor bounded{.function = ActivationFunction::BoundedRelu, .min = -1, .max = 1};
  const Network network = Chain({2, 2, 5, 1}, bounded, {"InputLayer", "ActivationLayer", "OutputLayer"});
  NameCollector collector;
  Optimize(network, {"CpuRef"}, Runtime().GetDeviceSpec(), {.debug = true}).ExecuteStrategy(collector);
  EXPECT_EQ(collector.names, (std::vector<std::string>{"InputLayer", "DebugLayerAfterInputLayer_0", "ActivationLayer",
                                                       "DebugLayerAfterActivationLayer_0", "OutputLayer"}));
  EXPECT_EQ(network.GetNumLayers(), 3U);
}

TEST(Diamond, GetsItsBuffersAndAWorkloadForEveryLayer) {
  Network network;
  const Layer* input = network.AddInputLayer(0, {.shape = {3, 5}}, "in");
  const Layer* norm = network.AddNormalizationLayer({}, {input}, "norm");
  const Layer* activation = network.AddActivationLayer({}, {norm}, "activation");
  const Layer* product = network.AddElementwiseBinaryLayer({BinaryOperation::Mul}, {activation, norm}, "mul");
  network.AddOutputLayer(0, network.AddSoftmaxLayer({}, {product}, "softmax"), "out");

  Runtime runtime;
  const NetworkId id = Load(runtime, network);
  Executor& executor = ExecutorOf(runtime, id);
  std::vector<Feed> feeds = {{.shape = {3, 5}}};
  executor.Start(feeds);
  EXPECT_TRUE(executor.Inputs().at(0).tensor->HasMemory());
  EXPECT_TRUE(executor.Outputs().at(0).tensor->HasMemory());

  std::vector<float> values(15);
  std::iota(values.begin(), values.end(), -7.0F);
  runtime.EnableProfiling(id, true);
  const std::vector<float> result = ElementsOf(runtime.EnqueueWorkload(id, {{0, Floats({3, 5}, values)}}).at(0));
  // The activation and the product share a workload, since together they are a SiLU.
  std::multiset<std::string> served;
  for (const LayerProfile& workload : runtime.GetProfile(id)) {
    EXPECT_EQ(workload.backend, "CpuRef");
    served.insert(workload.name);
    served.insert(workload.fused.begin(), workload.fused.end());
  }
  EXPECT_EQ(served, (std::multiset<std::string>{"norm", "activation", "mul", "softmax"}));

  // The default normalization changes nothing, and the default activation is the sigmoid.
  const auto weight = [&](size_t i) { return std::exp(values[i] / (1 + std::exp(-values[i]))); };
  for (size_t i = 0; i < values.size(); ++i) {
    float total = 0;
    for (size_t column = 0; column < 5; ++column) total += weight((i / 5 * 5) + column);
    EXPECT_NEAR(result[i], weight(i) / total, 1e-6);
  }
}

Shape OutputShapeOnCpuRef(const Network& network) {
  Runtime runtime;
  OptimizedNetwork optimized = Optimize(network, {"CpuRef"}, runtime.GetDeviceSpec());
  size_t assigned = 0;
  for (const auto& partition : optimized.partitions) {
    if (partition.GetBackendId() == "CpuRef") assigned += partition.layers.size();
  }
  EXPECT_EQ(assigned, optimized.graph.GetNumLayers());
  return runtime.GetOutputTensorInfo(runtime.LoadNetwork(std::move(optimized)), 0).shape;
}

TEST(ShapeInference, PermuteSendsEachAxisToItsPosition) {
  EXPECT_EQ(OutputShapeOnCpuRef(Chain({1, 1, 4, 4}, PermuteDescriptor{{0, 2, 3, 1}})), (Shape{1, 4, 1, 4}));
  EXPECT_EQ(OutputShapeOnCpuRef(Chain({1, 1, 4, 4}, TransposeDescriptor{{0, 2, 3, 1}})), (Shape{1, 4, 4, 1}));
}

TEST(ShapeInference, MeanDropsItsAxes) {
  EXPECT_EQ(OutputShapeOnCpuRef(Chain({4, 3, 2}, ReduceDescriptor{ReduceOperation::Mean, {0, 1}})), Shape{2});
}

TEST(TensorCopy, UsesTheGivenFunctionAndLeavesTheSourceAlone) {
  const Tensor source = Floats({1, 1, 1, 1}, {2.5F});
  const Tensor destination = Tensor::Zeros(source.info);
  size_t copied = 0;
  CopyTensorContents(source, destination, [&](void* to, const void* from, size_t bytes) {
    std::memcpy(to, from, bytes);
    copied += bytes;
  });
  EXPECT_EQ(copied, sizeof(float));
  EXPECT_EQ(ElementsOf(destination), std::vector{2.5F});
  EXPECT_EQ(ElementsOf(source), std::vector{2.5F});
}

TEST(TensorCopy, RefusesAHandleThatIsManagedButNotAllocated) {
  const Tensor allocated = Floats({1}, {1});
  const Tensor managed(allocated.info);
  EXPECT_TRUE(Fails([&] { CopyTensorContents(managed, allocated); }, ErrorCode::MemoryValidation, "no memory"));
  EXPECT_TRUE(Fails([&] { CopyTensorContents(allocated, managed); }, ErrorCode::MemoryValidation, "no memory"));
}

TEST(TensorCopy, CopiesWhatTwoSizesHaveInCommon) {
  std::vector<float> guarded(6, -1);
  CopyTensorContents(Floats({6}, {1, 2, 3, 4, 5, 6}), Tensor::ViewOf({.shape = {5}}, guarded.data()));
  EXPECT_EQ(guarded, (std::vector<float>{1, 2, 3, 4, 5, -1}));

  const Tensor larger = Floats({6}, {9, 9, 9, 9, 9, 9});
  CopyTensorContents(Floats({5}, {1, 2, 3, 4, 5}), larger);
  EXPECT_EQ(ElementsOf(larger), (std::vector<float>{1, 2, 3, 4, 5, 9}));
}

TEST(TensorCopy, CopiesRawBytesBetweenTypes) {
  const Tensor bytes = Tensor::Zeros({.shape = {8}, .type = DataType::Uint8});
  CopyTensorContents(Floats({2}, {1.1F, 2.2F}), bytes);
  EXPECT_EQ(ElementsOf<uint8_t>(bytes), (std::vector<uint8_t>{0xcd, 0xcc, 0x8c, 0x3f, 0xcd, 0xcc, 0x0c, 0x40}));
}

TEST(EnqueueWorkload, RefusesAWronglySizedInput) {
  Runtime runtime;
  const NetworkId id = Load(runtime, ReluChain());
  const Tensor six = Tensor::Zeros({.shape = {1, 1, 1, 6}});
  EXPECT_TRUE(Fails([&] { runtime.EnqueueWorkload(id, {{0, six}}); }, ErrorCode::InvalidInput, "[1, 1, 1, 6]"));
}

class FaultyNetwork : public testing::Test {
 public:
  testing::AssertionResult IsRefusedFor(const std::string& part) {
    return Fails([&] { Load(runtime, network); }, ErrorCode::InvalidNetwork, part);
  }

  Runtime runtime;
  Network network;
  Layer* input = network.AddInputLayer(0, {.shape = {2, 3}}, "x");
};

TEST_F(FaultyNetwork, WithACycle) {
  Layer* add = network.AddElementwiseBinaryLayer({}, {input}, "loop");
  network.AddActivationLayer({}, {add}, "back")->GetOutputSlot(0).Connect(add->GetInputSlot(1));
  EXPECT_TRUE(IsRefusedFor("'loop' (ElementwiseBinary) is in a cycle"));
}

TEST_F(FaultyNetwork, WithAnUnconnectedInput) {
  network.AddOutputLayer(0, network.AddElementwiseBinaryLayer({}, {input}, "half"));
  EXPECT_TRUE(IsRefusedFor("'half' (ElementwiseBinary): input 1 (b) is not connected"));
}

TEST_F(FaultyNetwork, WithASecondConnection) {
  Layer* relu = network.AddActivationLayer({}, {input}, "taken");
  const auto connect = [&] { input->GetOutputSlot(0).Connect(relu->GetInputSlot(0)); };
  EXPECT_TRUE(Fails(connect, ErrorCode::InvalidArgument, "'taken' (Activation) is already connected"));
}

TEST_F(FaultyNetwork, WithARepeatedBindingId) {
  network.AddInputLayer(0, {.shape = {1}}, "twin");
  EXPECT_TRUE(IsRefusedFor("'twin' (Input) both have the binding id 0"));
}

TEST_F(FaultyNetwork, WithAShapeClash) {
  network.AddElementwiseBinaryLayer({}, {input, network.AddInputLayer(1, {.shape = {4}}, "y")}, "clash");
  EXPECT_TRUE(IsRefusedFor("'clash'"));
}

TEST_F(FaultyNetwork, WithAWrongDeclaredShape) {
  network.AddActivationLayer({}, {input}, "declared")->GetOutputSlot(0).SetTensorInfo({.shape = {3, 2}});
  EXPECT_TRUE(IsRefusedFor("'declared' (Activation): output 0 is declared as float32 [3, 2]"));
}

TEST_F(FaultyNetwork, WithAnUnknownBackend) {
  const auto optimize = [&] { Optimize(network, {"CpuRef", "Npu"}, runtime.GetDeviceSpec()); };
  EXPECT_TRUE(Fails(optimize, ErrorCode::InvalidArgument, "'Npu'"));
}

}  // namespace
}  // namespace weft::api_test
