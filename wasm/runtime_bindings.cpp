// Starting the runtime, and loading networks into it.
#include "handles.h"
#include "inspection/json.h"
#include "module_compiler.h"
#include "values.h"
#include "weft/inspection.h"

namespace weft::js {
namespace {

std::unique_ptr<Runtime>& RuntimeSlot() {
  static std::unique_ptr<Runtime> runtime;
  return runtime;
}

val StartRuntime(bool allowRelaxedSimd) {
  std::vector<std::shared_ptr<const Backend>> backends;
  if (auto accelerated = CreateAcceleratedBackend({allowRelaxedSimd})) backends.push_back(std::move(accelerated));
  RuntimeSlot() = std::make_unique<Runtime>(std::move(backends));
  return FromStrings(TheRuntime().GetDeviceSpec().GetSupportedBackends());
}

OptimizerOptions ToOptimizerOptions(const val& debug) {
  if (debug.isArray()) return {.debugNames = ToStrings(debug, "the option 'debug'")};
  if (!debug.isTrue() && !debug.isFalse()) FailForValue(debug, "the option 'debug'", "a boolean or a list of names");
  return {.debug = debug.isTrue()};
}

Address LoadNetwork(Address handle, bool consume, const val& backends, const val& debug) {
  Network& network = At<NetworkHandle>(handle).network;
  Runtime& runtime = TheRuntime();
  const std::vector<BackendId> preferences = ToStrings(backends, "the option 'backends'");
  const OptimizerOptions options = ToOptimizerOptions(debug);
  auto model = std::make_unique<ModelHandle>();
  model->id = runtime.LoadNetwork(
      Optimize(consume ? std::move(network) : network.Clone(), preferences, runtime.GetDeviceSpec(), options));
  model->executor = &runtime.GetExecutor(model->id);
  model->inputShapes.resize(model->executor->Inputs().size());
  model->records.resize(model->executor->Inputs().size() + model->executor->Outputs().size());
  return AddressOf(model.release());
}

void UnloadNetwork(Address handle) {
  TheRuntime().UnloadNetwork(At<ModelHandle>(handle).id);
  delete &At<ModelHandle>(handle);
}

std::string PortsToJson(const std::vector<Executor::Port>& ports) {
  std::vector<std::string> items;
  for (const Executor::Port& port : ports) {
    json::Members members = json::MembersOf(port.info);
    members.emplace(members.begin(), "name", json::String(port.key));
    members.emplace_back("bindingId", json::Integer(port.bindingId));
    items.push_back(json::Object(members));
  }
  return json::Array(items);
}

val DescribeModel(Address handle) {
  const auto& model = At<ModelHandle>(handle);
  return FromJson(json::Object({{"inputs", PortsToJson(model.executor->Inputs())},
                                {"outputs", PortsToJson(model.executor->Outputs())},
                                {"records", json::Integer(AddressOf(model.records.data()))},
                                {"maxRank", json::Integer(kMaxRank)}}));
}

val ModelToJson(Address handle) { return FromJson(ToJson(At<ModelHandle>(handle).executor->GetNetwork())); }

val ModelToDot(Address handle) { return FromString(ToDot(At<ModelHandle>(handle).executor->GetNetwork())); }

}  // namespace

Runtime& TheRuntime() { return *RuntimeSlot(); }

EMSCRIPTEN_BINDINGS(runtime) {
  Export<StartRuntime>("startRuntime");
  Export<LoadNetwork>("loadNetwork");
  Export<UnloadNetwork>("unloadNetwork");
  Export<DescribeModel>("describeModel");
  Export<ModelToJson>("modelToJson");
  Export<ModelToDot>("modelToDot");
}

}  // namespace weft::js
