// Which operator runs which layer.
#include <algorithm>

#include "backends/gpu/operator.h"
#include "fusion/links.h"
#include "optimizer/support/rewriting.h"

// A layer goes to the first of its type's that supports it. Each is defined in operators/.
// clang-format off
#define WEFT_GPU_OPERATORS(X)                  \
  X(Attention, kAttentionOperator)             \
  X(BitCast, kIntegerOperator)                 \
  X(BlockMatMul, kBlockProductOperator)        \
  X(Broadcast, kBroadcastOperator)             \
  X(Cast, kIntegerOperator)                    \
  X(Comparison, kIntegerOperator)              \
  X(Concat, kConcatOperator)                   \
  X(Convolution, kDepthwiseOperator)           \
  X(Convolution, kConvolutionOperator)         \
  X(Cumulative, kCumulativeOperator)           \
  X(ElementwiseBinary, kIntegerOperator)       \
  X(ElementwiseUnary, kIntegerOperator)        \
  X(Fourier, kFourierOperator)                 \
  X(FullyConnected, kMatrixProductOperator)    \
  X(Gather, kGatherOperator)                   \
  X(GatherNd, kGatherNdOperator)               \
  X(GridSample, kGridSampleOperator)           \
  X(LayerNormalization, kNormalizeOperator)    \
  X(MatMul, kMatrixProductOperator)            \
  X(Normalization, kLocalNormalizationOperator) \
  X(Pad, kPadOperator)                         \
  X(Permute, kTransposeOperator)               \
  X(Pooling, kGlobalPoolingOperator)           \
  X(Pooling, kPoolingOperator)                 \
  X(Recurrent, kRecurrentOperator)             \
  X(Reduce, kShortReduceOperator)              \
  X(Reduce, kReduceOperator)                   \
  X(Resize, kAntialiasedResizeOperator)        \
  X(Resize, kResizeOperator)                   \
  X(RoiAlign, kRoiAlignOperator)               \
  X(Scatter, kScatterOperator)                 \
  X(Select, kIntegerOperator)                  \
  X(Slice, kSliceOperator)                     \
  X(Softmax, kShortSoftmaxOperator)            \
  X(Softmax, kNormalizeOperator)               \
  X(Split, kCopiesOperator)                    \
  X(TopK, kTopKOperator)                       \
  X(Transpose, kTransposeOperator)             \
  X(TransposeConvolution, kDepthwiseOperator)  \
  X(TransposeConvolution, kConvolutionOperator) \
  X(TreeEnsemble, kTreeEnsembleOperator)       \
  X(UpdateCache, kCopiesOperator)
// clang-format on

namespace weft::gpu {

#define WEFT_DECLARE(Type, kOperator) extern const Operator kOperator;  // NOLINT(readability-redundant-declaration)
WEFT_GPU_OPERATORS(WEFT_DECLARE)
#undef WEFT_DECLARE

const Operator* FindOperator(const Operation& operation) {
#define WEFT_ENTRY(Type, kOperator) {LayerType::Type, &(kOperator)},
  static constexpr std::pair<LayerType, const Operator*> kOperators[] = {WEFT_GPU_OPERATORS(WEFT_ENTRY)};
#undef WEFT_ENTRY
  const Layer& layer = *operation.layer;
  if (fusion::IsChainable(layer) || !HasPlainTensors(operation)) return nullptr;
  for (const auto& [type, kind] : kOperators) {
    if (type == layer.GetType() && (kind->acceptsUnknownRank || HasRanks(layer)) && kind->supports(operation))
      return kind;
  }
  return nullptr;
}

}  // namespace weft::gpu
