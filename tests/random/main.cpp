// Holds optimized networks on CpuAcc to the unoptimized reference.
//
//   random_networks              the seeds that every test run checks
//   random_networks FIRST COUNT  other seeds
//   random_networks SEED         one, with its layers before and after optimizing
#include <emscripten/emscripten.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "guarded_backend.h"
#include "hosts.h"
#include "inspection/fields_json.h"
#include "module_compiler.h"
#include "origins.h"
#include "recipes.h"
#include "verdict.h"

namespace weft::testing {
namespace {

constexpr unsigned kUsualCount = 400;

void Print(const std::string& line) { std::puts(line.c_str()); }

void PrintLayers(const Network& network, const std::string& indent = "  ") {
  std::unordered_map<const Layer*, size_t> numbers;
  for (const Layer* layer : network.GetLayers()) {
    std::string line = Text(indent, numbers.size(), " ", NameOf(layer->GetType()));
    numbers.emplace(layer, numbers.size());
    for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
      const OutputSlot* source = layer->GetSource(i);
      if (source != nullptr)
        line += Text(" ", i, "=", numbers.at(&source->GetLayer()), std::string(source->GetIndex(), '\''));
    }
    std::vector<const Network*> subgraphs;
    const Descriptor defaults(layer->GetType());
    const std::vector<Field> fields = layer->GetDescriptor().Fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (Subgraph* const* subgraph = std::get_if<Subgraph*>(&fields[i].value)) {
        subgraphs.push_back((*subgraph)->get());
      } else if (Tensor* const* tensor = std::get_if<Tensor*>(&fields[i].value)) {
        if (Volume((*tensor)->info.shape) > 6) continue;
        for (const double value : Read<double>(**tensor)) line += Text(" ", value);
      } else if (ToJson(fields[i]) != ToJson(defaults.Fields()[i])) {
        line += Text(" ", fields[i].name, ":", ToJson(fields[i]));
      }
    }
    for (Value output : OutputsOf(*layer)) line += Text(" -> ", output->GetTensorInfo());
    Print(line);
    for (const Network* subgraph : subgraphs) PrintLayers(*subgraph, indent + "    ");
  }
}

using Results = std::array<Tensors, kCases>;

/// Runs each case, and then the first again: what the others left in memory must make no difference to it.
Results RunCases(const Network& network, const Draft& draft, const std::shared_ptr<const Backend>& backend) {
  Runtime runtime(backend ? std::vector{backend} : std::vector<std::shared_ptr<const Backend>>());
  const NetworkId id = runtime.LoadNetwork(Optimize(network, {"CpuAcc", "CpuRef"}, runtime.GetDeviceSpec()));
  const auto run = [&](size_t inCase) {
    BoundTensors inputs;
    for (const Tensor& input : draft.inputs.at(inCase)) inputs.emplace(inputs.size(), input);
    Tensors results;
    for (const auto& [binding, result] : runtime.EnqueueWorkload(id, inputs)) results.push_back(result);
    return results;
  };
  const Results results = {run(0), run(1), run(2)};
  const std::string change = FindDifference(run(0), results[0]);
  Require(change.empty(), "on a second run, ", change);
  return results;
}

