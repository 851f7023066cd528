#include "backends/accelerated/accelerated_backend.h"

#include "backends/accelerated/claim.h"
#include "backends/accelerated/workload.h"

namespace weft {
namespace {

class AcceleratedFactory final : public WorkloadFactory {
 public:
  AcceleratedFactory(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler)
      : library_(target, std::move(compiler)) {}

  std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
    return accelerated::CreateWorkload(operations, library_);
  }
  void FinishBinding() override { library_.CompilePending(); }

 private:
  accelerated::KernelLibrary library_;
};

class CpuAcc final : public Backend {
 public:
  CpuAcc(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler)
      : target_(target), compiler_(std::move(compiler)) {}

  BackendId GetId() const override { return "CpuAcc"; }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf) const override {
    return accelerated::Claim(first, positionOf);
  }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<AcceleratedFactory>(target_, compiler_);
  }

 private:
  codegen::Target target_;
  std::shared_ptr<ModuleCompiler> compiler_;
};

}  // namespace

std::shared_ptr<const Backend> CreateAcceleratedBackend(const codegen::Target& target,
                                                        std::shared_ptr<ModuleCompiler> compiler) {
  return std::make_shared<CpuAcc>(target, std::move(compiler));
}

}  // namespace weft
