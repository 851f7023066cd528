#include "gpu/agreement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numbers.h"
#include "base/text.h"

namespace weft::js {
namespace {

// An element's error is a share of its own size, or of its tensor's if that is more.
constexpr double kMostError = 0.01;
/// As a root of the mean square. Among whole numbers it lets one in 100 differ, and the next lets one in 1,000.
constexpr double kMostCoarseError = 0.1;
constexpr double kMostWholeError = 0.032;
/// A tensor that is smaller than this may be nothing but rounding errors.
constexpr double kLeastFloatScale = 1e-4;
/// A step or two of a quantized result is no disagreement.
constexpr double kLeastQuantizedScale = 20;

/// The root of the mean square, without the huge values with which masks stand in for minus infinity.
double ScaleOf(const std::vector<double>& values, double centre) {
  constexpr double kLeastUnmasked = -5000;
  double squares = 0;
  for (const double value : values) {
    if (std::isfinite(value) && value > kLeastUnmasked) squares += (value - centre) * (value - centre);
  }
  return std::sqrt(squares / static_cast<double>(values.size()));
}

bool IsNarrow(DataType type) { return SizeOf(type) <= 2 && type != DataType::Bool; }

}  // namespace

bool IsCoarse(Network network) {
  network.InferTensorInfos();
  for (const Layer* layer : network.GetLayers()) {
    // An image that comes as bytes is exact.
    if (layer->GetType() == LayerType::Input) continue;
    for (size_t slot = 0; slot < layer->GetNumOutputSlots(); ++slot) {
      if (IsNarrow(layer->GetOutputSlot(slot).GetTensorInfo().type)) return true;
    }
  }
  return false;
}

std::string FindDisagreement(const Tensor& actual, const Tensor& expected, bool isCoarse) {
  if (actual.info.shape != expected.info.shape) return Text("is ", actual.info, ", and not ", expected.info);
  const std::vector<double> ours = Read<double>(actual);
  const std::vector<double> theirs = Read<double>(expected);
  if (ours.empty()) return {};
  const auto count = static_cast<double>(ours.size());

  const bool isFloat = IsFloat(expected.info.type);
  const bool isQuantized = !isFloat && IsNarrow(expected.info.type);
  // The mean stands for the zero point.
  const double centre = isQuantized ? std::accumulate(theirs.begin(), theirs.end(), 0.0) / count : 0;
  const double scale = std::max(ScaleOf(theirs, centre), isFloat ? kLeastFloatScale : kLeastQuantizedScale);

  double squares = 0;
  double worst = 0;
  size_t worstAt = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    double error = 1;
    if (isFloat || isQuantized) error = std::abs(ours[i] - theirs[i]) / std::max(std::abs(theirs[i] - centre), scale);
    if (std::isnan(error)) error = INFINITY;
    squares += error * error;
    if (error > worst) std::tie(worst, worstAt) = std::pair(error, i);
  }
  const double mean = std::sqrt(squares / count);
  bool agrees = isFloat ? worst <= kMostError : mean <= kMostWholeError;
  if (isCoarse || isQuantized) agrees = mean <= kMostCoarseError;
  return agrees ? "" : Text("is ", ours[worstAt], " at element ", worstAt, ", and not ", theirs[worstAt]);
}

}  // namespace weft::js
