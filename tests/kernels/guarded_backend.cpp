#include "guarded_backend.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/check.h"

namespace weft::testing {
namespace {

class GuardedBuffer {
 public:
  explicit GuardedBuffer(size_t size) : bytes_(size + (2 * kGuardBytes), kPoison) {}

  std::byte* Data() { return bytes_.data() + kGuardBytes; }
  void Poison() { std::ranges::fill(bytes_, kPoison); }
  bool AreGuardsIntact() const {
    const auto isPoison = [](std::byte byte) { return byte == kPoison; };
    return std::all_of(bytes_.begin(), bytes_.begin() + kGuardBytes, isPoison) &&
           std::all_of(bytes_.end() - kGuardBytes, bytes_.end(), isPoison);
  }

 private:
  static constexpr ptrdiff_t kGuardBytes = 4096;
  static constexpr std::byte kPoison{0xff};

  std::vector<std::byte> bytes_;
};

class GuardedWorkload final : public Workload {
 public:
  GuardedWorkload(std::unique_ptr<Workload> inner, std::span<Operation> operations)
      : inner_(std::move(inner)), operations_(operations) {
    copiedConstants = inner_->copiedConstants;
  }

  int64_t Prepare() override {
    scratch_ = GuardedBuffer(static_cast<size_t>(inner_->Prepare()));
    return 0;
  }

  void Bind(const Tensor& /*scratch*/) override {
    copies_.clear();
    std::set<const Tensor*> inputs;
    for (const Operation& operation : operations_) inputs.insert(operation.inputs.begin(), operation.inputs.end());
    for (const Tensor* input : inputs) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
      if (input != nullptr && input->HasMemory()) Redirect(const_cast<Tensor&>(*input), /*isOutput=*/false);
    }
    for (Tensor* output : operations_.back().outputs) Redirect(*output, /*isOutput=*/true);
    inner_->Bind(Tensor::ViewOf({}, scratch_.Data()));
    for (const Copy& copy : copies_) copy.tensor->ShareMemoryOf(copy.original);
  }

  void Execute() override {
    scratch_.Poison();
    for (Copy& copy : copies_) {
      copy.buffer.Poison();
      if (!copy.isOutput) std::ranges::copy(copy.original.Bytes(), copy.buffer.Data());
    }
    inner_->Execute();
    for (int64_t budget = 0; inner_->Continue(budget) != Progress::Done;) budget = 0;
    Require(scratch_.AreGuardsIntact(), "wrote outside the scratch memory");
    for (Copy& copy : copies_) {
      const std::span<std::byte> bytes = copy.original.Bytes();
      Require(copy.buffer.AreGuardsIntact(), "wrote outside a tensor");
      if (copy.isOutput) CopyBytes(bytes.data(), copy.buffer.Data(), bytes.size());
      Require(std::memcmp(bytes.data(), copy.buffer.Data(), bytes.size()) == 0, "wrote to an input");
    }
  }

 private:
  struct Copy {
    Tensor* tensor;
    Tensor original;
    GuardedBuffer buffer;
    bool isOutput;
  };

  void Redirect(Tensor& tensor, bool isOutput) {
    copies_.push_back({&tensor, tensor, GuardedBuffer(tensor.info.ByteCount()), isOutput});
    if (!isOutput) std::ranges::copy(tensor.Bytes(), copies_.back().buffer.Data());
    tensor.Place(copies_.back().buffer.Data());
  }

  std::unique_ptr<Workload> inner_;
  std::span<Operation> operations_;
  GuardedBuffer scratch_{0};
  std::vector<Copy> copies_;
};

class GuardedFactory final : public WorkloadFactory {
 public:
  explicit GuardedFactory(std::unique_ptr<WorkloadFactory> inner) : inner_(std::move(inner)) {}

  std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations) override {
    return std::make_unique<GuardedWorkload>(inner_->CreateWorkload(operations), operations);
  }
  void FinishLoading() override { inner_->FinishLoading(); }
  void FinishBinding() override { inner_->FinishBinding(); }
  /// Now and then it has all bound again, as after a real trim.
  bool Trim() override { return inner_->Trim() || ++runs_ % 3 == 0; }

 private:
  std::unique_ptr<WorkloadFactory> inner_;
  int runs_ = 0;
};

class GuardedBackend final : public Backend::Implementation {
 public:
  explicit GuardedBackend(std::shared_ptr<const Backend> inner) : inner_(std::move(inner)) {}

  BackendId GetId() const override { return inner_->GetId(); }
  void Lower(Network& network) const override { ImplementationOf(*inner_).Lower(network); }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf) const override {
    return ImplementationOf(*inner_).Claim(first, positionOf);
  }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return std::make_unique<GuardedFactory>(ImplementationOf(*inner_).CreateWorkloadFactory());
  }

 private:
  std::shared_ptr<const Backend> inner_;
};

}  // namespace

std::shared_ptr<const Backend> Guard(std::shared_ptr<const Backend> backend) {
  return std::make_shared<GuardedBackend>(std::move(backend));
}

}  // namespace weft::testing
