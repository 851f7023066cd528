#include "optimizer/support/rewriting.h"

#include <algorithm>

#include "graph/operation.h"
#include "layers/window.h"

namespace weft {

const Tensor* ConstantOf(const OutputSlot* slot) {
  return slot != nullptr && slot->known.HasMemory() ? &slot->known : nullptr;
}

std::optional<double> ScalarOf(const OutputSlot* slot) {
  if (ConstantOf(slot) == nullptr || Volume(ShapeOf(slot)) != 1) return {};
  return Read<double>(slot->known).front();
}

Value NarrowFormOf(const OutputSlot* wide) {
  const bool isCast = wide != nullptr && MadeBy<CastDescriptor>(wide) != nullptr && TypeOf(wide) == DataType::Float32;
  return isCast && TypeOf(OperandOf(wide)) == DataType::Float16 ? OperandOf(wide) : nullptr;
}

std::optional<BinaryOperation> BinaryOperationOf(const Layer& layer) {
  const auto* binary = layer.GetDescriptor().If<ElementwiseBinaryDescriptor>();
  return binary != nullptr ? std::optional(binary->operation) : std::nullopt;
}

std::optional<std::pair<double, double>> ClampOf(const OutputSlot* slot) {
  const auto* activation = MadeBy<ActivationDescriptor>(slot);
  if (activation == nullptr) return {};
  if (activation->function == ActivationFunction::Relu) return {{0, std::numeric_limits<double>::infinity()}};
  if (activation->function != ActivationFunction::BoundedRelu || !(activation->min <= activation->max)) return {};
  return {{activation->min, activation->max}};
}

bool IsProduct(const Layer& layer) {
  using enum LayerType;
  const LayerType type = layer.GetType();
  return type == Convolution || type == TransposeConvolution || type == FullyConnected || type == MatMul;
}

bool IsPointwise(const Layer& layer) {
  const auto* convolution = layer.GetDescriptor().If<ConvolutionDescriptor>();
  if (convolution == nullptr || convolution->groups != 1 || ConstantOf(layer.GetSource(1)) == nullptr) return false;
  return std::ranges::all_of(WindowOf(Operation(layer)), [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  });
}

bool FillsWithZeros(const Layer& layer) {
  const auto* pad = layer.GetDescriptor().If<PadDescriptor>();
  return pad != nullptr && pad->value == 0 && layer.GetSource(4) == nullptr;
}

bool IsElementwise(const Layer& layer) {
  using enum LayerType;
  const LayerType type = layer.GetType();
  return type == Activation || type == Cast || type == Comparison || type == ElementwiseBinary ||
         type == ElementwiseUnary || type == Select;
}

bool ChangesRepresentation(const Layer& layer) {
  return layer.GetType() == LayerType::Quantize || layer.GetType() == LayerType::Dequantize;
}

bool IsView(const Layer& layer) {
  const LayerType type = layer.GetType();
  return type == LayerType::Reshape || type == LayerType::Squeeze || type == LayerType::Unsqueeze;
}

bool HasRanks(const Layer& layer) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    if (layer.GetSource(i) != nullptr && !layer.GetSource(i)->GetTensorInfo().hasRank) return false;
  }
  for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
    if (!layer.GetOutputSlot(i).GetTensorInfo().hasRank) return false;
  }
  return true;
}

bool IsDead(const Layer& layer) {
  for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
    if (!layer.GetOutputSlot(i).GetConnections().empty()) return false;
  }
  return layer.GetNumOutputSlots() > 0 && layer.GetType() != LayerType::Input;
}

Producers SourcesOf(const Layer& layer) {
  Producers sources;
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) sources.emplace_back(layer.GetSource(i));
  return sources;
}

Layer* OnlyReaderOf(const OutputSlot& slot) {
  return slot.GetConnections().size() == 1 ? &slot.GetConnections().front()->GetLayer() : nullptr;
}

void Reconnect(InputSlot& input, OutputSlot* source) {
  OutputSlot* previous = input.GetConnection();
  input.Disconnect();
  if (source != nullptr) source->Connect(input);
  if (previous != nullptr && previous->GetConnections().empty() &&
      previous->GetLayer().GetType() == LayerType::Constant) {
    previous->known.Place(nullptr);
    previous->GetLayer().SetDescriptor(ConstantDescriptor{});
  }
}

void Detach(Layer& layer) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) Reconnect(layer.GetInputSlot(i), nullptr);
}

void Redirect(OutputSlot& tensor, Value replacement) {
  const std::optional<TensorInfo>& declared = tensor.GetDeclaredTensorInfo();
  if (declared && !replacement->GetDeclaredTensorInfo()) {
    const Tensor known = replacement->known;
    TensorInfo merged = tensor.GetTensorInfo().hasRank ? tensor.GetTensorInfo() : known.info;
    if (MayBeEqual(merged, known.info)) {
      std::ranges::transform(known.info.shape, merged.shape, merged.shape.begin(), MergeSizes);
      replacement->SetTensorInfo(merged);
      replacement->known.ShareMemoryOf(known);
    }
  }
  RecordSameValues(tensor, replacement);
  tensor.MoveConnectionsTo(*replacement);
}

void Replace(OutputSlot& tensor, Value replacement) {
  Redirect(tensor, replacement);
  Retire(tensor.GetLayer(), replacement->GetLayer());
}

void Retire(Layer& dead, Layer& heir) {
  for (std::vector<Layer*> pending = {&dead}; !pending.empty();) {
    Layer& layer = *pending.back();
    pending.pop_back();
    if (!IsDead(layer) || layer.GetSource(0) == nullptr) continue;
    for (const Producer source : SourcesOf(layer)) {
      if (source.slot != nullptr) pending.push_back(&source.slot->GetLayer());
    }
    Detach(layer);
    RecordAbsorbed(heir, layer);
  }
}

Value AddFolded(const Builder& builder, const Descriptor& descriptor, const Producers& inputs) {
  Layer& layer = builder.AddLayer(descriptor, inputs);
  OutputSlot& output = layer.GetOutputSlot();
  const auto varies = [](Producer input) { return input.slot != nullptr && ConstantOf(input.slot) == nullptr; };
  if (std::ranges::any_of(inputs, varies)) return &output;
  if (ConstantOf(&output) == nullptr) Operation(layer).Evaluate();
  Value constant = builder.Constant(output.known);
  output.known.Place(nullptr);
  Detach(layer);
  return constant;
}

void RewriteLayers(Network& network, Rule rule) {
  for (Layer* layer : network.GetLayers()) {
    if (layer->GetSource(0) == nullptr || layer->GetNumOutputSlots() == 0 || IsDead(*layer) || !HasRanks(*layer))
      continue;
    if (Value replacement = rule(Builder(network, *layer), *layer)) Replace(layer->GetOutputSlot(), replacement);
  }
}

}  // namespace weft
