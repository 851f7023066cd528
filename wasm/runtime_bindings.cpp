// Starting the runtime, and loading networks into it.
#include "handles.h"
#include "inspection/json.h"
#include "module_compiler.h"
#include "values.h"
#include "weft/inspection.h"
#include "worker_pool.h"

namespace weft::js {
namespace {

std::unique_ptr<Runtime>& RuntimeSlot() {
  static std::unique_ptr<Runtime> runtime;
  return runtime;
}

/// Null with one thread.
std::shared_ptr<WorkerPool>& PoolSlot() {
  static std::shared_ptr<WorkerPool> pool;
  return pool;
}

val StartRuntime(bool allowRelaxedSimd, bool hasSharedMemory, int threads) {
  if (threads > 1) PoolSlot() = std::make_shared<WorkerPool>(threads);
  std::vector<std::shared_ptr<const Backend>> backends;
  if (auto cpu = CreateCpuBackend({allowRelaxedSimd, hasSharedMemory, PoolSlot()})) backends.push_back(std::move(cpu));
  RuntimeSlot() = std::make_unique<Runtime>(std::move(backends));
  return FromStrings(TheRuntime().GetDeviceSpec().GetSupportedBackends());
}

Address GetTaskBoard() { return AddressOf(&PoolSlot()->Board()); }

val TaskBoardLayout() { return FromJson(DescribeTaskBoard()); }

void CompileTaskLoop() { PoolSlot()->CompileTaskLoop(*CreateModuleCompiler()); }

/// Whether a run is sure to be over in about the time that it takes to wake a worker.
bool IsSmall(Address handle) {
  size_t elementsLeft = 1 << 15;
  for (const OptimizedNetwork::Partition& partition : At<ModelHandle>(handle).executor->GetNetwork().partitions) {
    if (!partition.subgraphs.empty()) return false;
    const Layer& last = *partition.layers.back();
    for (size_t i = 0; i < last.GetNumOutputSlots(); ++i) {
      const TensorInfo& info = last.GetOutputSlot(i).GetTensorInfo();
      if (!info.IsFixed() || info.ElementCount() > elementsLeft) return false;
      elementsLeft -= info.ElementCount();
    }
  }
  return true;
}

OptimizerOptions ToOptimizerOptions(const val& debug) {
  if (debug.isArray()) return {.debugNames = ToStrings(debug, "the option 'debug'")};
  if (!debug.isTrue() && !debug.isFalse()) FailForValue(debug, "the option 'debug'", "a boolean or a list of names");
  return {.debug = debug.isTrue()};
}

StateOptions ToStateOptions(const val& state) {
  StateOptions options{.isAutomatic = state.isString() && state.as<std::string>() == "auto"};
  if (options.isAutomatic || state.isUndefined()) return options;
  if (state.isString()) FailForValue(state, "the option 'state'", "'auto' or an object");
  for (const std::string& input : ToKeys(state, "the option 'state'"))
    options.pairs[input] = ToString(state[FromString(input)], Text("the state '", input, "'"));
  return options;
}

/// Takes the network as it is now. The model is then loaded here, or by gpu.wasm.
Address CreateModel(Address handle, bool consume, const val& backends, const val& debug, const val& state,
                    const val& choice) {
  Network& network = At<NetworkHandle>(handle).network;
  auto model = std::make_unique<ModelHandle>();
  model->recipe = std::make_unique<Recipe>(consume ? std::move(network) : network.Clone(),
                                           ToStrings(backends, "the option 'backends'"), ToOptimizerOptions(debug),
                                           ToStateOptions(state));
  model->choice = choice;
  return AddressOf(model.release());
}

void DropRecipe(Address handle) { At<ModelHandle>(handle).recipe.reset(); }

/// Takes a short step in loading a model on the CPU, and tells whether there are more.
bool LoadMore(Address handle, bool keepsRecipe) {
  auto& model = At<ModelHandle>(handle);
  if (!model.loading)
    model.loading = std::make_unique<Loading>(*model.recipe, TheRuntime().GetDeviceSpec(), !keepsRecipe);
  const std::optional<NetworkId> network = model.loading->Step();
  if (!network) return true;
  UseNetwork(model, *network);
  model.loading.reset();
  if (!keepsRecipe) DropRecipe(handle);
  return false;
}

void UnloadNetwork(Address handle) {
  const auto& model = At<ModelHandle>(handle);
  if (model.executor != nullptr) TheRuntime().UnloadNetwork(model.id);
  delete &model;
}

std::string PortsToJson(const std::vector<Port>& ports) {
  std::vector<std::string> items;
  for (const Port& port : ports) items.push_back(json::PortOf(*port.layer, port.info));
  return json::Array(items);
}

val DescribeModel(Address handle) {
  const auto& model = At<ModelHandle>(handle);
  std::vector<std::string> state;
  for (const State::Link& link : model.executor->GetState().Links())
    state.push_back(json::Strings({link.input->key, link.output->key}));
  return FromJson(json::Object({{"inputs", PortsToJson(model.executor->Inputs())},
                                {"outputs", PortsToJson(model.executor->Outputs())},
                                {"state", json::Array(state)},
                                {"records", json::Integer(AddressOf(model.records.data()))},
                                {"maxRank", json::Integer(kMaxRank)}}));
}

val ModelToJson(Address handle) { return FromString(ToJson(At<ModelHandle>(handle).executor->GetNetwork())); }

val ModelToDot(Address handle) { return FromString(ToDot(At<ModelHandle>(handle).executor->GetNetwork())); }

}  // namespace

Runtime& TheRuntime() { return *RuntimeSlot(); }

void UseNetwork(ModelHandle& model, NetworkId network) {
  model.id = network;
  model.executor = &ExecutorOf(TheRuntime(), network);
  model.feeds.resize(model.executor->Inputs().size());
  model.records.resize(model.feeds.size() + model.executor->Outputs().size());
}

EMSCRIPTEN_BINDINGS(runtime) {
  Export<StartRuntime>("startRuntime");
  Export<GetTaskBoard>("getTaskBoard");
  Export<TaskBoardLayout>("taskBoardLayout");
  Export<CompileTaskLoop>("compileTaskLoop");
  Export<IsSmall>("isSmall");
  Export<CreateModel>("createModel");
  Export<LoadMore>("loadMore");
  Export<DropRecipe>("dropRecipe");
  Export<UnloadNetwork>("unloadNetwork");
  Export<DescribeModel>("describeModel");
  Export<ModelToJson>("modelToJson");
  Export<ModelToDot>("modelToDot");
}

}  // namespace weft::js
