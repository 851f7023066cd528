#include "trial.h"

#include <doctest/doctest.h>

#include <cmath>

#include "base/numbers.h"
#include "graph/inference.h"
#include "guarded_backend.h"
#include "module_compiler.h"

namespace weft::testing {
namespace {

/// x86 with and without relaxed SIMD, and in an engine with fewer registers to spare, then Arm.
constexpr std::array<codegen::Target, 5> kTargets = {{{true, 12}, {false, 10}, {true, 10}, {true, 16}, {false, 16}}};

/// Runs tasks last first, which spoils the result if they depend on one another or share scratch memory wrongly.
class BackwardsPool final : public ThreadPool {
 public:
  int CountThreads() const override { return 3; }
  void Run(const Phase& phase) override {
    for (size_t task = phase.taskStarts.size() - 1; task-- > 0;) {
      Phase{phase.calls, phase.arguments, phase.taskStarts.subspan(task, 2)}.RunOnThisThread();
    }
  }
};

bool IsClose(double actual, double expected, double tolerance) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

void RequireClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  REQUIRE(Text(actual.info) == Text(expected.info));
  const Reals a = Read<double>(actual);
  const Reals b = Read<double>(expected);
  size_t index = 0;
  while (index < a.size() && IsClose(a[index], b[index], tolerance)) ++index;
  if (index < a.size()) FAIL(Text("element ", index, " of ", actual.info, " is ", a[index], ", not ", b[index]));
}

}  // namespace

int64_t Trial::Between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random_() % static_cast<uint64_t>(most - least + 1));
}

int64_t Trial::Among(const Ints& choices) { return choices[static_cast<size_t>(Between(0, std::ssize(choices) - 1))]; }

Ints Trial::List(size_t count, int64_t least, int64_t most) {
  Ints list(count);
  for (int64_t& item : list) item = Between(least, most);
  return list;
}

Shape Trial::Shrunk(Shape shape) {
  for (int64_t& size : shape) size = OneIn(2) ? 1 : size;
  shape.erase(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(Between(0, std::ssize(shape))));
  return shape;
}

Tensor Trial::RandomTensor(const Shape& shape, double spread, DataType type) {
  Reals values(static_cast<size_t>(Volume(shape)));
  for (double& value : values) value = spread * ((static_cast<double>(random_()) / 0x1p31) - 1);
  return MakeTensor({.shape = shape, .type = type}, values);
}

Layer* Trial::Input(const Tensor& value) {
  TensorInfo declared = value.info;
  if (allowsOpenDimensions && OneIn(3)) {
    for (int64_t& size : declared.shape) size = OneIn(2) ? kOpen : size;
  }
  const auto id = static_cast<BindingId>(inputs_.size());
  inputs_[id] = value;
  return network.AddInputLayer(id, declared);
}

Layer* Trial::Constant(const Shape& shape, double spread) {
  return network.AddConstantLayer(RandomTensor(shape, spread));
}

Shape Trial::ShapeOf(const Layer* layer) const {
  Network fixed = network.Clone();
  const Layer* twin = nullptr;
  for (const Layer* each : fixed.GetLayers()) {
    if (each->GetType() == LayerType::Input) each->GetOutputSlot().SetTensorInfo(inputs_.at(BindingIdOf(*each)).info);
    if (each->GetGuid() == layer->GetGuid()) twin = each;
  }
  fixed.InferTensorInfos();
  return twin->GetOutputSlot().GetTensorInfo().shape;
}

Layer* Trial::AddRandomChain(Layer* layer) {
  using enum BinaryOperation;
  constexpr std::array kOperations = {Add, Sub, Mul, Maximum, Minimum, Prelu};
  Layer* start = layer;
  for (int64_t links = Between(0, 3); links > 0; --links) {
    if (OneIn(2)) {
      layer = network.AddActivationLayer({.function = Any<ActivationFunction>(), .min = -0.5, .max = 0.75}, {layer});
      continue;
    }
    Shape shape = ShapeOf(layer);
    if (OneIn(12) && !shape.empty() && shape.front() == 1) shape.front() = 2;
    if (OneIn(3) && !shape.empty()) shape = {shape.back()};
    Layer* other = OneIn(6) ? start : InputOrConstant(OneIn(3) ? Shrunk(shape) : shape);
    const BinaryOperation operation = kOperations.at(static_cast<size_t>(Between(0, kOperations.size() - 1)));
    layer =
        network.AddElementwiseBinaryLayer({operation}, OneIn(3) ? Producers{other, layer} : Producers{layer, other});
  }
  return layer;
}

void Trial::Check(const Layer* layer) {
  for (size_t i = 0; i < layer->GetNumOutputSlots(); ++i) {
    network.AddOutputLayer(static_cast<BindingId>(i), layer->GetOutputSlot(i));
  }
  network.InferTensorInfos();
  std::string layers;
  for (const Layer* each : network.GetLayers()) {
    layers += Text("\n", NameOf(each->GetType()));
    if (each->GetNumOutputSlots() > 0) layers += Text(" ", each->GetOutputSlot().GetTensorInfo());
  }
  INFO(layers);
  const auto run = [&](Runtime& runtime, const BackendId& backend) {
    const NetworkId id =
        runtime.LoadNetwork(Optimize(network, {backend}, runtime.GetDeviceSpec(), {.debug = backend == "CpuRef"}));
    runtime.EnableProfiling(id, true);
    BoundTensors outputs = runtime.EnqueueWorkload(id, inputs_);
    profile = runtime.GetProfile(id);
    return outputs;
  };
  // Watching every tensor keeps the optimizer from rewriting the reference.
  Runtime reference;
  const BoundTensors expected = run(reference, "CpuRef");
  for (const codegen::Target& target : {kTargets[0], kTargets[1], kTargets.at(static_cast<size_t>(Between(2, 4)))}) {
    CAPTURE(target.hasRelaxedSimd);
    CAPTURE(target.accumulators);
    const auto threads = OneIn(2) ? std::make_shared<BackwardsPool>() : nullptr;
    Runtime runtime({Guard(CreateAcceleratedBackend(target, CreateModuleCompiler(), threads))});
    for (const auto& [id, output] : run(runtime, "CpuAcc")) RequireClose(output, expected.at(id), tolerance);
  }
}

void ForEachSeed(unsigned count, const std::function<void(Trial&)>& body) {
  for (unsigned seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    Trial trial(seed);
    body(trial);
  }
}

}  // namespace weft::testing
