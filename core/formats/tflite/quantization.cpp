#include "formats/tflite/quantization.h"

#include <algorithm>
#include <cmath>

#include "formats/tflite/operators.h"
#include "graph/quantizing.h"

namespace weft::tflite {
namespace {

bool HasScale(const TensorEntry& tensor, DataType type) {
  return !IsFloat(type) && type != DataType::Bool && !QuantizationOf(tensor).scales.empty();
}

bool HasUsableScales(const TensorEntry* tensor) {
  return tensor == nullptr || AreUsableScales(QuantizationOf(*tensor).scales);
}

Value Convert(const Builder& builder, const Descriptor& descriptor, Value input, const TensorEntry& tensor,
              DataType type, weft::Quantization quantization) {
  return common::Convert(builder, descriptor, input,
                         {.shape = ToInts(tensor.shape()), .type = type, .quantization = std::move(quantization)},
                         NameOf(tensor));
}

bool IsAmong(std::string_view kind, std::string_view kinds) {
  return std::ranges::count(SplitAtCommas(kinds), kind) > 0;
}

/// LiteRT works these out on the integers alone, so those stand for what the output says, whatever the inputs say.
bool KeepsIntegers(std::string_view kind) {
  return (OnlyMoves(kind) && !IsAmong(kind, "CONCATENATION, EMBEDDING_LOOKUP, MIRROR_PAD")) ||
         IsAmong(kind,
                 "AVERAGE_POOL_2D, BATCH_TO_SPACE_ND, DEPTH_TO_SPACE, MAXIMUM, MAX_POOL_2D, MINIMUM, RESIZE_BILINEAR, "
                 "RESIZE_NEAREST_NEIGHBOR, SELECT, SELECT_V2, SPACE_TO_BATCH_ND, SPACE_TO_DEPTH");
}

/// A bias is added to the integer sums, so its steps are theirs, whatever it says itself.
Value DequantizeBias(const Node& node, Value bias, const TensorEntry& input, const TensorEntry& weights) {
  const auto inputScale = static_cast<float>(QuantizationOf(input).scales.front());
  Reals scales = QuantizationOf(weights).scales;
  for (double& scale : scales) scale = inputScale * static_cast<float>(scale);
  const Shape shape(scales.size() > 1 ? 1 : 0, std::ssize(scales));
  return node.Add(DequantizeDescriptor{}, bias, node.Constant(MakeTensor({.shape = shape}, scales)));
}

/// Some operators take integers as they are, whatever their scales.
bool IgnoresScales(std::string_view kind, const std::vector<const TensorEntry*>& inputs,
                   const std::vector<const TensorEntry*>& outputs) {
  const bool hasFault = !std::ranges::all_of(inputs, HasUsableScales) || !std::ranges::all_of(outputs, HasUsableScales);
  return kind == "CAST" || kind == "BITCAST" || (OnlyMoves(kind) && hasFault && kind != "EMBEDDING_LOOKUP");
}

}  // namespace

weft::Quantization QuantizationOf(const TensorEntry& tensor) {
  const Quantization* stored = tensor.quantization();
  if (stored == nullptr || stored->scale() == nullptr) return {};
  weft::Quantization quantization{.scales = Reals(stored->scale()->begin(), stored->scale()->end())};
  if (const auto* zeroPoints = stored->zero_point()) {
    // Old converters did not align these.
    quantization.zeroPoints.resize(zeroPoints->size());
    CopyBytes(quantization.zeroPoints.data(), zeroPoints->Data(), zeroPoints->size() * sizeof(int64_t));
  }
  if (quantization.zeroPoints.size() <= 1) {
    const int64_t shared = quantization.zeroPoints.empty() ? 0 : quantization.zeroPoints.front();
    quantization.zeroPoints.assign(quantization.scales.size(), shared);
  }
  // Converters have given a depthwise bias the axis of its weights.
  if (quantization.scales.size() > 1 && ToInts(tensor.shape()).size() > 1) quantization.axis = stored->axis();
  return quantization;
}

void DequantizeOperands(Node& node, const Lowering& lowering, const std::vector<const TensorEntry*>& inputs,
                        const std::vector<const TensorEntry*>& outputs) {
  const std::string_view kind = lowering.name;
  if (lowering.kind == Lowering::Raw || IgnoresScales(kind, inputs, outputs)) return;
  const bool isConvolution = IsAmong(kind, "CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV");
  const bool isProduct = isConvolution || kind == "FULLY_CONNECTED";
  const size_t data = kind == "TRANSPOSE_CONV" ? 2 : 0;
  const bool isHybrid = isProduct || lowering.HasVariables()
                            ? IsFloat(common::TypeOf(node.Input(data)))
                            : kind == "EMBEDDING_LOOKUP" && IsFloat(node.outputInfos[0].type);
  const size_t biasSlot = data == 0 ? 2 : 3;
  const auto isQuantized = [&](size_t i) {
    return node.OptionalInput(i) != nullptr && HasScale(*inputs[i], common::TypeOf(node.inputs[i]));
  };
  Value bias = nullptr;
  if (isProduct && isQuantized(data) && isQuantized(1) && node.OptionalInput(biasSlot) != nullptr &&
      !IsFloat(common::TypeOf(node.inputs[biasSlot]))) {
    bias = std::exchange(node.inputs[biasSlot], nullptr);
  }
  // Wide integers are sizes and indices, but for the biases that follow quantized weights.
  bool hasWeights = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == nullptr) continue;
    DataType type = node.inputs[i]->GetTensorInfo().type;
    if (!HasScale(*inputs[i], type) || (SizeOf(type) > 2 && !hasWeights)) continue;
    hasWeights = hasWeights || i > 0;
    const bool isAsOutput = KeepsIntegers(kind) && node.outputInfos[0].type == type && HasScale(*outputs[0], type);
    weft::Quantization quantization = QuantizationOf(isAsOutput ? *outputs[0] : *inputs[i]);
    // These kernels take no notice of the weights' zero point. The others refuse one, or use it.
    if (isConvolution && i == 1 && (isHybrid || (type == DataType::Int8 && kind != "CONV_2D")))
      std::ranges::fill(quantization.zeroPoints, 0);
    if (isHybrid && type == DataType::Uint8 && quantization.zeroPoints.front() == 0) {
      // Early converters wrote signed weights into unsigned tensors.
      type = DataType::Int8;
      node.inputs[i] = node.Add(BitCastDescriptor{type}, node.inputs[i]);
    }
    node.inputs[i] = Convert(node, DequantizeDescriptor{}, node.inputs[i], *inputs[i], type, std::move(quantization));
  }
  if (bias != nullptr) node.inputs[biasSlot] = DequantizeBias(node, bias, *inputs[data], *inputs[1]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    DataType& type = node.outputInfos[i].type;
    if (HasScale(*outputs[i], type) && SizeOf(type) <= 2) type = DataType::Float32;
  }
}

