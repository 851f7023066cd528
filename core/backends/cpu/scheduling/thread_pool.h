#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

using KernelFunction = void (*)(const void* arguments);

/// Has its function once the library has compiled what is pending.
struct Kernel {
  KernelFunction function = nullptr;
  /// About how long the calls take that have been listed for it.
  mutable int64_t cycles = 0;
};

struct KernelCall {
  const Kernel* kernel;
  size_t argumentOffset;
};

/// Tasks that may run in any order, on any threads. Each is a run of calls, to be made in order.
struct Phase {
  const KernelCall* calls;
  const char* arguments;
  /// Where each task's calls start, and then where the last one's end. Neighbouring tasks touch neighbouring memory.
  std::span<const uint32_t> taskStarts;

  void RunOnThisThread() const {
    for (const KernelCall& call : std::span(calls + taskStarts.front(), calls + taskStarts.back())) {
      call.kernel->function(arguments + call.argumentOffset);
    }
  }
};

/// About 10 ms.
inline constexpr int64_t kCyclesBetweenPauses = 32'000'000;

class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  /// With the calling thread. It must not change while networks are loaded.
  virtual int CountThreads() const = 0;
  /// Returns when every task is done.
  virtual void Run(const Phase& phase) = 0;

  /// Handing out tasks and waiting for them takes about a microsecond, and their data changes caches.
  int64_t leastSharedCycles = 16'000;
  /// A phase that would take each thread longer is divided, so that a run can pause within it.
  int64_t mostCyclesAtOnce = kCyclesBetweenPauses;
};

}  // namespace weft
