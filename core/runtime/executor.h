#pragma once

#include <limits>

#include "runtime/binder.h"
#include "runtime/state.h"

namespace weft {

/// Runs a loaded network. A run is Start, filling the inputs in place, Advance until it is done, taking the outputs,
/// and Finish.
class Executor {
 public:
  /// Budgets are counted in multiply-adds, or the like amount of other work.
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  Executor(OptimizedNetwork network, const StateOptions& state);
  /// This one can't run until LoadMore has returned false.
  Executor(std::unique_ptr<OptimizedNetwork> network, const StateOptions& state);
  /// A subgraph is started with StartOn. It stays in its parent's partition, where it can still be inspected.
  Executor(OptimizedNetwork& subgraph, std::shared_ptr<ExecutionContext> context, const StateOptions& state = {});
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// Creates the next workload, which packs its weights. False if none was left.
  bool LoadMore();

  const std::vector<Port>& Inputs() const { return plan_.inputs; }
  const std::vector<Port>& Outputs() const { return plan_.outputs; }

  /// Says whether the coming runs will keep an output, as they always do if it is state. A cache then grows in place.
  void Keep(const Port& output, bool isKept);
  /// Says whether the host will read an output in the coming runs. At first it reads all but the state.
  void WillRead(const Port& output, bool isRead);
  /// Drops any unfinished run, and gives the inputs their places. Takes a feed for each of Inputs.
  /// With `bindsLater` it leaves the workloads to Advance, which can pause between them.
  void Start(std::span<Feed> feeds, bool bindsLater = false);
  /// The same for a subgraph, which reads its inputs where they are. They are listed by binding id.
  void StartOn(std::span<const Tensor* const> inputs);
  Progress Advance(int64_t& budget);
  /// An output with dense elements, which are valid until Finish.
  const Tensor& Read(const Port& output);
  /// An output as a tensor that outlives the run.
  std::unique_ptr<KeptTensor> Take(const Port& output) const;
  /// The kept input that an output is equal to or a lengthening of, if any.
  const Port* FindPastOf(const Port& output) const;
  /// Lets go of what the run held. Only a run that is done may advance the state.
  void Finish(bool advancesState);
  void ResetState();

  /// True inside a debug callback or a custom operator, where the executor can't be started or destroyed.
  bool IsAdvancing() const { return isAdvancing_; }
  ExecutionContext& Context() const { return *context_; }
  const Plan& GetPlan() const { return plan_; }
  const State& GetState() const { return state_; }
  State& GetState() { return state_; }
  /// The network is for its structure only: its constants no longer hold their values.
  const OptimizedNetwork& GetNetwork() const { return *network_; }

 private:
  class RunGuard;

  void Rewind();
  /// Frees the memory of runs, in subgraphs too.
  void Unbind();
  Progress RunStep(Step& step, int64_t& budget);
  /// Waits for the device, and for the outputs that the host reads.
  Progress FinishOnDevice();

  std::unique_ptr<OptimizedNetwork> ownedNetwork_;
  OptimizedNetwork* network_;
  std::shared_ptr<ExecutionContext> context_;
  Plan plan_;
  Binder binder_;
  State state_;

  size_t loadedSteps_ = 0;
  size_t stage_ = 0;
  size_t nextStep_ = 0;
  bool haveKeptChanged_ = false;
  bool isStarted_ = false;
  bool isInsideStep_ = false;
  bool isAdvancing_ = false;
  bool isFetching_ = false;
};

/// For hosts that fill the inputs in place, or run a network a part at a time.
Executor& ExecutorOf(const Runtime& runtime, NetworkId network);
/// For hosts that load one a part at a time.
NetworkId AddExecutor(Runtime& runtime, std::unique_ptr<Executor> executor);

}  // namespace weft
