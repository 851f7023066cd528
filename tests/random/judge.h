#pragma once

#include "draft.h"
#include "verdict.h"

namespace weft::testing {

using Results = std::array<Tensors, kCases>;

/// Runs each case, and then the first again: what the others left in memory must make no difference to it.
Results RunCases(Runtime& runtime, OptimizedNetwork network, const Draft& draft,
                 const std::function<void()>& afterFirst = {});
/// Optimized for this backend, if any, and CpuRef.
Results RunCases(const Network& network, const Draft& draft, const std::shared_ptr<const Backend>& backend);

/// Knows the right results for each of a draft's cases.
class Judge {
 public:
  Judge(const Draft& draft, Leniency& leniency);

  /// Empty if they are right. Otherwise it also tells whether the backend is to blame, or the optimizer.
  std::string FindFault(const Results& results, const std::string& backend);

 private:
  std::string FindFault(const Results& results);

  const Draft* draft_;
  Leniency* leniency_;
  std::vector<Expectation> expectations_;
};

/// The same networks test CpuAcc and GpuAcc. Each has a program, which defines these two.
/// Returns what is wrong, if anything.
std::string CheckBackend(Draft& draft, Judge& judge);
/// After all the networks. False fails the test.
bool ReportOnBackend(unsigned networks);

}  // namespace weft::testing
