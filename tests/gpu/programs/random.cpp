// Runs the networks of tests/random on GpuAcc.
#include <cstdio>
#include <map>

#include "connection.h"
#include "judge.h"

namespace weft::testing {
namespace {

/// The least share of networks that need no CPU.
constexpr double kLeastOnGpu = 0.6;
constexpr unsigned kEnoughToTell = 40;

unsigned onGpu = 0;
std::map<std::string, int> leftToCpu;

bool HasSubgraphs(const OptimizedNetwork::Partition& partition) { return !partition.subgraphs.empty(); }

void CountPlacement(const OptimizedNetwork& network) {
  const std::vector<const Layer*> layers = ListLayersOnCpu(network);
  onGpu += layers.empty() ? 1 : 0;
  for (const Layer* layer : layers) ++leftToCpu[std::string(NameOf(layer->GetType()))];
}

}  // namespace

std::string CheckBackend(Draft& draft, Judge& judge) {
  const auto turn = static_cast<unsigned>(draft.Between(0, 23));
  std::string fault;
  bool isFirst = true;
  ForEachDevice(turn, [&](Runtime& runtime, const std::string& kind) {
    const auto check = [&](OptimizedNetwork network, const std::string& title) {
      if (!fault.empty()) return;
      // A branch is compiled when it is first taken, and a larger tensor may be in more pieces.
      const bool mayCompile = !isFirst || std::ranges::any_of(network.partitions, HasSubgraphs);
      uint32_t pipelines = 0;
      fault =
          judge.FindFault(RunCases(runtime, std::move(network), draft, [&] { pipelines = CountPipelines(); }), title);
      if (fault.empty() && !mayCompile && CountPipelines() > pipelines) fault = "new inputs compiled a pipeline";
    };
    OptimizedNetwork network = OptimizeForGpu(draft.network, runtime);
    const bool mayPlaceOtherwise = isFirst && turn % 4 == 0 && ListLayersOnCpu(network).empty();
    if (isFirst) CountPlacement(network);
    check(std::move(network), kind);
    isFirst = false;
    // Given the CPU too, it leaves some light layers there.
    const DeviceSpec& spec = runtime.GetDeviceSpec();
    if (mayPlaceOtherwise) check(Optimize(draft.network, spec.GetSupportedBackends(), spec), kind + ", and the CPU");
  });
  return fault;
}

bool ReportOnBackend(unsigned networks) {
  std::string line = Text(onGpu, " of ", networks, " ran wholly on the GPU. Layers on the CPU:");
  for (const auto& [type, count] : leftToCpu) line += Text(" ", count, " ", type);
  std::puts(line.c_str());
  return ReportOnPieces() && (networks < kEnoughToTell || onGpu >= kLeastOnGpu * networks);
}

}  // namespace weft::testing
