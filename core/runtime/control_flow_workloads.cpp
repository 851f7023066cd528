#include "runtime/control_flow_workloads.h"

#include <algorithm>

#include "layers/control_flow.h"

namespace weft {
namespace {

template <class T>
T OnlyValue(const Tensor& tensor) {
  const std::span<T> elements = tensor.Elements<T>();
  Require(elements.size() == 1, "a condition or count must be one value, but is ", tensor.info);
  return elements[0];
}

/// Allocates nothing while the shape stays the same.
void PointAt(Tensor& tensor, const Shape& shape, std::byte* data) {
  tensor.info.shape = shape;
  tensor.info.hasRank = true;
  tensor.Place(data);
}

/// A loaded subgraph. It keeps its binding while its arguments keep their shapes and addresses.
struct Callee {
  explicit Callee(Executor& subgraph) : executor(&subgraph), results(subgraph.Outputs().size()) {
    for (const Port& port : subgraph.Outputs()) results[static_cast<size_t>(port.bindingId)] = &port;
  }

  Executor* executor;
  std::vector<const Port*> results;
};

class IfWorkload final : public Workload {
 public:
  IfWorkload(Operation& operation, std::span<const std::unique_ptr<Executor>> branches)
      : operation_(&operation), arguments_(ArgumentsOf(operation, 1)), then_(*branches[0]), else_(*branches[1]) {}

  void Execute() override {
    taken_ = OnlyValue<uint8_t>(operation_->Input()) != 0 ? &then_ : &else_;
    taken_->executor->StartOn(arguments_);
  }

  Progress Continue(int64_t& budget) override {
    if (const Progress progress = taken_->executor->Advance(budget); progress != Progress::Done) return progress;
    for (size_t i = 0; i < taken_->results.size(); ++i) {
      const Tensor& result = *taken_->results[i]->tensor;
      PointAt(operation_->Output(i), result.info.shape, nullptr);
      operation_->Output(i).PlaceLike(result);
    }
    return Progress::Done;
  }

 private:
  Operation* operation_;
  std::vector<const Tensor*> arguments_;
  Callee then_;
  Callee else_;
  Callee* taken_ = nullptr;
};

/// A tensor in memory of its own, which stays where it is unless it has to grow.
class HeldTensor {
 public:
  void Assign(const Tensor& source) {
    tensor.info.type = source.info.type;
    used_ = 0;
    Append(source.Bytes());
    PointAt(tensor, source.info.shape, memory_.get());
  }

  /// Makes it the first `count` entries of a stack of tensors like this one.
  void Stack(const Tensor& entry, int64_t count) {
    Shape shape = entry.info.shape;
    shape.insert(shape.begin(), count - 1);
    if (count == 1) used_ = 0;
    Require(count == 1 || shape == tensor.info.shape, "a result that is stacked must keep its shape, but became ",
            entry.info);
    Append(entry.Bytes());
    shape[0] = count;
    PointAt(tensor, shape, memory_.get());
  }

  /// Appends along the first axis.
  void Extend(const Tensor& more) {
    Shape shape = more.info.shape;
    const Shape& before = tensor.info.shape;
    if (!shape.empty() && !before.empty()) shape[0] = before[0];
    Require(!shape.empty() && shape == before, more.info, " can't be appended to ", tensor.info);
    Append(more.Bytes());
    shape[0] += more.info.shape[0];
    PointAt(tensor, shape, memory_.get());
    CheckLimits(tensor.info);
  }

  Tensor tensor;
  bool grows = false;

 private:
  void Append(std::span<const std::byte> bytes) {
    const int64_t needed = used_ + std::ssize(bytes);
    if (needed > kMaxTensorBytes)
      Fail(ErrorCode::LimitExceeded, "a result is over the limit of ", kMaxTensorBytes, " bytes for one tensor");
    if (needed > capacity_) {
      const int64_t capacity = std::clamp(2 * used_, needed, kMaxTensorBytes);
      std::shared_ptr<std::byte> larger = AllocateBytes(capacity);
      CopyBytes(larger.get(), memory_.get(), static_cast<size_t>(used_));
      memory_ = std::move(larger);
      capacity_ = capacity;
    }
    CopyBytes(memory_.get() + used_, bytes.data(), bytes.size());
    used_ = needed;
  }

