#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "base/memory.h"
#include "weft/runtime.h"

namespace weft {

/// What a loaded network shares with its subgraphs.
struct ExecutionContext {
  WorkloadFactory& FactoryFor(const std::shared_ptr<const Backend>& backend);

  std::vector<std::pair<std::shared_ptr<const Backend>, std::unique_ptr<WorkloadFactory>>> factories;
  DebugCallback debugCallback;

  bool isProfiling = false;
  /// How many runs were timed, and when the last of them began.
  int64_t timedRuns = 0;
  double runStartMs = 0;
};

/// A loaded network. A run is Start, then filling the inputs in place, then Advance until it returns true.
class Executor {
 public:
  struct Port {
    BindingId bindingId;
    /// The layer's name, or its binding id if it has none.
    std::string key;
    /// As the network has it, open dimensions included.
    TensorInfo info;
    /// In the present run. An output is valid until the next Start.
    Tensor* tensor;
  };

  /// Budgets are counted in multiply-adds, or the like amount of other work.
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  explicit Executor(OptimizedNetwork network);
  /// A subgraph is started with StartOn. It stays in its parent's partition, where it can still be inspected.
  Executor(OptimizedNetwork& subgraph, std::shared_ptr<ExecutionContext> context);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// In the order of the network's layers.
  const std::vector<Port>& Inputs() const { return inputs_; }
  const std::vector<Port>& Outputs() const { return outputs_; }

  /// Drops any unfinished run, and gives the inputs memory. Takes a shape for each of Inputs.
  void Start(std::span<const Shape> inputShapes);
  /// The same for a subgraph, which reads its inputs where they are. They are listed by binding id.
  void StartOn(std::span<const Tensor* const> inputs);
  /// Runs workloads until all are done, and returns true, or until the budget is used up.
  bool Advance(int64_t& budget);

  /// True inside a debug callback or a custom operator, where the executor can't be started or destroyed.
  bool IsAdvancing() const { return isAdvancing_; }
  ExecutionContext& Context() const { return *context_; }
  /// Its constants no longer hold their values.
  const OptimizedNetwork& GetNetwork() const { return network_; }

  void EnableProfiling(bool enabled) { context_->isProfiling = enabled; }
  /// The steps of subgraphs follow the If or Loop that ran them, each once, with the totals of all rounds.
  std::vector<LayerProfile> GetProfile() const;

  struct MemoryUse {
    /// The constants, before any backend repacks them.
    int64_t weightBytes = 0;
    /// The other tensors and the scratch memory, for the shapes of the last run.
    int64_t workingBytes = 0;
  };
  MemoryUse GetMemoryUse() const;

 private:
  struct Storage;
  struct Step;
  struct Stage;
  class RunGuard;

  void Load(bool isSubgraph);
  void CreateSteps(bool isSubgraph);
  void CreateWorkloads();
  void DivideIntoStages();
  void SetInputShape(const Port& port, const Shape& shape);
  void Rewind();
  /// Frees the memory of runs, in subgraphs too.
  void Unbind();
  void EnterStage(size_t index);
  void BindStage(Stage& stage);
  void InferStep(Step& step);
  bool RunStep(Step& step, int64_t& budget);

  OptimizedNetwork ownedNetwork_;
  OptimizedNetwork& network_;
  std::shared_ptr<ExecutionContext> context_;
  std::deque<Storage> storage_;
  std::vector<Step> steps_;
  std::vector<Stage> stages_;
  /// The stages take turns in it.
  ReusableBuffer arena_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;

  /// The stages before this one are bound to the present shapes.
  size_t boundStages_ = 0;
  size_t stage_ = 0;
  size_t nextStep_ = 0;
  bool isStarted_ = false;
  bool isInsideStep_ = false;
  bool isAdvancing_ = false;
};

}  // namespace weft
