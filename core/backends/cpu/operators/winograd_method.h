// What is settled for a convolution by Winograd's method: how many points, and the weights at them.
#pragma once

#include <algorithm>

#include "backends/cpu/operators/convolution.h"

namespace weft::cpu {

/// The method along one axis. With one tap there is one point and one output.
struct WinogradAxis {
  WinogradAxis(int64_t segmentTaps, int wanted, int64_t tapSpacing)
      : taps(Narrow(segmentTaps)), points(taps == 1 ? 1 : wanted), outputs(points - taps + 1), dilation(tapSpacing) {}

  /// Outputs that are `dilation` apart read inputs that are as far apart, so each such phase is tiled on its own.
  int64_t CountPhases(int64_t size) const { return std::min(dilation, size); }
  int64_t TilesPerPhase(int64_t size) const { return DivideRoundingUp(DivideRoundingUp(size, dilation), outputs); }
  int64_t CountTiles(int64_t size) const { return CountPhases(size) * TilesPerPhase(size); }
  int64_t FirstOutput(int64_t phase, int64_t tile) const { return phase + (tile * outputs * dilation); }
  /// How many of a phase's outputs there are from `first` on.
  int64_t CountLeft(int64_t first, int64_t size) const {
    return DivideRoundingUp(std::max<int64_t>(size - first, 0), dilation);
  }

  int taps;
  int points;
  int outputs;
  int64_t dilation;
};

struct WinogradMethod {
  WinogradAxis y;
  WinogradAxis x;
  /// A long filter is cut into segments of `x.taps`, whose inputs lie side by side at each point, like more channels.
  int64_t segments;

  int64_t Points() const { return int64_t{y.points} * x.points; }
};

/// Nothing where the method doesn't apply or wouldn't be faster, for an output of this shape.
std::optional<WinogradMethod> ChooseWinogradMethod(const Operation& operation, const Filter& filter,
                                                   const Shape& output, bool transformsInEachRun);

/// Weights are up to 4 times the size at the points. Whether it is better to take them there in each run than to keep
/// that.
bool ShouldTransformInEachRun(const Operation& operation, const Filter& filter, const WinogradMethod& method);

/// Turns the filter's packed weights into the method's: a set of panels for each point, one after another.
Tensor TransformWeights(const Filter& filter, const Tensor& panels, const WinogradMethod& method);
/// Schedules that transform for each run, and returns the scratch memory that it fills.
Address ScheduleTransform(Schedule& schedule, const Filter& filter, Address panels, const WinogradMethod& method);

}  // namespace weft::cpu
