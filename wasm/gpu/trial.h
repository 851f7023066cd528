// `backends: 'auto'`: the GPU repeats some of the runs that the CPU has answered, until it is clear which is faster.
#pragma once

#include <optional>

#include "gpu/reloading.h"

namespace weft::js {

class Trial {
 public:
  struct Verdict {
    bool isForGpu;
    std::string reason;
  };

  explicit Trial(const ModelHandle& model) : model_(&model), gpu_(TheConnection()), staysOnGpu_(model.feeds.size()) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  /// Takes the run that the model's executor has just done on these feeds, unless the GPU is still at an earlier one.
  void Offer(std::span<const Feed> feeds, double cpuMs);
  /// It is done when it needs another run, or has a verdict.
  Progress Advance();
  /// While this holds, the model's own runs must wait, or they would count as the GPU's time.
  bool IsTiming() const { return round_ == Round::Timing; }
  /// Whether the runs that it is offered are timed.
  bool IsWarm() const { return isWarm_; }
  const std::optional<Verdict>& GetVerdict() const { return verdict_; }

  const Connection& GetConnection() const { return gpu_; }
  NetworkId TakeNetwork() { return *std::exchange(network_, {}); }

 private:
  /// The GPU runs each sample twice. The first time also compiles and binds.
  enum class Round : uint8_t { Idle, Offered, Checking, Timing };

  Progress Step();
  void StartRound(Round round);
  void Check();
  void Count(double gpuMs);
  Executor& OnGpu() const { return ExecutorOf(TheRuntime(), *network_); }

  const ModelHandle* model_;
  Connection gpu_;
  std::unique_ptr<Loading> loading_;
  std::optional<NetworkId> network_;
  bool isCoarse_ = false;
  /// For each input, whether it is state that the GPU would hold.
  std::vector<bool> staysOnGpu_;

  Round round_ = Round::Idle;
  std::vector<std::unique_ptr<KeptTensor>> inputs_;
  std::vector<std::unique_ptr<KeptTensor>> expected_;
  /// For each output, whether the run took its elements.
  std::vector<bool> areRead_;
  double cpuMs_ = 0;
  double startMs_ = 0;

  bool isWarm_ = false;
  int gpuWins_ = 0;
  int cpuWins_ = 0;
  std::optional<Verdict> verdict_;
};

}  // namespace weft::js
