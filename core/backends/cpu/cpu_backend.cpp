#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/head_choice.h"
#include "backends/cpu/workload.h"
#include "fusion/claim.h"
#include "optimizer/passes.h"

namespace weft {
namespace {

class CpuFactory final : public WorkloadFactory {
 public:
  CpuFactory(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler,
             std::shared_ptr<ThreadPool> threads)
      : library_(target, std::move(compiler)), threads_(std::move(threads)) {}

  std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
    return cpu::CreateWorkload(operations, cpu::Schedule(library_, threads_.get()), weights_);
  }
  bool LoadMore() override { return weights_.PackNext(); }
  void FinishLoading() override {
    while (LoadMore()) continue;
  }
  void FinishBinding() override { library_.CompilePending(); }
  bool Trim() override { return library_.Trim(); }

 private:
  cpu::KernelLibrary library_;
  cpu::WeightPool weights_;
  std::shared_ptr<ThreadPool> threads_;
};

class CpuAcc final : public Backend::Implementation {
 public:
  CpuAcc(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler, std::shared_ptr<ThreadPool> threads)
      : target_(target), compiler_(std::move(compiler)), threads_(std::move(threads)) {}

  BackendId GetId() const override { return "CpuAcc"; }
  void Lower(Network& network) const override {
    if (target_.dotBytes) MultiplyBytes(network, *target_.dotBytes);
  }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf) const override {
    const auto runsInHead = [](const fusion::Chain& chain, int64_t columns) {
      return cpu::FuseIntoHead(chain, columns).has_value();
    };
    std::vector<Layer*> layers =
        fusion::Claim(first, positionOf, {codegen::kMaxOperands, cpu::CanBeHead, cpu::TakesChain, runsInHead});
    fusion::AbsorbWidenings(layers, positionOf, codegen::kMaxOperands);
    return layers;
  }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<CpuFactory>(target_, compiler_, threads_);
  }

 private:
  codegen::Target target_;
  std::shared_ptr<ModuleCompiler> compiler_;
  std::shared_ptr<ThreadPool> threads_;
};

}  // namespace

std::shared_ptr<const Backend> CreateCpuBackend(const codegen::Target& target, std::shared_ptr<ModuleCompiler> compiler,
                                                std::shared_ptr<ThreadPool> threads) {
  return std::make_shared<CpuAcc>(target, std::move(compiler), std::move(threads));
}

}  // namespace weft