  std::shared_ptr<std::byte> memory_;
  int64_t used_ = 0;
  int64_t capacity_ = -1;
};

class LoopWorkload final : public Workload {
 public:
  LoopWorkload(Operation& operation, Executor& body, int64_t& bytesCopied)
      : operation_(&operation),
        bytesCopied_(&bytesCopied),
        body_(body),
        carried_(static_cast<size_t>(operation.As<LoopDescriptor>().carried)),
        results_(operation.outputs.size()) {
    const std::vector<const Tensor*> given = ArgumentsOf(operation, 2);
    arguments_ = {&round_, &condition_};
    for (size_t i = 0; i < given.size(); ++i)
      arguments_.push_back(i < carried_.size() ? &carried_[i].tensor : given[i]);
  }

  void Execute() override {
    count_ = operation_->Has(0) ? OnlyValue<int64_t>(operation_->Input(0)) : INT64_MAX;
    Round() = 0;
    Condition() = !operation_->Has(1) || OnlyValue<uint8_t>(operation_->Input(1)) != 0;
    isInsideRound_ = false;
    *bytesCopied_ = 0;
    for (size_t i = 0; i < carried_.size(); ++i) carried_[i].Assign(operation_->Input(i + 2));
    for (const int64_t index : operation_->As<LoopDescriptor>().growing)
      carried_[static_cast<size_t>(index)].grows = true;
  }

  Progress Continue(int64_t& budget) override {
    // A body may have no workload to charge, and an endless loop must still pause.
    constexpr int64_t kChargePerRound = 1000;
    for (; Round() < count_ && Condition(); budget -= kChargePerRound) {
      if (budget <= 0) return Progress::Paused;
      if (!isInsideRound_) body_.executor->StartOn(arguments_);
      const Progress progress = body_.executor->Advance(budget);
      isInsideRound_ = progress != Progress::Done;
      if (isInsideRound_) return progress;
      budget -= FinishRound();
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      const Tensor& result = (i < carried_.size() ? carried_ : results_)[i].tensor;
      if (i < carried_.size() || Round() > 0) {
        PointAt(operation_->Output(i), result.info.shape, result.Data());
      } else {
        PointAt(operation_->Output(i), EmptyStackOf(body_.results[i + 1]->info), round_.Data());
      }
    }
    return Progress::Done;
  }

  void Unbind() override {
    std::ranges::fill(carried_, HeldTensor());
    std::ranges::fill(results_, HeldTensor());
  }

 private:
  static Shape EmptyStackOf(const TensorInfo& entry) {
    Shape shape = {0};
    for (const int64_t size : entry.shape) shape.push_back(size == kOpen ? 0 : size);
    return shape;
  }

  int64_t& Round() const { return *reinterpret_cast<int64_t*>(round_.Data()); }
  bool& Condition() const { return *reinterpret_cast<bool*>(condition_.Data()); }

  // A result may be one of the arguments, so all are copied out before any argument changes. Returns their bytes.
  int64_t FinishRound() {
    int64_t bytes = 0;
    for (size_t i = 0; i < results_.size(); ++i) {
      const Tensor& result = *body_.results[i + 1]->tensor;
      bytes += static_cast<int64_t>(result.info.ByteCount());
      if (i < carried_.size()) {
        results_[i].Assign(result);
      } else {
        results_[i].Stack(result, Round() + 1);
      }
    }
    Condition() = OnlyValue<uint8_t>(*body_.results[0]->tensor) != 0;
    ++Round();
    for (size_t i = 0; i < carried_.size(); ++i) {
      if (carried_[i].grows) {
        carried_[i].Extend(results_[i].tensor);
      } else {
        carried_[i].Assign(results_[i].tensor);
      }
    }
    *bytesCopied_ += bytes;
    return bytes;
  }

  Operation* operation_;
  int64_t* bytesCopied_;
  Callee body_;
  Tensor round_ = Tensor::Zeros({.type = DataType::Int64});
  Tensor condition_ = Tensor::Zeros({.type = DataType::Bool});
  std::vector<HeldTensor> carried_;
  std::vector<HeldTensor> results_;
  std::vector<const Tensor*> arguments_;
  int64_t count_ = 0;
  bool isInsideRound_ = false;
};

}  // namespace

std::unique_ptr<Workload> CreateControlFlowWorkload(Step& step) {
  Operation& operation = step.operations.front();
  if (operation.descriptor.Type() == LayerType::If) return std::make_unique<IfWorkload>(operation, step.subgraphs);
  return std::make_unique<LoopWorkload>(operation, *step.subgraphs[0], step.bytes);
}

}  // namespace weft
