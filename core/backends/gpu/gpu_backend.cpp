#include "backends/gpu/gpu_backend.h"

#include "backends/gpu/dividing/dividing.h"
#include "backends/gpu/workload.h"
#include "optimizer/passes.h"

namespace weft {
namespace {

class GpuFactory final : public WorkloadFactory {
 public:
  explicit GpuFactory(const std::shared_ptr<gpu::Queue>& queue) : resources_(queue), run_(queue) {}
  GpuFactory(const GpuFactory&) = delete;
  GpuFactory& operator=(const GpuFactory&) = delete;
  // The batch may hold the last copies of the state, and with them buffers that should be freed now.
  ~GpuFactory() override { resources_.GetQueue().Submit(); }

  std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
    return gpu::CreateWorkload(operations, resources_, run_);
  }
  void FinishLoading() override { resources_.FinishLoading(); }
  void StartRun(bool isTimed) override { run_.Start(isTimed); }
  void Fetch(const Tensor& from, const Tensor& to) override { run_.Fetch(from, to); }
  Progress FinishRun() override { return run_.Wait(); }

 private:
  gpu::Resources resources_;
  gpu::Run run_;
};

class GpuAcc final : public Backend::Implementation {
 public:
  explicit GpuAcc(std::shared_ptr<gpu::Queue> queue) : queue_(std::move(queue)) {}

  BackendId GetId() const override { return "GpuAcc"; }
  Device* GetDevice() const override { return queue_.get(); }
  void Lower(Network& network) const override { gpu::SliceSplits(network); }

  std::vector<OptimizedNetwork::Partition> Divide(Network& network, const Backends& backends) const override {
    const auto self = std::ranges::find(backends, this, &std::shared_ptr<const Backend>::get);
    const gpu::LayerSet onGpu = gpu::PlaceLayers(network, {backends.begin(), self}, backends.size() > 1, *queue_);
    std::vector<OptimizedNetwork::Partition> settled;
    for (Layer* copy : gpu::AddMemCopies(network, onGpu)) settled.push_back({{copy}, *self});
    for (std::vector<Layer*>& layers : gpu::FuseLayers(network, onGpu, *queue_))
      settled.push_back({std::move(layers), *self});
    std::vector<OptimizedNetwork::Partition> partitions = AssignBackends(network, backends, std::move(settled));
    gpu::ShareTrips(partitions, *this);
    return partitions;
  }
  /// Divide has taken all that it wants.
  std::vector<Layer*> Claim(Layer& /*first*/, const FreePosition& /*positionOf*/) const override { return {}; }

  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<GpuFactory>(queue_);
  }

 private:
  std::shared_ptr<gpu::Queue> queue_;
};

}  // namespace

std::shared_ptr<const Backend> CreateGpuBackend(std::shared_ptr<gpu::Queue> queue) {
  return std::make_shared<GpuAcc>(std::move(queue));
}

}  // namespace weft
