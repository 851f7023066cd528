#include "weft/runtime.h"

#include <algorithm>

#include "backends/reference/reference_backend.h"
#include "runtime/executor.h"

namespace weft {
namespace {

const Executor::Port& FindPort(const std::vector<Executor::Port>& ports, BindingId binding, const char* side,
                               ErrorCode code) {
  const auto port = std::ranges::find(ports, binding, &Executor::Port::bindingId);
  if (port == ports.end()) Fail(code, "the network has no ", side, " with the binding id ", binding);
  return *port;
}

std::vector<Shape> CheckInputs(const std::vector<Executor::Port>& ports, const BoundTensors& inputs) {
  for (const auto& [binding, tensor] : inputs) FindPort(ports, binding, "input", ErrorCode::InvalidInput);
  std::vector<Shape> shapes;
  for (const Executor::Port& port : ports) {
    const auto input = inputs.find(port.bindingId);
    if (input == inputs.end()) Fail(ErrorCode::InvalidInput, "the input '", port.key, "' is missing");
    const TensorInfo& given = input->second.info;
    if (given.type != port.info.type) {
      Fail(ErrorCode::InvalidInput, "the input '", port.key, "' must be ", port.info, ", but is ", given);
    }
    shapes.push_back(given.shape);
  }
  return shapes;
}

}  // namespace

Runtime::Runtime(std::vector<std::shared_ptr<const Backend>> backends) : deviceSpec_{std::move(backends)} {
  deviceSpec_.backends.push_back(ReferenceBackend());
}

Runtime::~Runtime() = default;

NetworkId Runtime::LoadNetwork(OptimizedNetwork network) {
  networks_.emplace(nextId_, std::make_unique<Executor>(std::move(network)));
  return nextId_++;
}

void Runtime::UnloadNetwork(NetworkId network) {
  if (GetExecutor(network).IsAdvancing()) {
    Fail(ErrorCode::InvalidState, "a model can't be unloaded from inside its own run");
  }
  networks_.erase(network);
}

Executor& Runtime::GetExecutor(NetworkId network) const {
  const auto entry = networks_.find(network);
  if (entry == networks_.end()) Fail(ErrorCode::InvalidArgument, "no network with the id ", network, " is loaded");
  return *entry->second;
}

TensorInfo Runtime::GetInputTensorInfo(NetworkId network, BindingId binding) const {
  return FindPort(GetExecutor(network).Inputs(), binding, "input", ErrorCode::InvalidArgument).info;
}

TensorInfo Runtime::GetOutputTensorInfo(NetworkId network, BindingId binding) const {
  return FindPort(GetExecutor(network).Outputs(), binding, "output", ErrorCode::InvalidArgument).info;
}

BoundTensors Runtime::EnqueueWorkload(NetworkId network, const BoundTensors& inputs, BoundTensors outputs) {
  Executor& executor = GetExecutor(network);
  for (const auto& [binding, tensor] : outputs)
    FindPort(executor.Outputs(), binding, "output", ErrorCode::InvalidInput);
  executor.Start(CheckInputs(executor.Inputs(), inputs));
  for (const Executor::Port& port : executor.Inputs()) CopyTensorContents(inputs.at(port.bindingId), *port.tensor);
  int64_t budget = Executor::kUnlimited;
  executor.Advance(budget);

  for (const Executor::Port& port : executor.Outputs()) {
    const TensorInfo& info = port.tensor->info;
    const auto [output, isNew] = outputs.try_emplace(port.bindingId, info);
    if (isNew) output->second.Allocate();
    if (output->second.info.shape != info.shape || output->second.info.type != info.type) {
      Fail(ErrorCode::InvalidInput, "the output '", port.key, "' is ", info, ", but was given ", output->second.info);
    }
  }
  for (const Executor::Port& port : executor.Outputs()) CopyTensorContents(*port.tensor, outputs.at(port.bindingId));
  return outputs;
}

void Runtime::RegisterDebugCallback(NetworkId network, DebugCallback callback) {
  GetExecutor(network).Context().debugCallback = std::move(callback);
}

void Runtime::EnableProfiling(NetworkId network, bool enabled) { GetExecutor(network).EnableProfiling(enabled); }

std::vector<LayerProfile> Runtime::GetProfile(NetworkId network) const { return GetExecutor(network).GetProfile(); }

}  // namespace weft
