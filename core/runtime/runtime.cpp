#include "weft/runtime.h"

#include <algorithm>

#include "backends/reference/reference_backend.h"
#include "runtime/executor.h"
#include "runtime/reports.h"

namespace weft {
namespace {

const Port& FindPort(const std::vector<Port>& ports, BindingId binding, const char* side, ErrorCode code) {
  const auto port = std::ranges::find(ports, binding, &Port::bindingId);
  if (port == ports.end()) Fail(code, "the network has no ", side, " with the binding id ", binding);
  return *port;
}

std::vector<Feed> CheckInputs(const std::vector<Port>& ports, const BoundTensors& inputs) {
  for (const auto& [binding, tensor] : inputs) FindPort(ports, binding, "input", ErrorCode::InvalidInput);
  std::vector<Feed> feeds;
  for (const Port& port : ports) {
    const auto input = inputs.find(port.bindingId);
    if (input == inputs.end()) {
      feeds.push_back({.isMissing = true});
      continue;
    }
    const TensorInfo& given = input->second.info;
    if (given.type != port.info.type) {
      Fail(ErrorCode::InvalidInput, "the input '", port.key, "' must be ", port.info, ", but is ", given);
    }
    feeds.push_back({given.shape});
  }
  return feeds;
}

}  // namespace

struct Runtime::Internals {
  static Internals& Of(const Runtime& runtime) { return *runtime.internals_; }

  std::map<NetworkId, std::unique_ptr<Executor>> networks;
  NetworkId nextId = 0;
};

Executor& ExecutorOf(const Runtime& runtime, NetworkId network) {
  const auto& networks = Runtime::Internals::Of(runtime).networks;
  const auto entry = networks.find(network);
  if (entry == networks.end()) Fail(ErrorCode::InvalidArgument, "no network with the id ", network, " is loaded");
  return *entry->second;
}

NetworkId AddExecutor(Runtime& runtime, std::unique_ptr<Executor> executor) {
  auto& [networks, nextId] = Runtime::Internals::Of(runtime);
  networks.emplace(nextId, std::move(executor));
  return nextId++;
}

Runtime::Runtime(std::vector<std::shared_ptr<const Backend>> backends)
    : deviceSpec_{std::move(backends)}, internals_(std::make_unique<Internals>()) {
  deviceSpec_.backends.push_back(ReferenceBackend());
}

Runtime::~Runtime() = default;

NetworkId Runtime::LoadNetwork(OptimizedNetwork network, const StateOptions& state) {
  return AddExecutor(*this, std::make_unique<Executor>(std::move(network), state));
}

void Runtime::UnloadNetwork(NetworkId network) {
  if (ExecutorOf(*this, network).IsAdvancing()) {
    Fail(ErrorCode::InvalidState, "a model can't be unloaded from inside its own run");
  }
  internals_->networks.erase(network);
}

TensorInfo Runtime::GetInputTensorInfo(NetworkId network, BindingId binding) const {
  return FindPort(ExecutorOf(*this, network).Inputs(), binding, "input", ErrorCode::InvalidArgument).info;
}

TensorInfo Runtime::GetOutputTensorInfo(NetworkId network, BindingId binding) const {
  return FindPort(ExecutorOf(*this, network).Outputs(), binding, "output", ErrorCode::InvalidArgument).info;
}

BoundTensors Runtime::EnqueueWorkload(NetworkId network, const BoundTensors& inputs, BoundTensors outputs) {
  Executor& executor = ExecutorOf(*this, network);
  for (const auto& [binding, tensor] : outputs)
    FindPort(executor.Outputs(), binding, "output", ErrorCode::InvalidInput);
  std::vector<Feed> feeds = CheckInputs(executor.Inputs(), inputs);
  for (const Port& port : executor.Outputs()) executor.WillRead(port, !port.isKept || outputs.contains(port.bindingId));
  executor.Start(feeds);
  for (const Port& port : executor.Inputs()) {
    if (const auto input = inputs.find(port.bindingId); input != inputs.end())
      CopyTensorContents(input->second, *port.tensor);
  }
  int64_t budget = Executor::kUnlimited;
  while (executor.Advance(budget) != Progress::Done) budget = Executor::kUnlimited;

  for (const Port& port : executor.Outputs()) {
    if (port.isKept && !outputs.contains(port.bindingId)) continue;
    const TensorInfo& info = port.tensor->info;
    const auto [output, isNew] = outputs.try_emplace(port.bindingId, info);
    if (isNew) output->second.Allocate();
    if (output->second.info.shape != info.shape || output->second.info.type != info.type) {
      Fail(ErrorCode::InvalidInput, "the output '", port.key, "' is ", info, ", but was given ", output->second.info);
    }
  }
  for (const Port& port : executor.Outputs()) {
    if (const auto output = outputs.find(port.bindingId); output != outputs.end())
      CopyTensorContents(executor.Read(port), output->second);
  }
  executor.Finish(/*advancesState=*/true);
  return outputs;
}

void Runtime::ResetState(NetworkId network) { ExecutorOf(*this, network).ResetState(); }

void Runtime::RegisterDebugCallback(NetworkId network, DebugCallback callback) {
  ExecutorOf(*this, network).Context().debugCallback = std::move(callback);
}

void Runtime::EnableProfiling(NetworkId network, bool enabled) {
  ExecutorOf(*this, network).Context().isProfiling = enabled;
}

std::vector<LayerProfile> Runtime::GetProfile(NetworkId network) const { return ProfileOf(ExecutorOf(*this, network)); }

}  // namespace weft
