// What is settled at load for a convolution by Winograd's method: how many points, and the weights at them.
#pragma once

#include "backends/accelerated/convolution.h"

namespace weft::accelerated {

/// The method along one axis. With one tap there is one point and one output.
struct WinogradAxis {
  WinogradAxis(int64_t kernel, int wanted)
      : taps(Narrow(kernel)), points(kernel == 1 ? 1 : wanted), outputs(points - taps + 1) {}

  int taps;
  int points;
  int outputs;
};

struct WinogradMethod {
  WinogradAxis y;
  WinogradAxis x;

  int64_t Points() const { return int64_t{y.points} * x.points; }
};

/// Nothing where the method doesn't apply or wouldn't be faster.
std::optional<WinogradMethod> ChooseWinogradMethod(const Operation& operation, const Filter& filter);

/// The panels of each point in turn.
Tensor TransformWeights(const Filter& filter, const WinogradMethod& method);

}  // namespace weft::accelerated
