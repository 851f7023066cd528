#include "exercise.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "backends/cpu/cpu_backend.h"
#include "base/numbers.h"
#include "runtime/executor.h"
#include "weft/formats.h"

namespace weft::fuzz {
namespace {

/// A valid model may take any time to run, so a run stops after this much work.
constexpr int64_t kMostWork = 500'000;

class IdleCompiler final : public ModuleCompiler {
 public:
  std::vector<KernelFunction> Compile(const codegen::Code& /*module*/, size_t count) override {
    return std::vector<KernelFunction>(count, [](const void*) {});
  }
  void Release(KernelFunction /*function*/) override {}
};

class SerialPool final : public ThreadPool {
 public:
  int CountThreads() const override { return 3; }
  void Run(const Phase& phase) override { phase.RunOnThisThread(); }
};

/// CpuRef, which refuses to bind a layer that would take long.
class HastyBackend final : public Backend::Implementation {
 public:
  BackendId GetId() const override { return "Hasty"; }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& /*positionOf*/) const override { return {&first}; }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override { return std::make_unique<Factory>(); }

 private:
  struct Limited final : Workload {
    explicit Limited(Operation& own) : operation(&own) {}
    int64_t Prepare() override {
      if (operation->EstimateWork() > kMostWork) Fail(ErrorCode::LimitExceeded, "it would take long");
      return 0;
    }
    void Execute() override { operation->Compute(); }

    Operation* operation;
  };
  struct Factory final : WorkloadFactory {
    std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
      return std::make_unique<Limited>(operations.front());
    }
  };
};

void Run(Executor& executor, int64_t openSize) {
  std::vector<Feed> feeds;
  for (const Port& port : executor.Inputs()) {
    Shape& shape = feeds.emplace_back(port.info.hasRank ? port.info.shape : Shape{kOpen, kOpen}).shape;
    std::ranges::replace(shape, kOpen, openSize);
  }
  executor.Start(feeds);
  for (const Port& port : executor.Inputs()) {
    if (port.tensor->info.ElementCount() > kMostWork) return;
    // Small whole numbers pass as sizes, indices and scales.
    Ints values(port.tensor->info.ElementCount());
    for (size_t i = 0; i < values.size(); ++i) values[i] = i % 5 == 4 ? 0 : 1;
    Write(*port.tensor, values);
  }
  int64_t budget = kMostWork;
  if (executor.Advance(budget) != Progress::Done) return;
  for (const Port& port : executor.Outputs()) Tensor::CopyOf(port.tensor->info, port.tensor->Bytes());
}

void LoadAndRun(const Network& network, const std::vector<BackendId>& backends, size_t variant) {
  const bool isShared = variant % 3 == 0;
  codegen::Target target{.hasRelaxedSimd = variant % 2 == 0, .accumulators = 12, .hasSharedMemory = isShared};
  if (variant % 5 < 3) target.dotBytes = variant % 5 == 0 ? DataType::Int8 : DataType::Uint8;
  Runtime runtime(
      {CreateCpuBackend(target, std::make_shared<IdleCompiler>(), isShared ? std::make_shared<SerialPool>() : nullptr),
       std::make_shared<HastyBackend>()});
  const OptimizerOptions options{.debug = variant % 7 == 0};
  Executor& executor =
      ExecutorOf(runtime, runtime.LoadNetwork(Optimize(network, backends, runtime.GetDeviceSpec(), options)));
  AllowCodedErrors([&] { Run(executor, static_cast<int64_t>(1 + (variant % 4))); });
  const auto isFixed = [](const Port& port) { return port.info.IsFixed(); };
  if (!std::ranges::all_of(executor.Inputs(), isFixed)) Run(executor, variant % 5 == 0 ? 0 : 8);
}

}  // namespace

void AllowCodedErrors(const std::function<void()>& function) {
  try {
    function();
  } catch (const Error& error) {
    if (error.Code() != ErrorCode::Internal && error.Code() != ErrorCode::MemoryValidation) return;
    std::fputs(Text("internal error: ", error.what(), "\n").c_str(), stderr);
    std::abort();
  } catch (const std::bad_alloc&) {
    return;
  }
}

void Exercise(const Network& network, size_t variant) {
  AllowCodedErrors([&] { Serialize(network); });
  LoadAndRun(network, {"CpuAcc", "Hasty"}, variant);
  LoadAndRun(network, {"Hasty"}, variant);
}

}  // namespace weft::fuzz
