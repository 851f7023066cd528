#pragma once

// Stand-ins for the kinds of host that CpuAcc generates code for.
#include <array>

#include "backends/cpu/scheduling/thread_pool.h"
#include "codegen/wasm/target.h"
#include "module_compiler.h"

namespace weft::testing {

/// x86 with and without relaxed SIMD, and in an engine that hoists loads, then Arm, then both with exact dots of bytes.
/// Only the first uses the instruction for those, where this host has it: the last two spell it out.
inline const codegen::Target& TargetAt(int64_t index) {
  static const std::array<codegen::Target, 7> kTargets = {{
      {.hasRelaxedSimd = true, .accumulators = 12, .dotBytes = FindDotBytes(/*hasSharedMemory=*/false)},
      {.accumulators = 10},
      {.hasRelaxedSimd = true, .accumulators = 8, .hoistsLoads = true},
      {.hasRelaxedSimd = true, .accumulators = 16},
      {.accumulators = 16},
      {.accumulators = 12, .dotBytes = DataType::Uint8},
      {.accumulators = 16, .dotBytes = DataType::Int8},
  }};
  return kTargets.at(static_cast<size_t>(index));
}

/// Makes one call of each task in turn, last task first. That spoils the result if tasks depend on one another or share
/// scratch memory.
class InterleavingPool final : public ThreadPool {
 public:
  explicit InterleavingPool(int threads) : threads_(threads) {}

  int CountThreads() const override { return threads_; }
  void Run(const Phase& phase) override {
    for (uint32_t turn = 0, made = 0; made < phase.taskStarts.back() - phase.taskStarts.front(); ++turn) {
      for (size_t task = phase.taskStarts.size() - 1; task-- > 0;) {
        const std::array<uint32_t, 2> call = {phase.taskStarts[task] + turn, phase.taskStarts[task] + turn + 1};
        if (call[1] > phase.taskStarts[task + 1]) continue;
        Phase{phase.calls, phase.arguments, call}.RunOnThisThread();
        ++made;
      }
    }
  }

 private:
  int threads_;
};

}  // namespace weft::testing
