#pragma once

#include <cstdint>

#include "weft/enumeration.h"

// A layer called Name has a NameDescriptor in descriptors.h and a kNameLayer in its own file in core/layers.
// clang-format off
#define WEFT_OPERATOR_LAYERS(X) \
  X(Activation)                 \
  X(Attention)                  \
  X(Broadcast)                  \
  X(Cast)                       \
  X(Concat)                     \
  X(Convolution)                \
  X(Custom)                     \
  X(ElementwiseBinary)          \
  X(ElementwiseUnary)           \
  X(FullyConnected)             \
  X(Gather)                     \
  X(LayerNormalization)         \
  X(MatMul)                     \
  X(Normalization)              \
  X(Pad)                        \
  X(Permute)                    \
  X(Pooling)                    \
  X(Reduce)                     \
  X(Reshape)                    \
  X(Resize)                     \
  X(Shape)                      \
  X(Slice)                      \
  X(Softmax)                    \
  X(Split)                      \
  X(Squeeze)                    \
  X(Transpose)                  \
  X(TransposeConvolution)       \
  X(Unsqueeze)

#define WEFT_LAYERS(X) X(Input) X(Output) X(Constant) X(Debug) WEFT_OPERATOR_LAYERS(X)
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
