#include "formats/onnx/einsum.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

Value Gemm(Node& node) {
  node.Ignore("broadcast");
  const MatMulDescriptor product{node.GetFlag("transA"), node.GetFlag("transB")};
  const double alpha = node.GetReal("alpha", 1);
  const double beta = node.GetReal("beta", 1);
  for (const size_t index : {0, 1}) {
    const TensorInfo& info = node.Input(index)->GetTensorInfo();
    Require(!info.hasRank || info.shape.size() == 2, "input ", index, " must be a matrix, but is ", info);
  }
  Value bias = beta != 0 ? node.NonEmptyInput(2) : nullptr;
  if (bias != nullptr && beta != 1) bias = node.Times(bias, beta);
  if (alpha == 1) return node.Add(product, node.Input(0), node.Input(1), bias);
  Value scaled = node.Times(node.Add(product, node.Input(0), node.Input(1)), alpha);
  return bias != nullptr ? node.Plus(scaled, bias) : scaled;
}

constexpr Lowering kLowerings[] = {
    {"Einsum", Einsum},
    {"Gemm", Gemm},
    {"MatMul", [](Node& node) { return node.Add(MatMulDescriptor{}, node.Input(0), node.Input(1)); }},
};

}  // namespace

std::span<const Lowering> MatrixLowerings() { return kLowerings; }

}  // namespace weft::onnx
