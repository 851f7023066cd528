#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weft/optimize.h"

namespace weft {

using NetworkId = int;
using BoundTensors = std::map<BindingId, Tensor>;

struct DebugEvent {
  LayerGuid layerGuid;
  std::string layerName;
  size_t slotIndex;
  /// A copy, which the callback may keep.
  Tensor tensor;
  /// The output slot's name; or else the layer's, followed by ":1" and so on after its first output.
  std::string tensorName;
};
using DebugCallback = std::function<void(const DebugEvent&)>;

/// One workload in one run.
struct LayerProfile {
  std::string name;
  LayerType type;
  BackendId backend;
  /// The names of the other layers whose work it did.
  std::vector<std::string> fused;
  double startMs;
  double durationMs;
  int64_t multiplyAdds;
  /// Read and written, weights included.
  int64_t bytes;
  /// Of its main layer, in the optimized graph. Names may be empty or repeat.
  LayerGuid layerGuid;
};

/// Which outputs stay inside a network, as inputs of its next run.
struct StateOptions {
  /// The output's name for each such input's.
  std::map<std::string, std::string> pairs;
  /// Also pairs each input whose name starts with "past_key_values" or "past" with the output that has "present" there.
  bool isAutomatic = false;
};

class Runtime {
 public:
  /// CpuRef is always there, after the given backends.
  explicit Runtime(std::vector<std::shared_ptr<const Backend>> backends = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  const DeviceSpec& GetDeviceSpec() const { return deviceSpec_; }

  NetworkId LoadNetwork(OptimizedNetwork network, const StateOptions& state = {});
  void UnloadNetwork(NetworkId network);

  TensorInfo GetInputTensorInfo(NetworkId network, BindingId binding) const;
  TensorInfo GetOutputTensorInfo(NetworkId network, BindingId binding) const;

  /// Runs the network to its end and returns every output but the state. Those in `outputs` are written to the caller's
  /// memory. An input that is state may be left out.
  BoundTensors EnqueueWorkload(NetworkId network, const BoundTensors& inputs, BoundTensors outputs = {});
  /// The next run starts from zeros and empty caches, as the first did.
  void ResetState(NetworkId network);

  /// Replaces any earlier callback. What it throws ends that run and reaches the caller.
  void RegisterDebugCallback(NetworkId network, DebugCallback callback);

  /// While it is on, each run times its workloads.
  void EnableProfiling(NetworkId network, bool enabled);
  /// Of the last run that was timed.
  std::vector<LayerProfile> GetProfile(NetworkId network) const;

  /// The loaded networks. It is not installed.
  struct Internals;

 private:
  DeviceSpec deviceSpec_;
  std::unique_ptr<Internals> internals_;
};

}  // namespace weft
