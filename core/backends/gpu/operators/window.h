#pragma once

#include "backends/gpu/kernel.h"

namespace weft::gpu {

/// A WindowAxis, for a shader. Output o, tap t reads the input at o * stride + t * dilation - before.
struct WindowSizes {
  Size input;
  Size output;
  Size kernel;
  Size stride;
  Size dilation;
  Size before;
  Size after;
};

/// As WindowOf, with one for each spatial axis.
std::vector<WindowSizes> WindowSizesOf(const Operation& operation);

/// Statements that run `body` for each tap, for the output pixel `center`, which counts over the whole batch. The body
/// sees the `tap`, whether it `isInside` the input, and a `pixel` that can be read either way: with no branches, all
/// the loads are under way together. The output's coordinates stay defined, as `at0`, `at1`... A transposed window must
/// have no dilation.
std::string ForEachTap(wgsl::Shader& shader, const std::vector<WindowSizes>& window, const std::string& body,
                       bool isTransposed = false);

}  // namespace weft::gpu