/// Returns what is wrong, if anything.
std::string Check(unsigned seed, bool isVerbose, Leniency& leniency) {
  Draft draft(seed);
  draft.Grow(draft.Between(1, 7));
  draft.AddOutputs();
  const Network& network = draft.network;
  if (isVerbose) {
    PrintLayers(network);
    for (const Tensors& inputs : draft.inputs) {
      std::string line = "inputs:";
      for (const Tensor& input : inputs) line += Text(" ", input.info.shape);
      Print(line);
    }
    Print("optimized:");
    PrintLayers(Optimize(network, {"CpuRef"}, Runtime().GetDeviceSpec()).graph);
  }

  std::vector<Expectation> expectations;
  for (const Tensors& inputs : draft.inputs) expectations.emplace_back(network, inputs);
  const auto findFault = [&](const Results& results) {
    for (size_t i = 0; i < kCases; ++i) {
      if (const std::string fault = expectations[i].FindFault(results.at(i), leniency); !fault.empty())
        return Text("in case ", i, ", ", fault);
    }
    return std::string();
  };
  const auto backendFor = [](const codegen::Target& target, const std::shared_ptr<ThreadPool>& threads = nullptr) {
    return CreateCpuBackend(target, CreateModuleCompiler(), threads);
  };

  // One target has relaxed SIMD, and the other hasn't.
  std::array targets = {TargetAt(draft.Among({0, 0, 2, 3})), TargetAt(draft.Among({1, 1, 4, 5, 6}))};
  if (draft.OneIn(2)) std::swap(targets[0], targets[1]);
  Results alone;
  for (const codegen::Target& target : targets) {
    alone = RunCases(network, draft, Guard(backendFor(target)));
    const std::string fault = findFault(alone);
    if (fault.empty()) continue;
    const bool isOptimizers = !findFault(RunCases(network, draft, nullptr)).empty();
    return Text(isOptimizers ? "optimized, on CpuRef too: " : "on CpuAcc: ", fault);
  }

  const OptimizedNetwork optimized =
      Optimize(network, {"CpuAcc", "CpuRef"}, Runtime({backendFor(targets[1])}).GetDeviceSpec());
  if (std::string fault = FindFalseOrigin(network, optimized, draft.inputs[0]); !fault.empty()) return fault;

  const auto threads = std::make_shared<InterleavingPool>(draft.Among({2, 3, 4, 7}));
  threads->leastSharedCycles = 0;
  if (draft.OneIn(2)) threads->mostCyclesAtOnce = draft.Among({30, 300, 3000});
  const Results shared = RunCases(ParseModel(Serialize(network)), draft, backendFor(targets[1], threads));
  for (size_t i = 0; i < kCases; ++i) {
    const std::string change = FindDifference(shared.at(i), alone.at(i));
    if (!change.empty())
      return Text("from a file, on ", threads->CountThreads(), " threads: in case ", i, ", ", change);
  }
  return {};
}

int CheckAll(unsigned first, unsigned count, bool isVerbose) {
  int failures = 0;
  Leniency leniency;
  for (unsigned seed = first; seed < first + count; ++seed) {
    emscripten_run_script(Text("globalThis.seed = ", seed).c_str());
    std::string fault;
    try {
      fault = Check(seed, isVerbose, leniency);
    } catch (const std::exception& error) {
      fault = Text("it threw: ", error.what());
    }
    if (fault.empty()) continue;
    Print(Text("seed ", seed, ": ", fault));
    ++failures;
  }
  for (const NamedRecipe& recipe : AllRecipes()) {
    if (recipe.uses > 0 || count < kUsualCount) continue;
    Print(Text("the recipe '", recipe.name, "' never fitted"));
    ++failures;
  }
  Print(leniency.Describe());
  if (count >= kUsualCount && !leniency.IsWithinCaps()) {
    Print("that is more than is allowed");
    ++failures;
  }
  Print(Text(count, " random networks, ", failures, " failed"));
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace weft::testing

int main(int argc, char** argv) {
  using weft::testing::kUsualCount;
  emscripten_run_script("process.on('uncaughtExceptionMonitor', () => console.log(`seed ${seed} trapped`))");
  // This is never touched, and puts all that follows at addresses whose top bit is set.
  [[maybe_unused]] static void* volatile below = std::malloc(size_t{1} << 31);
  const auto argument = [&](int index) { return static_cast<unsigned>(std::strtoul(argv[index], nullptr, 10)); };
  if (argc == 1) return weft::testing::CheckAll(0, kUsualCount, false);
  return weft::testing::CheckAll(argument(1), argc > 2 ? argument(2) : 1, argc == 2);
}
