#include "trial.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/numbers.h"
#include "graph/inference.h"

namespace weft::testing {
namespace {

bool IsClose(double actual, double expected, double tolerance) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

void RequireClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  ASSERT_EQ(Text(actual.info), Text(expected.info));
  const Reals a = Read<double>(actual);
  const Reals b = Read<double>(expected);
  size_t index = 0;
  while (index < a.size() && IsClose(a[index], b[index], tolerance)) ++index;
  if (index < a.size()) FAIL() << Text("element ", index, " of ", actual.info, " is ", a[index], ", not ", b[index]);
}

}  // namespace

Layer* Trial::Input(const Tensor& value) {
  TensorInfo declared = value.info;
  if (allowsOpenDimensions && OneIn(3)) {
    for (int64_t& size : declared.shape) size = OneIn(2) ? kOpen : size;
  }
  const auto id = static_cast<BindingId>(inputs_.size());
  inputs_[id] = value;
  return network.AddInputLayer(id, declared);
}

Layer* Trial::FixedInput(const Tensor& value) {
  Layer* input = Input(value);
  input->GetOutputSlot().SetTensorInfo(value.info);
  return input;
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
  SCOPED_TRACE(layers);
  // Watching every tensor keeps the optimizer from rewriting the reference.
  Runtime reference;
  const NetworkId id = reference.LoadNetwork(Optimize(network, {"CpuRef"}, reference.GetDeviceSpec(), {.debug = true}));
  expected_ = reference.EnqueueWorkload(id, inputs_);
  CheckBackend();
}

std::vector<LayerProfile> Trial::RunAndCompare(Runtime& runtime, OptimizedNetwork optimized) const {
  const NetworkId id = runtime.LoadNetwork(std::move(optimized));
  runtime.EnableProfiling(id, true);
  for (const auto& [binding, output] : runtime.EnqueueWorkload(id, inputs_))
    RequireClose(output, expected_.at(binding), tolerance);
  return runtime.GetProfile(id);
}

DataType Trial::InputTypeOnceOptimized(const Layer& layer, size_t input) const {
  const std::shared_ptr<const Backend> backend = CreateLastBackend();
  const Runtime runtime({backend});
  const OptimizedNetwork optimized = Optimize(network, {backend->GetId(), "CpuRef"}, runtime.GetDeviceSpec());
  const std::vector<Layer*> layers = optimized.graph.GetLayers();
  const auto twin = std::ranges::find(layers, layer.GetGuid(), &Layer::GetGuid);
  Require(twin != layers.end(), "the layer was replaced");
  return (*twin)->GetSource(input)->GetTensorInfo().type;
}

void ForEachSeed(unsigned count, const std::function<void(Trial&)>& body) {
  const Seeds seeds = ChooseSeeds(count);
  for (unsigned seed = seeds.first; seed < seeds.first + seeds.count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(Text("seed ", seed));
    Trial trial(seed);
    body(trial);
  }
}

}  // namespace weft::testing
