// The generated code by which threads share a phase's tasks, and the memory that they share it through.
#pragma once

#include <array>
#include <string>

#include "backends/cpu/scheduling/thread_pool.h"
#include "codegen/wasm/function.h"

namespace weft {

/// A tag is a generation of the set of kernels, times this. The bits below it count tasks.
inline constexpr int32_t kTagUnit = 1 << 16;

/// One thread's range of tasks. It fills two cache lines, since processors fetch them in pairs.
struct alignas(128) TaskRange {
  /// The tag that a thread needs to take a task, plus the number of tasks that are left. With the two in one word, a
  /// thread that lacks a kernel can never claim a call to it, however long it was held up.
  int32_t claims = 0;
  /// Of the kernels that this thread has.
  int32_t tag = 0;
  int32_t isAsleep = 0;
  /// What `claims` is about to become, or 0 if the thread has no part in the phase.
  int32_t offer = 0;
  /// In the phase's taskStarts. The owner takes from the front and others from the back, so each gets neighbours.
  const uint32_t* front = nullptr;
  const uint32_t* back = nullptr;
  const KernelCall* calls = nullptr;
  const char* arguments = nullptr;
};

inline constexpr int kMaxThreads = 64;

struct TaskBoard {
  /// Tasks. A worker that traps makes it negative.
  int32_t unfinished = 0;
  /// How many threads the model that is running may use.
  int32_t allowed = 1;
  /// What a worker calls, with its range.
  KernelFunction work = nullptr;
  /// The first is the caller's.
  std::array<TaskRange, kMaxThreads> ranges;
};

/// What the workers' script needs of the above, as JSON. The build makes TypeScript constants of it.
std::string DescribeTaskBoard();

/// Given a range, does its tasks and then any that are left in the others.
void EmitWork(codegen::Function& f, const TaskBoard& board, int threads);
/// Given the first range, makes the offers, works, and spins until all is done: a page's main thread can't sleep.
void EmitLead(codegen::Function& f, const TaskBoard& board, int threads);

}  // namespace weft
