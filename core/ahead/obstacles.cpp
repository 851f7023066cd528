#include "ahead/obstacles.h"

#include <algorithm>

#include "graph/inference.h"

namespace weft::ahead {
namespace {

[[noreturn]] void Refuse(const std::string& reason) {
  Fail(ErrorCode::Unsupported, "the model can't be compiled ahead: ", reason, ". Run it with load instead");
}

/// Null if there is none.
const char* FindObstacle(const Plan& plan, size_t index) {
  const Step& step = plan.steps[index];
  const LayerType type = step.LastLayer().GetType();
  if (type == LayerType::If) return "chooses its branch in each run";
  if (type == LayerType::Loop) return "has rounds that are too many, or are counted in each run";
  if (type == LayerType::Custom) return "is a custom operator";
  const auto isDecided = [&](const Stage& stage) {
    return std::ranges::count(stage.deciders, index, &Stage::Decider::step) > 0;
  };
  if (step.isLate || std::ranges::any_of(plan.stages, isDecided)) return "has a shape that depends on values";
  const bool hasKernel = step.partition->GetBackendId() == "CpuAcc" || type == LayerType::Assert;
  return step.workload && !hasKernel ? "has no kernel for these types and settings" : nullptr;
}

}  // namespace

void RefuseObstacles(const Plan& plan) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> obstacles;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    if (const char* obstacle = FindObstacle(plan, index))
      obstacles.push_back(Text(Describe(plan.steps[index].LastLayer()), " ", obstacle));
  }
  if (obstacles.empty()) return;
  if (const size_t count = obstacles.size(); count > kMostNamed) {
    obstacles.resize(kMostNamed);
    obstacles.push_back(Text("and there are ", count - kMostNamed, " more such layers"));
  }
  Refuse(Join(obstacles, "; "));
}

void RefuseGrowingState(const Network& network, const StateOptions& state) {
  constexpr std::string_view kPresent = "present";
  std::map<std::string, TensorInfo> inputs;
  std::map<std::string, TensorInfo> outputs;
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() == LayerType::Input) inputs[KeyOf(*layer)] = layer->GetOutputSlot().GetTensorInfo();
    if (layer->GetType() == LayerType::Output) outputs[KeyOf(*layer)] = layer->GetSource(0)->GetTensorInfo();
  }
  for (const auto& [input, before] : inputs) {
    const auto pair = state.pairs.find(input);
    for (const auto& [output, after] : outputs) {
      const bool isUsual =
          input.starts_with("past") && output.starts_with(kPresent) && input.ends_with(output.substr(kPresent.size()));
      const bool isState = pair != state.pairs.end() ? pair->second == output : state.isAutomatic && isUsual;
      if (isState && before.type == after.type && before.shape.size() == after.shape.size() &&
          !MayBeEqual(before, after))
        Refuse(Text("the state '", input, "' changes its shape in each run, from ", before.shape, " to ", after.shape));
    }
  }
}

}  // namespace weft::ahead
