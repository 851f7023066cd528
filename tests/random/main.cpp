// Holds optimized networks on a backend to the unoptimized reference.
//
//   random_networks              the seeds that every test run checks
//   random_networks FIRST COUNT  other seeds
//   random_networks SEED         one, with its layers before and after optimizing
#include <emscripten/emscripten.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "inspection/fields_json.h"
#include "judge.h"
#include "recipes.h"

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

/// Returns what is wrong, if anything.
std::string Check(unsigned seed, bool isVerbose, Leniency& leniency) {
  Draft draft(seed);
  draft.Grow(draft.Between(1, 7));
  draft.AddOutputs();
  if (isVerbose) {
    const Network& network = draft.network;
    PrintLayers(network);
    for (const Tensors& inputs : draft.inputs) {
      std::string line = "inputs:";
      for (const Tensor& input : inputs) line += Text(" ", input.info.shape);
      Print(line);
    }
    Print("optimized:");
    PrintLayers(Optimize(network, {"CpuRef"}, Runtime().GetDeviceSpec()).graph);
  }

  Judge judge(draft, leniency);
  return CheckBackend(draft, judge);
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
  failures += ReportOnBackend(count) ? 0 : 1;
  Print(Text(count, " random networks, ", failures, " failed"));
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace weft::testing

int main(int argc, char** argv) {
  using weft::testing::kUsualCount;
  emscripten_run_script(
      "globalThis.process?.on('uncaughtExceptionMonitor', () => console.log(`seed ${seed} trapped`))");
  // This is never touched, and puts all that follows at addresses whose top bit is set.
  [[maybe_unused]] static void* volatile below = std::malloc(size_t{1} << 31);
  const auto argument = [&](int index) { return static_cast<unsigned>(std::strtoul(argv[index], nullptr, 10)); };
  if (argc == 1) return weft::testing::CheckAll(0, kUsualCount, false);
  return weft::testing::CheckAll(argument(1), argc > 2 ? argument(2) : 1, argc == 2);
}
