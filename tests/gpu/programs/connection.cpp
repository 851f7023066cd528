#include "connection.h"

#include <bit>
#include <cstdio>

#include "backends/gpu/gpu_backend.h"
#include "base/check.h"
#include "gpu/web_host.h"
#include "hosts.h"

/// Supplied by connection.mjs.
#define WEFT_TEST_IMPORT(name) extern "C" __attribute__((import_module("test"), import_name(#name)))

/// Returns the index of a carrier.
WEFT_TEST_IMPORT(connect) uint32_t WeftTestConnect(bool hasTimestamps, uint32_t mostBindingBytes);
WEFT_TEST_IMPORT(countLiveBuffers) uint32_t WeftTestLiveBuffers();
/// These are about the last carrier.
WEFT_TEST_IMPORT(countPipelines) uint32_t WeftTestPipelines();
WEFT_TEST_IMPORT(getLargestBuffer) uint32_t WeftTestLargestBuffer();

namespace weft::testing {
namespace {

constexpr uint32_t kDefaultBindingBytes = 128 << 20;
constexpr uint32_t kLeastBindingBytes = 256;

struct {
  int ran = 0;
  int refused = 0;
} inPieces;

std::shared_ptr<const Backend> Connect(bool hasTimestamps, uint32_t mostBindingBytes) {
  return CreateGpuBackend(
      std::make_shared<gpu::Queue>(js::CreateWebHost(WeftTestConnect(hasTimestamps, mostBindingBytes))));
}

bool IsRefusalOfSize(const Error& error) {
  const std::string_view message = error.what();
  return error.Code() == ErrorCode::GpuFailed &&
         (message.ends_with("too large for the GPU") || message.ends_with("larger than the GPU can bind"));
}

}  // namespace

std::shared_ptr<const Backend> ConnectToGpu() { return Connect(/*hasTimestamps=*/true, kDefaultBindingBytes); }

uint32_t CountPipelines() { return WeftTestPipelines(); }

void ForEachDevice(unsigned turn, const std::function<void(Runtime&, const std::string&)>& run) {
  const auto on = [&](bool hasTimestamps, uint32_t bindingBytes) {
    {
      Runtime runtime({Connect(hasTimestamps, bindingBytes), CreateCpuBackend(TargetAt(0), CreateModuleCompiler())});
      run(runtime,
          Text("GpuAcc with ", hasTimestamps ? "" : "no ", "timestamps and bindings of ", bindingBytes, " bytes"));
    }
    Require(WeftTestLiveBuffers() == 0, "buffers were left on the GPU");
  };
  on(/*hasTimestamps=*/turn % 3 != 2, kDefaultBindingBytes);
  const uint32_t largest = WeftTestLargestBuffer();
  if (turn % 4 != 1 || largest <= kLeastBindingBytes) return;
  try {
    // The largest tensor is then in two pieces, or in up to four.
    on(/*hasTimestamps=*/true, std::max(std::bit_floor(largest - 1) / (turn % 8 == 1 ? 1 : 2), kLeastBindingBytes));
    ++inPieces.ran;
  } catch (const Error& error) {
    if (!IsRefusalOfSize(error)) throw;
    ++inPieces.refused;
  }
}

OptimizedNetwork OptimizeForGpu(const Network& network, const Runtime& runtime) {
  const DeviceSpec& spec = runtime.GetDeviceSpec();
  try {
    return Optimize(network, {"GpuAcc"}, spec);
  } catch (const Error& error) {
    if (error.Code() != ErrorCode::Unsupported) throw;
    return Optimize(network, spec.GetSupportedBackends(), spec);
  }
}

std::vector<const Layer*> ListLayersOnCpu(const OptimizedNetwork& network) {
  std::vector<const Layer*> layers;
  for (const OptimizedNetwork::Partition& partition : network.partitions) {
    if (!partition.runsAtBinding && partition.GetBackendId() != "GpuAcc") layers.push_back(&partition.GetMainLayer());
  }
  return layers;
}

bool ReportOnPieces() {
  std::puts(Text(inPieces.ran, " ran with tensors in pieces, and ", inPieces.refused, " needed too many").c_str());
  return inPieces.refused <= 3 + (inPieces.ran / 2);
}

}  // namespace weft::testing
