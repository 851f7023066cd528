#include "judge.h"

namespace weft::testing {

Results RunCases(Runtime& runtime, OptimizedNetwork network, const Draft& draft,
                 const std::function<void()>& afterFirst) {
  const NetworkId id = runtime.LoadNetwork(std::move(network));
  const auto run = [&](size_t inCase) {
    BoundTensors inputs;
    for (const Tensor& input : draft.inputs.at(inCase)) inputs.emplace(inputs.size(), input);
    Tensors results;
    for (const auto& [binding, result] : runtime.EnqueueWorkload(id, inputs)) results.push_back(result);
    return results;
  };
  Results results = {run(0)};
  if (afterFirst) afterFirst();
  for (size_t i = 1; i < kCases; ++i) results.at(i) = run(i);
  const std::string change = FindDifference(run(0), results[0]);
  Require(change.empty(), "on a second run, ", change);
  return results;
}

Results RunCases(const Network& network, const Draft& draft, const std::shared_ptr<const Backend>& backend) {
  Runtime runtime(backend ? std::vector{backend} : std::vector<std::shared_ptr<const Backend>>());
  const DeviceSpec& spec = runtime.GetDeviceSpec();
  return RunCases(runtime, Optimize(network, spec.GetSupportedBackends(), spec), draft);
}

Judge::Judge(const Draft& draft, Leniency& leniency) : draft_(&draft), leniency_(&leniency) {
  for (const Tensors& inputs : draft.inputs) expectations_.emplace_back(draft.network, inputs);
}

std::string Judge::FindFault(const Results& results, const std::string& backend) {
  const std::string fault = FindFault(results);
  if (fault.empty()) return {};
  const bool isOptimizers = !FindFault(RunCases(draft_->network, *draft_, nullptr)).empty();
  return isOptimizers ? Text("optimized, on CpuRef too: ", fault) : Text("on ", backend, ": ", fault);
}

std::string Judge::FindFault(const Results& results) {
  for (size_t i = 0; i < kCases; ++i) {
    if (const std::string fault = expectations_[i].FindFault(results.at(i), *leniency_); !fault.empty())
      return Text("in case ", i, ", ", fault);
  }
  return {};
}

}  // namespace weft::testing
