#include "worker_pool.h"

#include <algorithm>

#include "codegen/wasm/module.h"

namespace weft {

void WorkerPool::CompileTaskLoop(ModuleCompiler& compiler) {
  const codegen::Target target{.hasSharedMemory = true};
  codegen::ConstantPool constants;
  std::vector<codegen::Code> bodies;
  for (const auto emit : {EmitLead, EmitWork}) {
    codegen::Function function(target, constants);
    emit(function, board_, threads_);
    bodies.push_back(function.Finish());
  }
  const std::vector<KernelFunction> functions =
      compiler.Compile(codegen::AssembleModule(bodies, target, /*importsTable=*/true), bodies.size());
  lead_ = functions[0];
  board_.work = functions[1];
}

void WorkerPool::Run(const Phase& phase) {
  const int32_t threads = board_.allowed;
  if (threads == 1) return phase.RunOnThisThread();

  const uint32_t* next = phase.taskStarts.data();
  for (auto left = static_cast<int32_t>(phase.taskStarts.size() - 1); left > 0;) {
    const int32_t tasks = std::min(left, kTagUnit - 1);
    left -= tasks;
    board_.unfinished = tasks;
    int32_t index = 0;
    for (TaskRange& range : std::span(board_.ranges).first(static_cast<size_t>(threads_))) {
      // The caller starts first, so the odd tasks go to the early ranges.
      const int32_t count = index < threads ? (tasks + threads - 1 - index) / threads : 0;
      ++index;
      range.offer = count > 0 ? board_.ranges[0].tag | count : 0;
      range.calls = phase.calls;
      range.arguments = phase.arguments;
      range.front = next;
      next += count;
      range.back = next - 1;
    }
    lead_(board_.ranges.data());
    // Other workers may still be writing, so a worker's trap must end the instance as one here would.
    if (board_.unfinished != 0) __builtin_trap();
  }
}

}  // namespace weft
