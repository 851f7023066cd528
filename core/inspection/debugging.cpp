#include "weft/debugging.h"

#include <algorithm>
#include <cmath>

#include "base/check.h"
#include "base/numbers.h"

namespace weft {
namespace {

std::string Describe(const DebugEvent& event) {
  if (event.layerName.empty()) return Text("output ", event.slotIndex, " of unnamed layer #", event.layerGuid);
  return Text("output ", event.slotIndex, " of layer '", event.layerName, "'");
}

Finding FaultAt(const DebugEvent& event, size_t index, const std::string& fault) {
  const Shape& shape = event.tensor.info.shape;
  Ints position(shape.size());
  auto rest = static_cast<int64_t>(index);
  for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) position[axis] = rest % shape[axis];
  return {event, index, Text(Describe(event), " at ", position, " is ", fault)};
}

/// The typical magnitude of a tensor's elements. An element near zero is mostly a difference of numbers of that size,
/// and has their rounding errors. It is a geometric mean, which a few outliers hardly move.
double ScaleOf(const std::vector<double>& values) {
  // Attention masks stand in for minus infinity with -10,000 or less.
  constexpr double kLeastUnmasked = -5000;
  double logarithms = 0;
  double count = 0;
  for (const double value : values) {
    if (value == 0 || value < kLeastUnmasked || !std::isfinite(value)) continue;
    logarithms += std::log(std::abs(value));
    ++count;
  }
  return count > 0 ? std::exp(logarithms / count) : 0;
}

double ScaleOf(const Ints& /*values*/) { return 0; }

bool Agree(double actual, double expected, Tolerance tolerance, double scale) {
  if (!std::isfinite(actual) || !std::isfinite(expected)) {
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  }
  return std::abs(actual - expected) <= tolerance.absolute + (tolerance.relative * std::max(std::abs(expected), scale));
}

bool Agree(int64_t actual, int64_t expected, Tolerance /*tolerance*/, double /*scale*/) { return actual == expected; }

template <class T>
std::optional<Finding> CompareElements(const DebugEvent& event, const Tensor& expected, Tolerance tolerance) {
  const std::vector<T> ours = Read<T>(event.tensor);
  const std::vector<T> theirs = Read<T>(expected);
  const double scale = ScaleOf(theirs);
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!Agree(ours[i], theirs[i], tolerance, scale))
      return FaultAt(event, i, Text(ours[i], ", but should be ", theirs[i]));
  }
  return std::nullopt;
}

}  // namespace

void NonFiniteFinder::operator()(const DebugEvent& event) {
  if (finding_ || !IsFloat(event.tensor.info.type)) return;
  const std::vector<double> values = Read<double>(event.tensor);
  const auto found = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (found == values.end()) return;
  finding_ = FaultAt(event, static_cast<size_t>(found - values.begin()), std::isnan(*found) ? "NaN" : "infinite");
}

DifferenceFinder::DifferenceFinder(std::vector<DebugEvent> expected, Tolerance tolerance) : tolerance_(tolerance) {
  if (!(tolerance.absolute >= 0) || !(tolerance.relative >= 0)) {
    Fail(ErrorCode::InvalidArgument, "a tolerance can't be negative or NaN");
  }
  for (DebugEvent& event : expected) expected_.emplace(std::move(event.tensorName), std::move(event.tensor));
}

void DifferenceFinder::operator()(const DebugEvent& event) {
  const auto entry = expected_.lower_bound(event.tensorName);
  if (finding_ || entry == expected_.end() || entry->first != event.tensorName) return;
  const Tensor expected = entry->second;
  expected_.erase(entry);
  hasCompared_ = true;
  const TensorInfo& info = event.tensor.info;
  if (info.shape != expected.info.shape || info.type != expected.info.type) {
    finding_ = {event, std::nullopt, Text(Describe(event), " is ", info, ", but should be ", expected.info)};
  } else {
    finding_ = (IsFloat(info.type) ? CompareElements<double> : CompareElements<int64_t>)(event, expected, tolerance_);
  }
}

const std::optional<Finding>& DifferenceFinder::GetFinding() const {
  if (!hasCompared_) Fail(ErrorCode::InvalidArgument, "the run reported no tensor with the name of an expected one");
  return finding_;
}

}  // namespace weft
