#pragma once

#include <functional>

#include "weft/weft.h"

namespace weft::testing {

/// GpuAcc on the package's own carrier, except that it waits for the GPU before it returns. Only one may be in use at
/// a time.
std::shared_ptr<const Backend> ConnectToGpu();

/// How many the last backend has made.
uint32_t CountPipelines();

/// Runs a network on each kind of device that would run it differently. `run` gets a runtime with GpuAcc, CpuAcc and
/// CpuRef, and the kind's name. `turn` chooses among the rarer kinds.
void ForEachDevice(unsigned turn, const std::function<void(Runtime&, const std::string& kind)>& run);

/// For GpuAcc alone, which then takes every layer, however light. If it can't, for all the runtime's backends.
OptimizedNetwork OptimizeForGpu(const Network& network, const Runtime& runtime);
/// The layers that a backend other than GpuAcc runs in each run, outside any subgraph.
std::vector<const Layer*> ListLayersOnCpu(const OptimizedNetwork& network);

/// Prints how many networks ran with tensors in pieces. False if too many were refused.
bool ReportOnPieces();

}  // namespace weft::testing
