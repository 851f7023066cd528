#include "verdict.h"

#include <algorithm>
#include <cmath>

#include "base/check.h"
#include "base/numbers.h"
#include "base/shape.h"

namespace weft::testing {
namespace {

constexpr int kUsualNoisyRuns = 8;
/// A rounding that the backend tips may be one that few noisy runs tip.
constexpr int kMostNoisyRuns = 200;
constexpr double kSlackPerNoise = 3;

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : std::numeric_limits<double>::infinity();
}

/// A negative number that is cast to uint64 would lose its last bits in a double.
Reals NumbersOf(const Tensor& tensor) {
  Tensor numbers = tensor;
  if (tensor.info.type == DataType::Uint64) numbers.info.type = DataType::Int64;
  return Read<double>(numbers);
}

std::string CompareResult(size_t index, const Tensor& result, const Tensor& expected, const Reals& slack) {
  if (result.info.shape != expected.info.shape || result.info.type != expected.info.type)
    return Text("output ", index, " is ", result.info, ", not ", expected.info);
  const Reals a = NumbersOf(result);
  const Reals b = NumbersOf(expected);
  // A double would hide the last bits of an int64.
  const bool isWhole = !IsFloat(result.info.type);
  const Ints wholeA = isWhole ? Read<int64_t>(result) : Ints();
  const Ints wholeB = isWhole ? Read<int64_t>(expected) : Ints();
  for (size_t i = 0; i < a.size(); ++i) {
    if (Distance(a[i], b[i]) <= slack[i] && (!isWhole || slack[i] > 0 || wholeA[i] == wholeB[i])) continue;
    return Text("element ", i, " of output ", index, ", ", result.info, ", is ", a[i], ", not ", b[i], " give or take ",
                slack[i]);
  }
  return {};
}

}  // namespace

std::string Leniency::Describe() const {
  return Text(widenedChecks, " of ", checks, " checks took over ", kUsualNoisyRuns, " noisy runs, ", droppedOutputs,
              " of ", outputs, " outputs were dropped, and ", unboundedElements, " of ", elements,
              " elements had no bound");
}

bool Leniency::IsWithinCaps() const {
  return widenedChecks <= checks / 200 && droppedOutputs <= outputs / 1000 && unboundedElements <= elements / 100'000;
}

Expectation::Expectation(const Network& network, Tensors inputs)
    : network_(&network), inputs_(std::move(inputs)), expected_(Interpret(network, inputs_)) {
  for (const Tensor& tensor : expected_) {
    Reals& slack = slack_.emplace_back(Read<double>(tensor));
    for (double& each : slack)
      each = IsFloat(tensor.info.type) && std::isfinite(each) ? (1e-6 * std::abs(each)) + 1e-30 : 0;
  }
}

std::string Expectation::FindFault(const Tensors& results, Leniency& leniency) {
  std::string fault = Compare(results);
  for (; !fault.empty() && noisyRuns_ < kMostNoisyRuns; ++noisyRuns_) {
    AllowForNoise();
    fault = Compare(results);
  }
  ++leniency.checks;
  leniency.widenedChecks += noisyRuns_ > kUsualNoisyRuns ? 1 : 0;
  for (size_t i = 0; i < expected_.size(); ++i) {
    ++leniency.outputs;
    leniency.droppedOutputs += slack_[i].size() != expected_[i].info.ElementCount() ? 1 : 0;
    leniency.elements += std::ssize(slack_[i]);
    leniency.unboundedElements += std::ranges::count(slack_[i], std::numeric_limits<double>::infinity());
  }
  return fault;
}

std::string Expectation::Compare(const Tensors& results) const {
  for (size_t i = 0; i < expected_.size(); ++i) {
    if (slack_[i].size() != expected_[i].info.ElementCount()) continue;
    if (std::string fault = CompareResult(i, results.at(i), expected_[i], slack_[i]); !fault.empty()) return fault;
  }
  return {};
}

void Expectation::AllowForNoise() {
  Tensors noisy;
  try {
    noisy = Interpret(*network_, inputs_, &noise_);
  } catch (const Error&) {
    return;  // It changed a size that others have to match.
  }
  for (size_t i = 0; i < expected_.size(); ++i) {
    if (noisy[i].info.shape != expected_[i].info.shape) slack_[i].clear();
    const Reals a = NumbersOf(noisy[i]);
    const Reals b = NumbersOf(expected_[i]);
    for (size_t j = 0; j < slack_[i].size(); ++j)
      slack_[i][j] = std::max(slack_[i][j], kSlackPerNoise * Distance(a[j], b[j]));
  }
}

std::string FindDifference(const Tensors& results, const Tensors& others) {
  for (size_t i = 0; i < others.size(); ++i) {
    const Reals none(others[i].info.ElementCount());
    if (std::string fault = CompareResult(i, results.at(i), others[i], none); !fault.empty()) return fault;
  }
  return {};
}

}  // namespace weft::testing
