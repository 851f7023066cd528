// As in a mixture of experts, the rows are sorted by their group, whose product then gets one run of them.
#include "formats/onnx/block_weights.h"
#include "formats/onnx/experts.h"
#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/scope.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// One group's matrix. If the stack is dequantized from packed integers, so is the matrix.
Value WeightsOfGroup(const Node& node, Value stack, int64_t group) {
  Value matrix = node.Gather(stack, group);
  Body& body = node.GetScope().GetBody();
  const PackedSource* found = body.SourceOf(stack);
  const int64_t count = Volume(matrix->GetTensorInfo().shape);
  if (found == nullptr || found->scale == nullptr || count % found->packing.PerByte() != 0) return matrix;
  PackedSource source = *found;
  source.axis = PositionOf(stack, source.axis) - 1;
  if (source.axis < 0) return matrix;
  for (Value* parameter : {&source.scale, &source.zeroPoint, &source.offset}) {
    if (*parameter != nullptr && source.blockSize > 0) *parameter = node.Gather(*parameter, group);
  }
  const Tensor bytes = Tensor::Zeros({.shape = {count / source.packing.PerByte()}, .type = Uint8});
  const size_t size = bytes.info.ByteCount();
  node.GetScope().GetModel().expansion.ChargeBytes(size);
  CopyBytes(bytes.Data(), source.bytes->known.Data() + (static_cast<size_t>(group) * size), size);
  source.bytes = node.Constant(bytes);
  body.packedSources[matrix] = source;
  return matrix;
}

/// For a stack of open size, which can't be split at load. It copies a matrix for each row.
Value MultiplyByCopies(const Node& node, const MatMulDescriptor& product, Value rows, Value groups) {
  return node.Squeeze(node.Add(product, node.Unsqueeze(rows, 1), node.Gather(node.Input(1), groups)), 1);
}

Value MultiplyRuns(const Node& node, const MatMulDescriptor& product, Value rows, Value groups) {
  const int64_t count = SizeAt(node.Input(1), 0);
  Value lengths = CountChoices(node, groups, count);
  Producers results;
  for (Value run : OutputsOf(node.AddLayer(SplitDescriptor{.axis = 0, .count = count}, {rows, lengths}))) {
    Value weights = WeightsOfGroup(node, node.Input(1), std::ssize(results));
    Value packed = MultiplyByPacked(node, run, weights, product.transposeB);
    results.emplace_back(packed != nullptr ? packed : node.Add(product, run, weights));
  }
  return node.Add(ConcatDescriptor{0}, results);
}

Value GroupedMatMul(Node& node) {
  using enum ComparisonOperation;
  Value weights = node.Input(1);
  Value indices = node.Input(2);
  Require(RankOf(node.Input()) == 2 && RankOf(weights) == 3 && RankOf(indices) == 2 && !IsFloat(TypeOf(indices)),
          "it takes a matrix, a stack of matrices and a matrix of integers");
  const MatMulDescriptor product{.transposeB = node.GetFlag("transB")};
  Value choices = node.Size(indices, 1);
  indices = node.Reshape(node.Cast(indices, Int64), node.Join({node.Size(node.Input(), 0), choices}));
  Value groups = node.Reshape(indices, node.Product(node.Sizes(indices)));
  Value isInside = node.Binary(BinaryOperation::And, node.Compare(GreaterOrEqual, groups, 0),
                               node.Compare(Less, groups, node.Size(weights, 0)));
  node.AddLayer(AssertDescriptor{"an index of GroupedMatMul names no group"}, {isInside});

  const bool isSplit = weights->GetTensorInfo().IsFixed() && SizeAt(weights, 0) > 0;
  Value order = OrderOf(node, groups);
  Value rows = node.Gather(node.Input(), node.Over(order, node.Binary(BinaryOperation::Maximum, choices, 1)));
  Value sorted = (isSplit ? MultiplyRuns : MultiplyByCopies)(node, product, rows, node.Gather(groups, order));
  Value result = node.Gather(sorted, node.Reshape(OrderOf(node, order), node.Sizes(indices)));
  return node.OptionalInput(3) != nullptr ? node.Plus(result, node.Gather(node.Input(3), indices)) : result;
}

constexpr Lowering kLowerings[] = {{"GroupedMatMul", GroupedMatMul}};

}  // namespace

std::span<const Lowering> GroupedProductLowerings() { return kLowerings; }

}  // namespace weft::onnx
