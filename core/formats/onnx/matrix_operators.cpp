#include <cmath>

#include "formats/onnx/block_weights.h"
#include "formats/onnx/einsum.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

Value Gemm(Node& node) {
  node.Ignore("broadcast");
  const bool isList = node.Input()->GetTensorInfo().shape.size() == 1;
  const MatMulDescriptor product{node.GetFlag("transA") && !isList, node.GetFlag("transB")};
  const double alpha = node.GetReal("alpha", 1);
  const double beta = node.GetReal("beta", 1);
  for (size_t index = node.Opset() < 29 ? 0 : 1; index < 2; ++index) {
    const TensorInfo& info = node.Input(index)->GetTensorInfo();
    Require(!info.hasRank || info.shape.size() == 2, "input ", index, " must be a matrix, but is ", info);
  }
  // A sum of integers is cut to a whole number only at the end.
  const DataType type = TypeOf(node.Input());
  const bool hasFractions = !IsFloat(type) && (alpha != std::floor(alpha) || beta != std::floor(beta));
  const auto scaled = [&](Value term, double factor) {
    if (hasFractions) term = node.Cast(term, DataType::Float64);
    return factor == 1 ? term : node.Times(term, factor);
  };
  Value bias = beta != 0 && node.NonEmptyInput(2) != nullptr ? scaled(node.Input(2), beta) : nullptr;
  Value packed =
      product.transposeA ? nullptr : MultiplyByPacked(node, node.Input(0), node.Input(1), product.transposeB);
  if (packed == nullptr && alpha == 1 && !hasFractions) return node.Add(product, node.Input(0), node.Input(1), bias);
  Value result = scaled(packed != nullptr ? packed : node.Add(product, node.Input(0), node.Input(1)), alpha);
  return node.Cast(bias != nullptr ? node.Plus(result, bias) : result, type);
}

Value MatMul(Node& node) {
  Value packed = MultiplyByPacked(node, node.Input(0), node.Input(1), false);
  return packed != nullptr ? packed : node.Add(MatMulDescriptor{}, node.Input(0), node.Input(1));
}

constexpr Lowering kLowerings[] = {
    {"Einsum", Einsum},
    {"Gemm", Gemm},
    {"MatMul", MatMul},
};

}  // namespace

std::span<const Lowering> MatrixLowerings() { return kLowerings; }

}  // namespace weft::onnx
