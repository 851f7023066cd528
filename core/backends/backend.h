#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/memory.h"
#include "graph/operation.h"
#include "weft/device.h"
#include "weft/optimize.h"

namespace weft {

enum class Progress : uint8_t {
  Done,
  /// The budget is used up.
  Paused,
  /// For a device. Asking again helps only once that has got further.
  Waiting,
};

/// Runs one partition. The executor calls Prepare whenever its shapes change, Bind after that or whenever its tensors
/// move, and Execute in every run.
class Workload {
 public:
  virtual ~Workload() = default;

  /// The operations' shapes are final. Returns the bytes of scratch memory that Execute needs.
  virtual int64_t Prepare() { return 0; }
  /// The tensors' places are final too.
  virtual void Bind(const Tensor& /*scratch*/) {}
  virtual void Execute() = 0;
  /// A workload that can pause or wait only starts in Execute, and carries on here.
  virtual Progress Continue(int64_t& /*budget*/) { return Progress::Done; }
  /// Frees what it holds for the present shapes. It will be bound again before it is executed.
  virtual void Unbind() {}
  /// How long a device took over it in the last timed run. The host's clock sees only the queueing.
  virtual std::optional<double> GetDeviceMs() const { return {}; }

  /// Constant inputs of which the workload made its own copy when it was created, and which it will not read again.
  std::vector<const Tensor*> copiedConstants;
};

/// Makes the workloads of one loaded network, and holds what they share.
class WorkloadFactory {
 public:
  virtual ~WorkloadFactory() = default;

  /// The operations are a partition's, and outlive the workload. Their constant inputs have memory already.
  virtual std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) = 0;
  /// Called once all are created, those of subgraphs too, and the executor has let go of the constants that they copy.
  virtual void FinishLoading() {}
  /// May be called before that, to do a short part of its work. False if there was none left.
  virtual bool LoadMore() { return false; }
  /// Called once the workloads are bound, before any is executed.
  virtual void FinishBinding() {}
  /// Called before each run. True if it has dropped what earlier shapes left behind, so that all must be bound again.
  virtual bool Trim() { return false; }

  /// The rest is for a backend with a device. Starting a run drops what an unfinished one was waiting for.
  virtual void StartRun(bool /*isTimed*/) {}
  /// Has FinishRun copy a tensor from the device to a dense one on the host.
  virtual void Fetch(const Tensor& /*from*/, const Tensor& /*to*/) {}
  /// Called after the last step, until the device has done all its work.
  virtual Progress FinishRun() { return Progress::Done; }
};

/// The most preferred backend comes first.
using Backends = std::vector<std::shared_ptr<const Backend>>;

class Backend::Implementation : public Backend {
 public:
  /// A layer's place in the network's order, or nothing if it can't join a partition any more.
  using FreePosition = std::function<std::optional<size_t>(const Layer&)>;

  /// Runs passes of its own, after the common ones, if it is the most preferred backend.
  virtual void Lower(Network& /*network*/) const {}
  /// Memory for tensors, with no defined contents.
  virtual std::shared_ptr<Buffer> Allocate(int64_t bytes) const { return AllocateHostBuffer(bytes); }
  /// Null for a backend that works in the host's memory.
  virtual Device* GetDevice() const { return nullptr; }
  /// For a backend with a device, which decides what is worth the trip there. It may add layers to the network.
  virtual std::vector<OptimizedNetwork::Partition> Divide(Network& /*network*/, const Backends& /*backends*/) const {
    return {};
  }
  /// The layers, from `first` on and in order, that the backend would run as one workload. None if it can't run that
  /// layer. Only the last one's outputs may be read by other layers.
  virtual std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf) const = 0;
  virtual std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const = 0;
};

/// Nothing else can construct a Backend.
inline const Backend::Implementation& ImplementationOf(const Backend& backend) {
  return static_cast<const Backend::Implementation&>(backend);
}

/// Whether it is a backend that only some hosts have. A list of preferences passes over it on the others.
bool DependsOnHost(const BackendId& id);

/// Layers that the executor handles itself, on behalf of any backend: boundaries, constants, views and control flow.
bool IsRunByExecutor(const Layer& layer);

}  // namespace weft
