#pragma once

#include "backends/cpu/cpu_backend.h"
#include "task_loop.h"

namespace weft {

/// Shares phases with the workers that web/src/engine/threads.ts starts. It waits only for tasks that a worker has
/// claimed, so one that is late, asleep or missing holds nothing up.
class WorkerPool final : public ThreadPool {
 public:
  explicit WorkerPool(int threads) : threads_(threads) {}

  const TaskBoard& Board() const { return board_; }
  /// After this the board may allow more than one thread.
  void CompileTaskLoop(ModuleCompiler& compiler);

  int CountThreads() const override { return threads_; }
  void Run(const Phase& phase) override;

 private:
  TaskBoard board_;
  int threads_;
  KernelFunction lead_ = nullptr;
};

}  // namespace weft
