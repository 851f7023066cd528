// The operators that few models use, and the rare modes of common ones. A new file of lowerings needs one line in the
// list below.
#pragma once

#include "formats/onnx/operators.h"

namespace weft::onnx {

// clang-format off
#define WEFT_RARE_ONNX_LOWERINGS(X) \
  X(BitPacking)                     \
  X(CausalConv)                     \
  X(ContainerFlow)                  \
  X(Decoder)                        \
  X(DeformConv)                     \
  X(Feature)                        \
  X(Gguf)                           \
  X(GroupedProduct)                 \
  X(LinearAttention)                \
  X(LinearModel)                    \
  X(Math)                           \
  X(Moving)                         \
  X(OpenSequence)                   \
  X(RoiPool)                        \
  X(Sampling)                       \
  X(SupportVector)                  \
  X(Tree)                           \
  /* In the order of their names. */
// clang-format on

#define WEFT_DECLARE(Name) std::span<const Lowering> Name##Lowerings();
WEFT_RARE_ONNX_LOWERINGS(WEFT_DECLARE)
#undef WEFT_DECLARE

std::vector<const Lowering*> ListRareLowerings();
/// Null if there is none. One with the name of a common lowering takes its place, and may call it.
const Lowering* FindRareLowering(std::string_view name);

}  // namespace weft::onnx
