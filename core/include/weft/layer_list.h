#pragma once

#include <cstdint>

#include "weft/enumeration.h"

// A layer called Name has a NameDescriptor in descriptors.h and a kNameLayer in its own file in core/layers.
// clang-format off
#define WEFT_OPERATOR_LAYERS(X) \
  X(Activation)                 \
  X(Assert)                     \
  X(Attention)                  \
  X(BitCast)                    \
  X(BlockMatMul)                \
  X(Broadcast)                  \
  X(Cast)                       \
  X(Comparison)                 \
  X(Concat)                     \
  X(Convolution)                \
  X(Cumulative)                 \
  X(Custom)                     \
  X(Dequantize)                 \
  X(ElementwiseBinary)          \
  X(ElementwiseUnary)           \
  X(Fourier)                    \
  X(FullyConnected)             \
  X(Gather)                     \
  X(GatherNd)                   \
  X(GridSample)                 \
  X(If)                         \
  X(LayerNormalization)         \
  X(Loop)                       \
  X(MatMul)                     \
  X(NonMaxSuppression)          \
  X(NonZero)                    \
  X(Normalization)              \
  X(Pad)                        \
  X(Permute)                    \
  X(Pooling)                    \
  X(Quantize)                   \
  X(Random)                     \
  X(Recurrent)                  \
  X(Reduce)                     \
  X(Reshape)                    \
  X(Resize)                     \
  X(RoiAlign)                   \
  X(Scatter)                    \
  X(Select)                     \
  X(Shape)                      \
  X(Slice)                      \
  X(Softmax)                    \
  X(Split)                      \
  X(Squeeze)                    \
  X(TopK)                       \
  X(Transpose)                  \
  X(TransposeConvolution)       \
  X(TreeEnsemble)               \
  X(Unique)                     \
  X(Unsqueeze)                  \
  X(UpdateCache)

#define WEFT_LAYERS(X) X(Input) X(Output) X(Constant) X(Debug) X(MemCopy) WEFT_OPERATOR_LAYERS(X)
// clang-format on

namespace weft {

enum class LayerType : uint8_t {
#define WEFT_ENUMERATOR(Name) Name,
  WEFT_LAYERS(WEFT_ENUMERATOR)
#undef WEFT_ENUMERATOR
};

inline constexpr LayerType kLayerTypes[] = {
#define WEFT_ELEMENT(Name) LayerType::Name,
    WEFT_LAYERS(WEFT_ELEMENT)
#undef WEFT_ELEMENT
};

/// "Convolution". Files and JavaScript use this name: the numbers change as layers are added.
std::string_view NameOf(LayerType type);

}  // namespace weft
