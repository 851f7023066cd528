#include "layers/product_weights.h"

#include "base/float16.h"
#include "base/numbers.h"
#include "layers/quantize.h"

namespace weft {

bool HasNarrowWeights(const Operation& product) {
  return product.Has(kWeightScale) || product.Has(kWeightZeroPoint) ||
         (product.InputType() == DataType::Float32 && product.InputType(1) == DataType::Float16 &&
          product.inputs.size() > kWeightScale);
}

void InferProductTypes(Operation& product, void (*inferPlain)(Operation&)) {
  const bool isInteger = IsIntegerProduct(product);
  if (!HasNarrowWeights(product)) return (isInteger ? InferIntegerProduct : inferPlain)(product);
  const DataType weights = product.InputType(1);
  const auto isAbsentOr = [&](size_t input, DataType type) {
    return !product.Has(input) || product.InputType(input) == type;
  };
  const DataType sums = isInteger ? DataType::Int32 : DataType::Float32;
  Require(isAbsentOr(2, sums), "the bias must be ", sums);
  product.Output().info.type = sums;
  if (!product.Has(kWeightScale) && !product.Has(kWeightZeroPoint)) return;
  Require(IsByte(weights) && isAbsentOr(kWeightZeroPoint, weights),
          "weights with a scale or a zero point must be int8 or uint8, as the zero point is, but they are ", weights);
  Require(isInteger ? !product.Has(kWeightScale)
                    : product.InputType() == DataType::Float32 && isAbsentOr(kWeightScale, DataType::Float32),
          "the weights' scale and the input must be float32, unless there is no scale and the sums are int32");
}

void CheckWeightParameters(const Operation& product) {
  const TensorInfo& weights = product.Input(1).info;
  for (const size_t input : {kWeightScale, kWeightZeroPoint}) {
    if (!product.Has(input)) continue;
    Require(
        MayBeEqual({.shape = BroadcastShapes(weights.shape, product.InputShape(input)), .type = weights.type}, weights),
        product.Input(input).info, " must broadcast to the weights, ", weights);
  }
}

Reals ReadWeights(const Operation& product) {
  if (!product.Has(kWeightScale) && !product.Has(kWeightZeroPoint)) return Read<double>(product.Input(1));
  return DequantizeElements(product.Input(1), product.inputs[kWeightScale], product.inputs[kWeightZeroPoint]);
}

Tensor WeightsAsFloats(const Operation& product) {
  const Tensor& weights = product.Input(1);
  if (!HasNarrowWeights(product)) return weights;
  if (weights.info.type != DataType::Float16) return MakeTensor({.shape = weights.info.shape}, ReadWeights(product));
  const Tensor floats = Tensor::Zeros({.shape = weights.info.shape});
  WidenFloat16(weights.Elements<const uint16_t>(), floats.Elements<float>().data());
  return floats;
}

size_t OutputAxisOfWeights(const Layer& product) {
  const auto* flags = product.GetDescriptor().If<MatMulDescriptor>();
  return flags != nullptr && !flags->transposeB ? 1 : 0;
}

}  // namespace weft
