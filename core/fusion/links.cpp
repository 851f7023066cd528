#include "fusion/links.h"

#include <algorithm>

#include "graph/inference.h"
#include "layers/pad.h"

namespace weft::fusion {
namespace {

DataType TypeOfInput(const Layer& layer, size_t slot) { return layer.GetSource(slot)->GetTensorInfo().type; }

/// A program holds such integers as floats, exactly.
bool IsSmallInteger(DataType type) { return !IsFloat(type) && type != DataType::Bool && SizeOf(type) <= 2; }

bool HasSmallZeroPoint(const Layer& layer) {
  return layer.GetSource(2) == nullptr || IsSmallInteger(TypeOfInput(layer, 2)) ||
         TypeOfInput(layer, 2) == DataType::Int32;
}

/// No uint8 index can fall outside a table of 256.
bool IsLookup(const Layer& layer) {
  if (layer.GetType() != LayerType::Gather || TypeOfInput(layer, 1) != DataType::Uint8) return false;
  const Tensor& table = layer.GetSource(0)->known;
  return layer.GetSource(0)->GetLayer().GetType() == LayerType::Constant && table.info.shape == Shape{256} &&
         (table.info.type == DataType::Float32 || IsSmallInteger(table.info.type));
}

bool IsChainableConversion(const Layer& layer) {
  const LayerType type = layer.GetType();
  if (type == LayerType::Quantize) return TypeOfInput(layer, 0) == DataType::Float32 && HasSmallZeroPoint(layer);
  if (type != LayerType::Dequantize && type != LayerType::Cast) return IsLookup(layer);
  const DataType result = layer.GetOutputSlot().GetTensorInfo().type;
  if (result != DataType::Float32)
    return (result == DataType::Bool || result == DataType::Float16) && TypeOfInput(layer, 0) == DataType::Float32;
  if (TypeOfInput(layer, 0) == DataType::Float16) return true;
  if (TypeOfInput(layer, 0) == DataType::Int32 || TypeOfInput(layer, 0) == DataType::Bool)
    return layer.GetSource(2) == nullptr;
  return IsSmallInteger(TypeOfInput(layer, 0)) && HasSmallZeroPoint(layer);
}

}  // namespace

bool IsLogic(const Layer& layer) {
  using enum BinaryOperation;
  const auto* unary = layer.GetDescriptor().If<ElementwiseUnaryDescriptor>();
  const auto* binary = layer.GetDescriptor().If<ElementwiseBinaryDescriptor>();
  const bool isLogic =
      (unary != nullptr && unary->operation == UnaryOperation::Not) ||
      (binary != nullptr && (binary->operation == And || binary->operation == Or || binary->operation == Xor));
  return isLogic && TypeOfInput(layer, 0) == DataType::Bool;
}

bool IsChainable(const Layer& layer) {
  if (IsChainableConversion(layer)) return true;
  const LayerType type = layer.GetType();
  if (type == LayerType::Comparison || type == LayerType::Select) return TypeOfInput(layer, 1) == DataType::Float32;
  if (type != LayerType::Activation && type != LayerType::ElementwiseUnary && type != LayerType::ElementwiseBinary)
    return false;
  return TypeOfInput(layer, 0) == DataType::Float32 || IsLogic(layer);
}

bool IsChannelPad(const Layer& layer) {
  const auto amounts = FindZeroPadding(layer);
  if (!amounts || amounts->empty()) return false;
  const TensorInfo& input = layer.GetSource(0)->GetTensorInfo();
  if (input.type != DataType::Float32 || !input.IsFixed() || input.ElementCount() == 0) return false;
  return amounts->back().before == 0 && amounts->back().after > 0 &&
         std::ranges::count(*amounts, PadAmount{}) == std::ssize(*amounts) - 1;
}

}  // namespace weft::fusion