Value QuantizeResult(const Builder& builder, Value result, const TensorEntry& tensor, DataType type) {
  if (result->GetTensorInfo().type != DataType::Float32 || !HasScale(tensor, type)) return result;
  return Convert(builder, QuantizeDescriptor{type}, result, tensor, type, QuantizationOf(tensor));
}

void DeclareQuantization(OutputSlot& slot, const TensorEntry& tensor) {
  const DataType type = slot.GetTensorInfo().type;
  weft::Quantization quantization = QuantizationOf(tensor);
  if (!HasScale(tensor, type) || !HasUsableScales(&tensor)) return;
  CheckQuantization(quantization, type, slot.name);
  if (quantization.zeroPoints.size() == quantization.scales.size())
    weft::DeclareQuantization(slot, std::move(quantization));
}

Value MatchWeights(const Node& node, Value input, int64_t firstAxis) {
  // A Dequantize that bears no tensor's name is one that stands for the operator's own reading of integers.
  const auto isQuantized = [](Value value) {
    return value->GetLayer().GetType() == LayerType::Dequantize && value->name.empty();
  };
  const TensorInfo& info = input->GetTensorInfo();
  if (!isQuantized(node.Input(1)) || isQuantized(node.Input(0)) || info.shape.empty()) return input;
  Ints axes = AllAxes(info.shape.size());
  axes.erase(axes.begin(), axes.begin() + static_cast<ptrdiff_t>(ResolveAxis(firstAxis, axes.size())));
  Value scale = FindDynamicRange(node, input, axes).scale;
  Value steps = node.Add(QuantizeDescriptor{DataType::Int16, -255, 255}, {input, scale});
  return node.Add(DequantizeDescriptor{}, {steps, scale});
}

}  // namespace weft::tflite
