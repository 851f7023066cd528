// A loaded network as data. Loading and planning fill it in once, the binder keeps it fitted to the inputs, and the
// executor walks it.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "runtime/kept_tensor.h"
#include "weft/runtime.h"

namespace weft {

class Executor;

/// What a loaded network shares with its subgraphs.
struct ExecutionContext {
  WorkloadFactory& FactoryFor(const std::shared_ptr<const Backend>& backend);

  std::vector<std::pair<std::shared_ptr<const Backend>, std::unique_ptr<WorkloadFactory>>> factories;
  /// The factory of the backend that has a device, such as the GPU, or null if no such backend is used.
  WorkloadFactory* deviceFactory = nullptr;
  DebugCallback debugCallback;
  /// What the present run reads or writes outside the arenas, so that nothing frees it meanwhile.
  std::vector<std::unique_ptr<KeptTensor>> held;
  /// The kept caches that it has lengthened, and the buffers that they went into.
  std::vector<std::pair<const Tensor*, const Buffer*>> lengthened;

  bool isProfiling = false;
  /// How many runs were timed, and when the last of them began.
  int64_t timedRuns = 0;
  double runStartMs = 0;
};

/// The tensor of one output slot, or a step's scratch memory.
struct Storage {
  enum class Kind : uint8_t {
    Constant,
    /// Computed at binding, into memory of its own.
    Early,
    /// Placed in the arena.
    Planned,
    /// The same, but read after its stage, and so placed in that stage's own buffer.
    Carried,
    /// Shares the memory of `owner`.
    View,
    /// Placed by its workload in each run, when the shape is known.
    Late,
    /// Inside a partition: it has a shape, but no memory.
    Fused,
  };

  bool IsPlanned() const { return kind == Kind::Planned || kind == Kind::Carried; }

  Tensor tensor;
  Kind kind = Kind::Planned;
  /// The one whose memory it uses: itself, unless it is a view.
  Storage* owner = nullptr;
  /// Set if it is planned in a device's memory. Its `offset` is then the index of one of its stage's buffers.
  Device* device = nullptr;
  size_t firstStep = 0;
  size_t lastStep = 0;
  /// The steps that read it.
  std::vector<size_t> readers;
  /// How many of those have made their own copy of a constant.
  size_t copiers = 0;
  /// Whether all its readers can follow the strides of a tensor with spare room.
  bool allowsRoom = true;

  /// Whether it will outlive this run.
  bool isKept = false;
  /// Whether it needs no planned place in this run: an input that is read where it lies, or a cache that grows.
  bool isElsewhere = false;
  int64_t offset = 0;
  int64_t neededBytes = 0;
  int64_t reservedBytes = 0;

  /// The shape and place that its readers know of. The shape is open before the first binding.
  Shape seenShape = {kOpen};
  Shape seenRoom;
  /// Only for a device's. A new buffer may have the address of one that is gone, so a plain pointer would not tell.
  std::weak_ptr<const Buffer> seenBuffer;
  const std::byte* seenData = nullptr;
};

/// One partition.
struct Step {
  OptimizedNetwork::Partition* partition;
  std::vector<Operation> operations;
  /// What it reads from other steps, and of that what decides shapes.
  std::vector<Storage*> inputs;
  std::vector<Storage*> shapeSources;
  std::vector<Storage*> outputs;
  /// An If's branches or a Loop's body, in the order of the descriptor's fields.
  std::vector<std::unique_ptr<Executor>> subgraphs;
  /// Both are null if there is nothing to do in a run.
  std::unique_ptr<Workload> workload;
  Storage* scratch = nullptr;
  /// Whether its workload gives the outputs their shapes.
  bool isLate = false;
  /// Set if its output is an input of the network, lengthened along this axis.
  std::optional<size_t> cacheAxis;
  const Storage* past = nullptr;

  int64_t multiplyAdds = 0;
  int64_t bytes = 0;
  /// What it takes from the budget of a run.
  int64_t charge = 0;

  /// The timed run that the rest is of, and how often the step ran in it.
  int64_t timedRun = -1;
  int64_t timesRun = 0;
  double startMs = 0;
  double durationMs = 0;

  /// The one whose results it gives. Boundaries, views and control flow have steps to themselves.
  const Layer& LastLayer() const { return *partition->layers.back(); }
};

/// Steps whose shapes are all known before the first of them runs. Most networks are one stage.
struct Stage {
  /// A tensor of an earlier stage whose values decide the shapes of a step here.
  struct Decider {
    const Tensor* tensor;
    size_t step;
    std::vector<std::byte> seenBytes;
  };

  size_t firstStep;
  size_t endStep;
  std::vector<Decider> deciders;
  /// The Late tensors of the stage before.
  std::vector<Storage*> lateInputs;

  /// How many arenas there had been when it was bound.
  int64_t arenaCount = 0;
  std::shared_ptr<Buffer> carried;
  /// How much it uses of the arena, of that buffer, and of its caches' buffers.
  int64_t arenaBytes = 0;
  int64_t carriedBytes = 0;
  int64_t cacheBytes = 0;
  /// A kernel can't read one part of a device's buffer and write another, so tensors there take turns in whole ones.
  std::vector<std::shared_ptr<Buffer>> deviceBuffers;
};

/// An input or output of the network.
struct Port {
  BindingId bindingId;
  /// The layer's name, or its binding id if it has none.
  std::string key;
  /// As the network has it, open dimensions included.
  TensorInfo info;
  /// In the present run.
  Tensor* tensor;
  Storage* storage;
  const Layer* layer;
  /// Whether an output will outlive the run.
  bool isKept = false;
  /// Whether the host will read it, and its copy there if it lies on a device.
  bool isRead = true;
  Tensor fetched;
};

struct Plan {
  std::deque<Storage> storage;
  std::vector<Step> steps;
  std::vector<Stage> stages;
  /// In the order of the network's layers.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The one whose buffers hold the host's tensors.
  std::shared_ptr<const Backend> backend;
};

/// Makes a step of each partition, as yet with no workload, and takes over the network's weights.
void LoadSteps(Plan& plan, OptimizedNetwork& network, const std::shared_ptr<ExecutionContext>& context);
/// Works out what no input can change: the stages, how long each tensor lives, and which ones are caches.
void PlanSteps(Plan& plan);

}  // namespace weft
