#pragma once

#include "runtime/executor.h"

namespace weft {

/// Holds the outputs' shapes to what the optimizer and the backends were promised.
void CheckOutputs(const Operation& operation, bool areFinal);

/// The tensor of one output slot.
struct Executor::Storage {
  enum class Kind : uint8_t {
    Constant,
    /// Computed at binding, into memory of its own.
    Early,
    /// Placed in the arena.
    Planned,
    /// The same, but read after its stage, and so placed in that stage's own memory.
    Kept,
    /// Shares the memory of `owner`.
    View,
    /// Allocated by its workload in each run, when the shape is known.
    Late,
    /// An input of a subgraph, which stays in its caller's memory.
    Borrowed,
    /// Inside a partition: it has a shape, but no memory.
    Fused,
  };

  Tensor tensor;
  Kind kind;
  /// The one whose memory it uses: itself, unless it is a view.
  Storage* owner;
  size_t firstStep;
  size_t lastStep;
  int64_t offset = 0;
};

/// One partition.
struct Executor::Step {
  OptimizedNetwork::Partition* partition;
  std::vector<Operation> operations;
  /// What it reads from other steps, and of that what decides shapes.
  std::vector<Storage*> inputs;
  std::vector<Storage*> shapeSources;
  std::vector<Storage*> outputs;
  /// Of an If or Loop, in the order of its fields.
  std::vector<std::unique_ptr<Executor>> subgraphs;
  /// Null if there is nothing to do in a run.
  std::unique_ptr<Workload> workload;

  int64_t scratchOffset = 0;
  int64_t multiplyAdds = 0;
  int64_t bytes = 0;
  /// What it takes from the budget of a run.
  int64_t charge = 0;
  /// The timed run that the rest is of, and how often the step ran in it.
  int64_t timedRun = -1;
  int64_t timesRun = 0;
  double startMs = 0;
  double durationMs = 0;

  const Layer& FirstLayer() const { return *partition->layers.front(); }
};

/// Steps whose shapes are all known before the first of them runs. Most networks are one stage.
struct Executor::Stage {
  size_t firstStep;
  size_t endStep;
  /// Tensors of earlier stages whose values decide shapes here.
  std::vector<const Tensor*> deciders;
  /// Late tensors of the stage before, whose shapes and addresses this one is bound to.
  std::vector<const Tensor*> lateInputs;
  /// What all of those were when it was bound.
  Ints boundTo;
  /// What they are now. A member, so that a run allocates nothing.
  Ints current;
  /// Where the arena was then. It moves when another stage needs a larger one.
  const std::byte* arena = nullptr;
  ReusableBuffer kept;
  /// How much of those two its binding uses.
  int64_t arenaBytes = 0;
  int64_t keptBytes = 0;
};

}  // namespace weft
