// Runs each random network on CpuAcc, for two kinds of host and on threads.
#include "guarded_backend.h"
#include "hosts.h"
#include "judge.h"
#include "module_compiler.h"
#include "origins.h"

namespace weft::testing {

std::string CheckBackend(Draft& draft, Judge& judge) {
  const Network& network = draft.network;
  const auto backendFor = [](const codegen::Target& target, const std::shared_ptr<ThreadPool>& threads = nullptr) {
    return CreateCpuBackend(target, CreateModuleCompiler(), threads);
  };

  // One target has relaxed SIMD, and the other hasn't.
  std::array targets = {TargetAt(draft.Among({0, 0, 2, 3})), TargetAt(draft.Among({1, 1, 4, 5, 6}))};
  if (draft.OneIn(2)) std::swap(targets[0], targets[1]);
  Results alone;
  for (const codegen::Target& target : targets) {
    alone = RunCases(network, draft, Guard(backendFor(target)));
    if (std::string fault = judge.FindFault(alone, "CpuAcc"); !fault.empty()) return fault;
  }

  const OptimizedNetwork optimized =
      Optimize(network, {"CpuAcc", "CpuRef"}, Runtime({backendFor(targets[1])}).GetDeviceSpec());
  if (std::string fault = FindFalseOrigin(network, optimized, draft.inputs[0]); !fault.empty()) return fault;

  const auto threads = std::make_shared<InterleavingPool>(draft.Among({2, 3, 4, 7}));
  threads->leastSharedCycles = 0;
  if (draft.OneIn(2)) threads->mostCyclesAtOnce = draft.Among({30, 300, 3000});
  const Results shared = RunCases(ParseModel(Serialize(network)), draft, backendFor(targets[1], threads));
  for (size_t i = 0; i < kCases; ++i) {
    const std::string change = FindDifference(shared.at(i), alone.at(i));
    if (!change.empty())
      return Text("from a file, on ", threads->CountThreads(), " threads: in case ", i, ", ", change);
  }
  return {};
}

bool ReportOnBackend(unsigned /*networks*/) { return true; }

}  // namespace weft::testing
