#pragma once

#include "interpreter.h"

namespace weft::testing {

/// The results that are right for one set of inputs.
///
/// No one tolerance fits: an error in the last bit grows without bound in a subtraction, and by a whole step in a
/// rounding. So where a result differs, the reference is run again with noise of a few last bits in each layer, and
/// each element may be off by a few times as much as the noise moved it.
class Expectation {
 public:
  Expectation(const Network& network, Tensors inputs);

  /// Empty if the results are right.
  std::string FindFault(const Tensors& results);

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
