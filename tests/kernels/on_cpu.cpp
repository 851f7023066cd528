// Runs each trial on CpuAcc, for several kinds of host.
#include <gtest/gtest.h>

#include "guarded_backend.h"
#include "hosts.h"
#include "module_compiler.h"
#include "trial.h"

namespace weft::testing {

void Trial::CheckBackend() {
  for (const codegen::Target& target : {TargetAt(0), TargetAt(1), TargetAt(lastTarget.value_or(Between(2, 6)))}) {
    SCOPED_TRACE(Text(target.hasRelaxedSimd ? "relaxed" : "plain", " SIMD, ", target.accumulators, " accumulators"));
    const auto threads = OneIn(2) ? std::make_shared<InterleavingPool>(3) : nullptr;
    Runtime runtime({Guard(CreateCpuBackend(target, CreateModuleCompiler(), threads))});
    profile = RunAndCompare(runtime, Optimize(network, {"CpuAcc"}, runtime.GetDeviceSpec()));
  }
}

std::shared_ptr<const Backend> Trial::CreateLastBackend() const {
  return CreateCpuBackend(TargetAt(lastTarget.value_or(0)), CreateModuleCompiler());
}

bool HasGpuFloats() { return false; }

Seeds ChooseSeeds(unsigned count) { return {0, count}; }

}  // namespace weft::testing
