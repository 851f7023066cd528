// The C++ objects that TypeScript holds by address.
#pragma once

#include <array>
#include <memory>
#include <unordered_set>
#include <vector>

#include "binding.h"
#include "loading.h"
#include "runtime/executor.h"
#include "weft/debugging.h"

namespace weft::js {

/// Each instance of the wasm module is one runtime.
Runtime& TheRuntime();

struct NetworkHandle {
  Network network;
  /// The layers whose output slots hold infos that no edit has outdated.
  std::unordered_set<const Layer*> inferred;
};

/// An input or output in the present run. web/src/model/ports.ts reads and writes these in place.
struct PortRecord {
  /// What a run does with the port.
  enum class Use : uint32_t { Elements, Handle, State };

  Use use = Use::Elements;
  /// Of the elements, or of an input's KeptTensor. For an output's handle, 1 more than the index of the input that it
  /// lengthens, or 0.
  uint32_t address = 0;
  uint32_t elementCount = 0;
  uint32_t rank = 0;
  std::array<uint32_t, kMaxRank> shape{};
};

/// Takes over the runs of a model that has to do with the GPU. It may change the model's executor.
class Pilot {
 public:
  virtual ~Pilot() = default;

  /// With the model's feeds.
  virtual void Start() = 0;
  /// Where to put the elements of a feed that has no tensor.
  virtual const Tensor& GetInput(size_t index) const = 0;
  virtual Progress Advance(int64_t& budget) = 0;
};

struct ModelHandle {
  /// Null once nothing can make it load again.
  std::unique_ptr<Recipe> recipe;
  std::unique_ptr<Loading> loading;
  NetworkId id = 0;
  /// Null until it is loaded.
  Executor* executor = nullptr;
  /// The inputs, then the outputs.
  std::vector<PortRecord> records;
  /// Kept between runs, so that a run allocates nothing.
  std::vector<Feed> feeds;
  std::vector<LayerProfile> meanProfile;
  size_t profiledRuns = 0;

  DebugCallback callback;
  /// Takes the callback's place during a search.
  DebugCallback watcher;
  std::function<std::optional<Finding>()> getFinding;

  /// The Choice of web/src/engine/gpu.ts.
  val choice;
  std::unique_ptr<Pilot> pilot;
};

/// gpu.wasm sets this, for a model on the CPU that is given a tensor on the GPU.
extern void (*addPilot)(ModelHandle& model);

/// Makes a loaded network the one that the model runs.
void UseNetwork(ModelHandle& model, NetworkId network);
/// Starts a run that does with the outputs what their records say.
void StartExecutor(const ModelHandle& model, std::span<Feed> feeds, bool bindsLater = true);

}  // namespace weft::js
