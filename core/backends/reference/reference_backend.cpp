#include "backends/reference/reference_backend.h"

namespace weft {
namespace {

class ReferenceWorkload final : public Workload {
 public:
  explicit ReferenceWorkload(Operation& operation) : operation_(&operation) {}

  void Execute() override { operation_->Compute(); }

 private:
  Operation* operation_;
};

class ReferenceFactory final : public WorkloadFactory {
 public:
  std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
    return std::make_unique<ReferenceWorkload>(operations.front());
  }
};

class CpuRef final : public Backend::Implementation {
 public:
  BackendId GetId() const override { return "CpuRef"; }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& /*positionOf*/) const override { return {&first}; }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<ReferenceFactory>();
  }
};

}  // namespace

std::shared_ptr<const Backend> ReferenceBackend() {
  static const std::shared_ptr<const Backend> kBackend = std::make_shared<CpuRef>();
  return kBackend;
}

}  // namespace weft
