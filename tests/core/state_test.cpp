// The executor on a backend that has buffers of its own, makes runs wait, and runs out of memory.
#include <algorithm>
#include <random>

#include "api_support.h"
#include "backends/reference/reference_backend.h"
#include "runtime/executor.h"

namespace weft::api_test {
namespace {

struct Device {
  /// How many more allocations succeed.
  int allocationsLeft = INT32_MAX;
  int allocations = 0;
  std::vector<std::string> bound;
};

class SlowWorkload final : public Workload {
 public:
  SlowWorkload(Operation& operation, Device& device) : operation_(&operation), device_(&device) {}

  void Bind(const Tensor& /*scratch*/) override {
    const Tensor& output = operation_->Output();
    EXPECT_EQ(output.Data(), output.GetBuffer()->Data() + output.Offset());
    device_->bound.push_back(operation_->layer->GetName());
  }
  void Execute() override { hasWaited_ = false; }
  Progress Continue(int64_t& /*budget*/) override {
    if (!std::exchange(hasWaited_, true)) return Progress::Waiting;
    operation_->Compute();
    return Progress::Done;
  }

 private:
  Operation* operation_;
  Device* device_;
  bool hasWaited_ = false;
};

class SlowBackend final : public Backend::Implementation {
 public:
  explicit SlowBackend(Device& device) : device_(&device) {}

  BackendId GetId() const override { return "Slow"; }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& /*positionOf*/) const override { return {&first}; }
  std::shared_ptr<Buffer> Allocate(int64_t bytes) const override {
    if (device_->allocationsLeft-- <= 0) Fail(ErrorCode::OutOfMemory, "the device is full");
    ++device_->allocations;
    return Implementation::Allocate(bytes);
  }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<Factory>(*device_);
  }

 private:
  struct Factory final : WorkloadFactory {
    explicit Factory(Device& used) : device(&used) {}
    std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
      return std::make_unique<SlowWorkload>(operations.front(), *device);
    }
    Device* device;
  };

  Device* device_;
};

/// Attends to a cache, and keeps a running sum beside it.
Network Decoder() {
  Network network;
  const Layer* x = network.AddInputLayer(0, {.shape = {1, 2, 1, 2}}, "x");
  const Layer* past = network.AddInputLayer(1, {.shape = {1, 2, kOpen, 2}}, "past");
  const Layer* before = network.AddInputLayer(2, {.shape = {1, 2, 1, 2}}, "past_sum");
  const Layer* recent = network.AddActivationLayer({ActivationFunction::Tanh}, {x}, "recent");
  const Layer* present = network.AddConcatLayer({2}, {past, recent}, "append");
  const Layer* mixed = network.AddAttentionLayer({}, {x, present, present}, "attend");
  const Layer* sum = network.AddElementwiseBinaryLayer({}, {before, mixed}, "sum");
  network.AddOutputLayer(0, sum, "y");
  network.AddOutputLayer(1, present, "present");
  network.AddOutputLayer(2, sum, "present_sum");
  return network;
}

struct StateOnADevice : testing::Test {
  Tensor Step(const Tensor& x) { return runtime.EnqueueWorkload(id, {{0, x}}).at(0); }

  Device device;
  Runtime runtime{{std::make_shared<SlowBackend>(device)}};
  NetworkId id = runtime.LoadNetwork(Optimize(Decoder(), {"Slow"}, runtime.GetDeviceSpec()), {.isAutomatic = true});
  Tensor token = Floats({1, 2, 1, 2}, {1, 2, 3, 4});
};

TEST_F(StateOnADevice, ANewTokenBindsOnlyWhatReadsTheCacheAndAllocatesNothing) {
  for (int i = 0; i < 3; ++i) Step(token);
  device = {};
  Step(token);
  EXPECT_EQ(device.bound, (std::vector<std::string>{"append", "attend"}));
  EXPECT_EQ(device.allocations, 0);
}

TEST_F(StateOnADevice, ARunSaysWhenItWaits) {
  Executor& executor = ExecutorOf(runtime, id);
  std::vector<Feed> feeds = {{token.info.shape, &token}, {.isMissing = true}, {.isMissing = true}};
  executor.Start(feeds);
  int waits = 0;
  for (int64_t budget = Executor::kUnlimited; executor.Advance(budget) == Progress::Waiting;) ++waits;
  EXPECT_EQ(waits, 4);
  EXPECT_FLOAT_EQ(ElementsOf(executor.Read(executor.Outputs()[0]))[0], std::tanh(1.0F));
}

TEST_F(StateOnADevice, RunningOutOfMemoryAnywhereLeavesTheStateAsItWas) {
  const NetworkId byHand = Load(runtime, Decoder());
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c,bugprone-random-generator-seed)
  BoundTensors state;
  int failures = 0;
  for (int step = 0; step < 400; ++step) {
    if (step % 100 == 0) {
      runtime.ResetState(id);
      state = {{1, Tensor::Zeros({.shape = {1, 2, 0, 2}})}, {2, Tensor::Zeros(token.info)}};
    }
    state[0] = Floats({1, 2, 1, 2}, {static_cast<float>(random() % 9) / 4, 1, -1, static_cast<float>(step % 3)});
    const BoundTensors expected = runtime.EnqueueWorkload(byHand, state);
    // Each allocation that the step makes fails in turn.
    for (int allowed = 0;; ++allowed, ++failures) {
      device.allocationsLeft = allowed;
      if (!Fails([&] { EXPECT_EQ(Step(state[0]), expected.at(0)); }, ErrorCode::OutOfMemory, "full")) break;
    }
    ASSERT_GE(device.allocationsLeft, 0);
    state = {{1, expected.at(1)}, {2, expected.at(2)}};
  }
  EXPECT_GT(failures, 30);
}

}  // namespace
}  // namespace weft::api_test
