#include "optimizer/sketch.h"

#include <algorithm>
#include <cmath>

#include "graph/operation.h"

namespace weft::optimizer_test {
namespace {

void ExpectClose(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.info.shape, expected.info.shape);
  ASSERT_EQ(actual.info.type, expected.info.type);
  const Reals values = Read<double>(actual);
  const Reals wanted = Read<double>(expected);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (values[i] == wanted[i] || (std::isnan(values[i]) && std::isnan(wanted[i]))) continue;
    ASSERT_NEAR(values[i], wanted[i], 2e-5 * (1 + std::abs(wanted[i]))) << "at element " << i;
  }
}

std::string Summarize(const Network& network, bool countsViews) {
  std::map<std::string_view, int> counts;
  for (const Layer* layer : network.GetLayers()) {
    if (countsViews || !DefinitionOf(layer->GetType()).isView) ++counts[NameOf(layer->GetType())];
  }
  for (const char* type : {"Input", "Output", "Constant", "Debug"}) counts.erase(type);
  std::vector<std::string> items;
  items.reserve(counts.size());
  for (const auto& [type, count] : counts) items.push_back(count == 1 ? Text(type) : Text(count, " ", type));
  return Join(items);
}

}  // namespace

Tensor Sketch::RandomTensor(const Shape& shape) {
  Reals values(static_cast<size_t>(Volume(shape)));
  for (double& value : values) value = std::uniform_real_distribution(-2.0, 2.0)(random_);
  return MakeTensor({.shape = shape}, values);
}

Value Sketch::Input(const Shape& shape) {
  Shape sizes = shape;
  for (int64_t& size : sizes) size = std::abs(size);
  return Input(RandomTensor(sizes), shape);
}

Value Sketch::Input(const Tensor& value, Shape declared) {
  for (int64_t& size : declared) size = std::max(size, kOpen);
  const auto id = static_cast<BindingId>(inputs_.size());
  Value slot = &AddInputLayer(id, {.shape = declared, .type = value.info.type})->GetOutputSlot();
  inputs_[id] = values_[slot] = value;
  return slot;
}

Ints Sketch::Shuffled(Ints items) {
  std::ranges::shuffle(items, random_);
  return items;
}

Value Sketch::Apply(BinaryOperation operation, Value a, double b) const {
  return Binary(operation, a, Scalar(b, a->GetTensorInfo().type));
}

Value Sketch::Mean(Value input, Ints axes, bool keepDims) const {
  return Add(ReduceDescriptor{ReduceOperation::Mean, std::move(axes), keepDims}, {input});
}

Value Sketch::Convolve(Value image, int64_t outputs, int64_t kernel, const ConvolutionDescriptor& descriptor) {
  const int64_t channels = image->GetTensorInfo().shape.back() / descriptor.groups;
  return Add(descriptor, {image, Weights({outputs, kernel, kernel, channels}), Weights({outputs})});
}

Value Sketch::Size(Value input, int64_t axis) const {
  return Add(GatherDescriptor{}, {Add(ShapeDescriptor{}, {input}), List({axis})});
}

const Tensor& Sketch::Evaluate(Value tensor) {
  if (tensor->GetLayer().GetType() == LayerType::Constant) return values_[tensor] = tensor->known;
  if (!values_.contains(tensor)) {
    const Layer& layer = tensor->GetLayer();
    Operation operation(layer);
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      if (operation.Has(i)) operation.inputs[i] = &Evaluate(layer.GetSource(i));
    }
    std::vector<Tensor> results(operation.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) operation.outputs[i] = &results[i];
    operation.Infer();
    operation.Evaluate();
    for (Value output : OutputsOf(layer)) values_[output] = results[output->GetIndex()];
  }
  return values_.at(tensor);
}

void Sketch::RemoveUnevaluated() {
  RemoveLayers([&](const Layer& layer) { return !values_.contains(&layer.GetOutputSlot()); });
}

std::string Sketch::Check(const std::vector<Value>& outputs, const OptimizerOptions& options) {
  BindingId id = 0;
  for (Value output : outputs) AddOutputLayer(id++, output);
  std::map<LayerGuid, const Layer*> layers;
  for (Layer* layer : GetLayers()) {
    layer->isAuxiliary = false;
    layers[layer->GetGuid()] = layer;
  }
  Runtime runtime;
  OptimizedNetwork optimized = Optimize(*this, {"CpuRef"}, runtime.GetDeviceSpec(), options);
  const std::string summary = Summarize(optimized.graph, countsViews_);
  for (const Layer* layer : optimized.graph.GetLayers()) optimized_.push_back(layer->GetDescriptor());
  const NetworkId network = runtime.LoadNetwork(std::move(optimized));
  size_t eventCount = 0;
  runtime.RegisterDebugCallback(network, [&](const DebugEvent& event) {
    ExpectClose(event.tensor, Evaluate(&layers.at(event.layerGuid)->GetOutputSlot(event.slotIndex)));
    ++eventCount;
  });
  for (const auto& [binding, result] : runtime.EnqueueWorkload(network, inputs_)) {
    ExpectClose(result, Evaluate(outputs[static_cast<size_t>(binding)]));
  }
  EXPECT_GE(eventCount, options.debug ? 1 : options.debugNames.size());
  return summary;
}

std::string Sketch::CheckWork(const std::vector<Value>& outputs, const OptimizerOptions& options) {
  countsViews_ = false;
  return Check(outputs, options);
}

}  // namespace weft::optimizer_test
