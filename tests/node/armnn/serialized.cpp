// Has Arm NN serialize networks and run them on its CpuRef. Prints the cases as tests/node/onnx/cases.py does.
#include <armnn/ArmNN.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <array>
#include <cstring>
#include <iostream>
#include <list>
#include <random>
#include <sstream>

namespace {

using namespace armnn;  // NOLINT(google-build-using-namespace)

using Value = IOutputSlot*;

IRuntime* theRuntime = nullptr;

std::string Base64(const std::string& bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string padded = bytes + '\0';
  std::string text;
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const int pair = (static_cast<uint8_t>(padded[bit / 8]) << 8) | static_cast<uint8_t>(padded[(bit / 8) + 1]);
    text += kDigits[static_cast<size_t>(pair >> (10 - (bit % 8))) & 63];
  }
  return text;
}

TensorInfo Floats(const TensorShape& shape) { return {shape, DataType::Float32}; }

std::string NameOf(DataType type) {
  if (type == DataType::Float32) return "float32";
  if (type == DataType::Signed32) return "int32";
  if (type == DataType::Boolean) return "bool";
  return type == DataType::QAsymmU8 ? "uint8" : "int8";
}

/// Tensors by their binding ids.
template <class Tensors>
std::string ToJson(const Tensors& tensors) {
  std::ostringstream json;
  for (const auto& [id, tensor] : tensors) {
    json << (id > 0 ? "," : "") << '"' << id << R"(":{"type":")" << NameOf(tensor.GetDataType()) << R"(","shape":[)";
    for (unsigned i = 0; i < tensor.GetNumDimensions(); ++i) json << (i > 0 ? "," : "") << tensor.GetShape()[i];
    json << R"(],"bytes":")" << Base64({static_cast<const char*>(tensor.GetMemoryArea()), tensor.GetNumBytes()})
         << "\"}";
  }
  return "{" + json.str() + "}";
}

/// A network in the making. Every layer's results are outputs of it, unless another layer reads them.
class Case {
 public:
  INetwork* operator->() { return network_.get(); }

  /// Floats lie within 1 of `middle`, and 32-bit integers from 0 to 2.
  ConstTensor Random(const TensorInfo& info, float middle = 0) {
    std::string& bytes = memory_.emplace_back(info.GetNumBytes(), '\0');
    const size_t size = GetDataTypeSize(info.GetDataType());
    for (size_t i = 0; i < bytes.size(); i += size) {
      const float real = middle + (static_cast<float>(random_() % 2001) / 1000) - 1;
      const auto whole = static_cast<int32_t>(random_() % (size == 1 ? 256 : 3));
      std::memcpy(&bytes[i], info.GetDataType() == DataType::Float32 ? static_cast<const void*>(&real) : &whole, size);
    }
    return {info, bytes.data()};
  }
  Optional<ConstTensor> Bias(const TensorInfo& info) { return {Random(info)}; }

  Value Input(const TensorInfo& info, float middle = 0) {
    const auto id = static_cast<LayerBindingId>(inputs_.size());
    inputs_.emplace_back(id, Random(info, middle));
    return Add(network_->AddInputLayer(id), {}, info);
  }
  Value Constant(const TensorInfo& info) { return Add(network_->AddConstantLayer(Random(info)), {}, info); }

  /// All its outputs get this info. Returns the first.
  Value Add(IConnectableLayer* layer, const std::vector<Value>& sources, const TensorInfo& info) {
    for (unsigned i = 0; i < sources.size(); ++i) sources[i]->Connect(layer->GetInputSlot(i));
    for (unsigned i = 0; i < layer->GetNumOutputSlots(); ++i) {
      values_.emplace_back(&layer->GetOutputSlot(i))->SetTensorInfo(info);
    }
    return &layer->GetOutputSlot(0);
  }
  /// For a layer whose result is like its first source.
  Value Add(IConnectableLayer* layer, const std::vector<Value>& sources) {
    return Add(layer, sources, sources.front()->GetTensorInfo());
  }

