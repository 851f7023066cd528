// The operators that few models use, and the rare modes of common ones. A new file of lowerings needs one line in the
// list below.
#pragma once

#include "formats/tflite/operators.h"

namespace weft::tflite {

// clang-format off
#define WEFT_RARE_TFLITE_LOWERINGS(X) \
  X(Audio)                            \
  X(Composite)                        \
  X(MediaPipe)                        \
  X(PackedWeight)                     \
  X(Recurrent)                        \
  X(StableHlo)                        \
  X(TensorFlow)                       \
  X(Variable)
// clang-format on

#define WEFT_DECLARE(Name) std::span<const Lowering> Name##Lowerings();
WEFT_RARE_TFLITE_LOWERINGS(WEFT_DECLARE)
#undef WEFT_DECLARE

std::vector<const Lowering*> ListRareLowerings();
/// Null if there is none. One with the name of a common lowering takes its place, and may call it.
const Lowering* FindRareLowering(std::string_view name);
std::unique_ptr<RareParts> MakeRareParts();

}  // namespace weft::tflite
