// MatMul and FullyConnected.
#include <algorithm>

#include "backends/gpu/operators/products/sides.h"
#include "backends/gpu/operators/strided.h"

namespace weft::gpu {
namespace {

/// Of two sizes that are equal.
Size BestKnown(Size a, Size b) { return b.IsFixed() || (b.IsMultipleOf(4) && !a.IsFixed()) ? b : a; }

/// A side as [...batch, lines, depth], or with `isTurned` [...batch, depth, lines].
struct Operand {
  Operand(Sizes sizes, bool turned)
      : batch(std::move(sizes)), depth(batch.back()), isTurned(turned && batch.size() > 1) {
    batch.pop_back();
    if (batch.empty()) return;
    lines = batch.back();
    batch.pop_back();
    if (isTurned) std::swap(lines, depth);
    isTurned &= !lines.Is(1);
  }

  Matrix ToMatrix(Kernel& kernel, const Sizes& resultBatch) const {
    Strided start{resultBatch, Sizes(resultBatch.size(), 0)};
    Size stride = lines * depth;
    for (size_t back = 1; back <= std::min(batch.size(), resultBatch.size()); ++back) {
      const Size size = batch[batch.size() - back];
      if (!size.Is(1))
        start.strides[resultBatch.size() - back] = size.IsFixed() ? stride : stride.ZeroIf(size.Now() == 1);
      stride = stride * size;
    }
    return {lines, depth, isTurned ? 1 : depth, isTurned ? lines : 1,
            resultBatch.empty() ? "0u" : start.Simplified().IndexOf(kernel)};
  }

  Sizes batch;
  Size lines = 1;
  Size depth;
  bool isTurned;
};

struct Operands {
  Operands(const MatMulDescriptor* flags, const Sizes& a, const Sizes& b, const Sizes& result)
      : input(flags != nullptr ? a : Sizes{a[0], Volume(a, 1)}, flags != nullptr && flags->transposeA),
        weights(b, flags != nullptr && !flags->transposeB) {
    input.depth = weights.depth = BestKnown(input.depth, weights.depth);
    batch.assign(result.begin(), result.begin() + static_cast<int>(std::max(input.batch.size(), weights.batch.size())));
    // All that meets the same weights is one tall matrix.
    if (Volume(weights.batch).Is(1) && !input.isTurned) {
      input.lines = input.lines * Volume(input.batch);
      batch.clear();
    }
  }

  Product ToProduct() const {
    const auto costOf = [](Size contiguous) { return contiguous.IsMultipleOf(4) ? 1 : 4; };
    return {.batch = Volume(batch),
            .rows = input.lines,
            .depth = input.depth,
            .columns = weights.lines,
            .inputCost = costOf(input.isTurned ? 1 : input.depth),
            .weightCost = costOf(weights.isTurned ? weights.lines : weights.depth),
            .areWeightsAcross = weights.isTurned,
            .mayHaveOneRow = MayBeFew(input.lines)};
  }

  Operand input;
  Operand weights;
  Sizes batch;
};

void Plan(Planner& planner, const Operation& operation) {
  const Operands operands(operation.descriptor.If<MatMulDescriptor>(), planner.SizesOf(operation.Input(0)),
                          planner.SizesOf(operation.Input(1)), planner.SizesOf(operation.Output()));
  const Product product = operands.ToProduct();
  PlanProduct(planner, operation, product, [&](Kernel& kernel, int) {
    const Matrix weights = operands.weights.ToMatrix(kernel, operands.batch);
    const auto defineWeights = product.areWeightsAcross ? DefineAcross : DefineAlong;
    return ProductCode{
        .input = DefineAlong(kernel, operation.Input(0), operands.input.ToMatrix(kernel, operands.batch)),
        .weights = Dequantize(kernel, operation, product, defineWeights(kernel, operation.Input(1), weights)),
        .locateResult = DefineDenseResults(kernel, product)};
  });
}

double CountReads(const Operation& operation, size_t slot) {
  const Operands operands(operation.descriptor.If<MatMulDescriptor>(), GuessSizes(operation.Input(0)),
                          GuessSizes(operation.Input(1)), GuessSizes(operation.Output()));
  const Product product = operands.ToProduct();
  const int64_t ownBatch = Volume((slot == 0 ? operands.input : operands.weights).batch).Now();
  return CountProductReads(product, slot) * static_cast<double>(std::max<int64_t>(product.batch.Now() / ownBatch, 1));
}

}  // namespace

extern const Operator kMatrixProductOperator = {
    .supports = CanMultiply, .plan = Plan, .countReads = CountReads, .allowsShortcut = MultipliesBytes};

}  // namespace weft::gpu
