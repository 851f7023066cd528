#pragma once

#include "interpreter.h"

namespace weft::testing {

/// How often a result was let through on more than the usual tolerance. Each is capped, so that it can't hide a fault.
struct Leniency {
  /// Counted for each set of inputs and each target.
  int64_t checks = 0;
  /// Those that passed only after more than the usual number of noisy runs.
  int64_t widenedChecks = 0;
  int64_t outputs = 0;
  /// Those that were not compared, since noise changes their shape.
  int64_t droppedOutputs = 0;
  int64_t elements = 0;
  /// Those whose tolerance was infinite, since noise decides whether they are finite.
  int64_t unboundedElements = 0;

  std::string Describe() const;
  bool IsWithinCaps() const;
};

/// The results that are right for one set of inputs.
///
/// No one tolerance fits: an error in the last bit grows without bound in a subtraction, and by a whole step in a
/// rounding. So where a result differs, the reference is run again with noise of a few last bits in each layer, and
/// each element may be off by a few times as much as the noise moved it.
class Expectation {
 public:
  Expectation(const Network& network, Tensors inputs);

  /// Empty if the results are right.
  std::string FindFault(const Tensors& results, Leniency& leniency);

 private:
  std::string Compare(const Tensors& results) const;
  void AllowForNoise();

  const Network* network_;
  Tensors inputs_;
  Tensors expected_;
  /// For each element of each result. Empty where the noise changed the shape.
  std::vector<Reals> slack_;
  Dice noise_{0};
  int noisyRuns_ = 0;
};

/// Empty if they have the same bits, but for those inside a NaN.
std::string FindDifference(const Tensors& results, const Tensors& others);

}  // namespace weft::testing