  void Print(const std::string& name) {
    OutputTensors outputs;
    for (Value value : values_) {
      if (value->GetNumConnections() > 0) continue;
      const auto id = static_cast<LayerBindingId>(outputs.size());
      value->Connect(network_->AddOutputLayer(id)->GetInputSlot(0));
      const TensorInfo& info = value->GetTensorInfo();
      outputs.emplace_back(id, Tensor(info, memory_.emplace_back(info.GetNumBytes(), '\0').data()));
    }
    const auto serializer = armnnSerializer::ISerializer::Create();
    serializer->Serialize(*network_);
    std::ostringstream file;
    serializer->SaveSerializedToStream(file);

    NetworkId id = 0;
    if (theRuntime->LoadNetwork(id, Optimize(*network_, {"CpuRef"}, theRuntime->GetDeviceSpec())) != Status::Success ||
        theRuntime->EnqueueWorkload(id, inputs_, outputs) != Status::Success) {
      throw Exception("Arm NN can't run " + name);
    }
    std::cout << R"({"name":")" << name << R"(","model":")" << Base64(file.str()) << R"(","runs":[{"inputs":)"
              << ToJson(inputs_) << R"(,"outputs":)" << ToJson(outputs) << "}]}\n";
  }

 private:
  INetworkPtr network_ = INetwork::Create();
  InputTensors inputs_;
  std::vector<Value> values_;
  std::list<std::string> memory_;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

/// Pads by 1 on the left and at the bottom only, and takes every second column, so that no two fields can be mistaken.
template <class Descriptor>
Descriptor Window(DataLayout layout) {
  Descriptor window;
  window.m_PadLeft = window.m_PadBottom = window.m_StrideY = 1;
  window.m_StrideX = 2;
  window.m_DataLayout = layout;
  if constexpr (requires { window.m_BiasEnabled; }) window.m_BiasEnabled = true;
  return window;
}

template <class Descriptor>
Descriptor InLayout(DataLayout layout) {
  Descriptor descriptor;
  descriptor.m_DataLayout = layout;
  return descriptor;
}

void PrintImageLayers(DataLayout layout) {
  const auto image = [&](unsigned height, unsigned width, unsigned channels, unsigned batch = 1) {
    return Floats(layout == DataLayout::NHWC ? TensorShape{batch, height, width, channels}
                                             : TensorShape{batch, channels, height, width});
  };
  Case c;
  Value x = c.Input(image(6, 8, 4));
  c.Add(c->AddConvolution2dLayer(Window<Convolution2dDescriptor>(layout), c.Random(image(2, 3, 4, 5)),
                                 c.Bias(Floats({5}))),
        {x}, image(6, 4, 5));
  c.Add(c->AddDepthwiseConvolution2dLayer(Window<DepthwiseConvolution2dDescriptor>(layout),
                                          c.Random(Floats({2, 4, 2, 3})), c.Bias(Floats({8}))),
        {x}, image(6, 4, 8));
  c.Add(c->AddTransposeConvolution2dLayer(Window<TransposeConvolution2dDescriptor>(layout), c.Random(image(2, 3, 4, 5)),
                                          c.Bias(Floats({5}))),
        {x}, image(6, 16, 5));
  for (const auto algorithm : {PoolingAlgorithm::Max, PoolingAlgorithm::Average, PoolingAlgorithm::L2}) {
    for (const auto padding : {PaddingMethod::Exclude, PaddingMethod::IgnoreValue}) {
      auto pooling = Window<Pooling2dDescriptor>(layout);
      pooling.m_PoolType = algorithm;
      pooling.m_PaddingMethod = padding;
      pooling.m_PoolHeight = 2;
      pooling.m_PoolWidth = 3;
      c.Add(c->AddPooling2dLayer(pooling), {x}, image(6, 4, 4));
    }
  }
  for (const auto method : {ResizeMethod::Bilinear, ResizeMethod::NearestNeighbor}) {
    auto resize = InLayout<ResizeDescriptor>(layout);
    resize.m_Method = method;
    resize.m_TargetHeight = 4;
    resize.m_TargetWidth = 19;
    c.Add(c->AddResizeLayer(resize), {x}, image(4, 19, 4));
  }
  auto across = InLayout<NormalizationDescriptor>(layout);
  across.m_NormSize = 3;
  across.m_Alpha = across.m_K = 2;
  across.m_Beta = 0.75F;
  c.Add(c->AddNormalizationLayer(across), {x});
  const TensorInfo line = Floats({4});
  c.Add(c->AddBatchNormalizationLayer(InLayout<BatchNormalizationDescriptor>(layout), c.Random(line), c.Random(line, 2),
                                      c.Random(line), c.Random(line)),
        {x});
  c.Add(c->AddInstanceNormalizationLayer(InLayout<InstanceNormalizationDescriptor>(layout)), {x});
  c.Add(c->AddL2NormalizationLayer(InLayout<L2NormalizationDescriptor>(layout)), {x});
  c.Add(c->AddSpaceToDepthLayer({2, layout}), {x}, image(3, 4, 16));
  c.Add(c->AddDepthToSpaceLayer({2, layout}), {x}, image(12, 16, 1));
  auto toBatch = InLayout<SpaceToBatchNdDescriptor>(layout);
  auto toSpace = InLayout<BatchToSpaceNdDescriptor>(layout);
  toBatch.m_BlockShape = toSpace.m_BlockShape = {2, 3};
  toBatch.m_PadList = {{0, 0}, {1, 0}};
  toSpace.m_Crops = {{0, 1}, {0, 0}};
  c.Add(c->AddSpaceToBatchNdLayer(toBatch), {x}, image(3, 3, 4, 6));
  c.Add(c->AddBatchToSpaceNdLayer(toSpace), {c.Input(image(3, 3, 4, 6))}, image(5, 9, 4));
  c.Print(std::string("image layers in ") + GetDataLayoutName(layout));
}

void PrintElementwiseLayers() {
  using enum ActivationFunction;
  Case c;
  Value x = c.Input(Floats({2, 3, 5}));
  Value positive = c.Input(Floats({2, 1, 5}), 2);
  // Not SoftReLu, which this release writes as Sigmoid.
  for (const auto function : {Sigmoid, TanH, Linear, ReLu, BoundedReLu, LeakyReLu, Abs, Square, Elu, HardSwish}) {
    c.Add(c->AddActivationLayer({function, 0.5F, -0.25F}), {x});
  }
  for (const auto operation : {UnaryOperation::Exp, UnaryOperation::Sqrt, UnaryOperation::Rsqrt, UnaryOperation::Neg}) {
    c.Add(c->AddElementwiseUnaryLayer({operation}), {positive});
  }
  for (IConnectableLayer* layer :
       {c->AddAdditionLayer(), c->AddSubtractionLayer(), c->AddMultiplicationLayer(), c->AddDivisionLayer(),
        c->AddMaximumLayer(), c->AddMinimumLayer(), c->AddPreluLayer()}) {
    c.Add(layer, {x, positive});
  }
  c.Add(c->AddFloorLayer(), {x});
  c.Add(c->AddComparisonLayer({ComparisonOperation::Less}), {x, c.Constant(Floats({1, 3, 1}))},
        {{2, 3, 5}, DataType::Boolean});
  c.Print("element-wise layers");
}

void PrintMovesAndReductions() {
  Case c;
  Value x = c.Input(Floats({2, 3, 4, 5}));
  c.Add(c->AddPermuteLayer({{0, 2, 3, 1}}), {x}, Floats({2, 5, 3, 4}));
  c.Add(c->AddTransposeLayer({{0, 2, 3, 1}}), {x}, Floats({2, 4, 5, 3}));
  c.Add(c->AddPadLayer({{{0, 0}, {1, 0}, {0, 2}, {1, 1}}, 0.5F}), {x}, Floats({2, 4, 6, 7}));
  c.Add(c->AddSliceLayer({{1, 0, 1, 2}, {1, 2, 3, 2}}), {x}, Floats({1, 2, 3, 2}));
  c.Add(c->AddStridedSliceLayer({{0, 2, 0, 1}, {2, 0, 4, 5}, {1, -1, 3, 2}}), {x}, Floats({2, 2, 2, 2}));
  c.Add(c->AddStackLayer({1, 2, {3, 4}}), {c.Input(Floats({3, 4})), c.Constant(Floats({3, 4}))}, Floats({3, 2, 4}));
  c.Add(c->AddGatherLayer(GatherDescriptor(0)), {c.Input(Floats({3, 4})), c.Input({{5}, DataType::Signed32})},
        Floats({5, 4}));
  const std::array<TensorShape, 2> parts = {{{2, 3, 4, 5}, {2, 1, 4, 5}}};
  c.Add(c->AddConcatLayer(CreateDescriptorForConcatenation(parts.begin(), parts.end(), 1)),
        {x, c.Input(Floats(parts[1]))}, Floats({2, 4, 4, 5}));
  ViewsDescriptor halves(2, 4);
  const TensorShape half = {2, 3, 2, 5};
  halves.SetViewOriginCoord(1, 2, 2);
  for (unsigned i = 0; i < 8; ++i) halves.SetViewSize(i / 4, i % 4, half[i % 4]);
  c.Add(c->AddSplitterLayer(halves), {x}, Floats(half));

  c.Add(c->AddMeanLayer({{1, 3}, false}), {x}, Floats({2, 4}));
  ArgMinMaxDescriptor least;
  least.m_Axis = 2;
  c.Add(c->AddArgMinMaxLayer(least), {x}, {{2, 3, 5}, DataType::Signed32});
  SoftmaxDescriptor softmax;
  softmax.m_Beta = 2;
  c.Add(c->AddSoftmaxLayer(softmax), {x});
  c.Add(c->AddLogSoftmaxLayer(softmax), {x});
  Value rows = c.Add(c->AddReshapeLayer({{6, 20}}), {x}, Floats({6, 20}));
  for (const bool isTransposed : {false, true}) {
    FullyConnectedDescriptor dense;
    dense.m_BiasEnabled = true;
    dense.m_TransposeWeightMatrix = isTransposed;
    const ConstTensor weights = c.Random(isTransposed ? Floats({7, 20}) : Floats({20, 7}));
    c.Add(c->AddFullyConnectedLayer(dense, weights, c.Bias(Floats({7}))), {rows}, Floats({6, 7}));
  }
  c.Print("moves, reductions and products");
}

void PrintQuantizedLayers(DataType type, int32_t zeroPoint) {
  constexpr float kStep = 1.0F / 128;
  const auto quantized = [&](const TensorShape& shape, float scale) {
    return TensorInfo(shape, type, scale, zeroPoint);
  };
  Case c;
  Value x = c.Input(quantized({1, 6, 8, 4}, kStep));
  const TensorInfo bias({4}, DataType::Signed32, kStep * kStep, 0);
  c.Add(c->AddConvolution2dLayer(Window<Convolution2dDescriptor>(DataLayout::NHWC),
                                 c.Random(quantized({4, 2, 3, 4}, kStep)), c.Bias(bias)),
        {x}, quantized({1, 6, 4, 4}, 0.04F));
  c.Add(c->AddDepthwiseConvolution2dLayer(Window<DepthwiseConvolution2dDescriptor>(DataLayout::NHWC),
                                          c.Random(quantized({1, 4, 2, 3}, kStep)), c.Bias(bias)),
        {x}, quantized({1, 6, 4, 4}, 0.02F));
  c.Add(c->AddAdditionLayer(), {x, c.Constant(quantized({1, 1, 1, 4}, 0.01F))}, quantized({1, 6, 8, 4}, 0.02F));
  c.Add(c->AddActivationLayer({ActivationFunction::HardSwish}), {x});
  c.Add(c->AddDequantizeLayer(), {x}, Floats({1, 6, 8, 4}));
  c.Add(c->AddQuantizeLayer(), {c.Input(Floats({3, 5}))}, quantized({3, 5}, 0.007F));
  c.Print("layers in " + NameOf(type));
}

}  // namespace

/// The argument is the folder of Arm NN's backends.
int main(int /*count*/, char** arguments) {
  IRuntime::CreationOptions options;
  options.m_DynamicBackendsPath = arguments[1];
  const IRuntimePtr runtime = IRuntime::Create(options);
  theRuntime = runtime.get();
  PrintImageLayers(DataLayout::NHWC);
  PrintImageLayers(DataLayout::NCHW);
  PrintElementwiseLayers();
  PrintMovesAndReductions();
  PrintQuantizedLayers(DataType::QAsymmU8, 120);
  PrintQuantizedLayers(DataType::QAsymmS8, -7);
}
