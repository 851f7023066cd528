#include "backends/gpu/scope.h"

#include <algorithm>

namespace weft::gpu {
namespace {

/// Operators may look at such a constant on the host whenever they plan.
constexpr size_t kMostKeptBytes = 1024;

int64_t LaidOutBytesOf(const Tensor& tensor) {
  return Volume(tensor.LaidOutShape()) * static_cast<int64_t>(SizeOf(tensor.info.type));
}

/// For each operation, the last link of its chain. A link joins a chain that has all its readers.
std::vector<size_t> FindChainEnds(std::span<const Operation> operations) {
  std::vector<size_t> ends(operations.size());
  for (size_t i = operations.size(); i-- > 0;) {
    ends[i] = i;
    if (!fusion::IsChainable(*operations[i].layer)) continue;
    std::optional<size_t> shared;
    bool isShared = true;
    for (size_t reader = i + 1; reader < operations.size(); ++reader) {
      if (std::ranges::count(operations[reader].inputs, &operations[i].Output()) == 0) continue;
      isShared &= fusion::IsChainable(*operations[reader].layer) && shared.value_or(ends[reader]) == ends[reader];
      shared = ends[reader];
    }
    if (isShared) ends[i] = shared.value_or(i);
  }
  return ends;
}

}  // namespace

Scope::Scope(std::span<const Operation> operations, Resources& resources, Run& run, std::vector<const Tensor*>& copied)
    : resources_(&resources), run_(&run) {
  const auto isMadeHere = [&](const Tensor* tensor) {
    return std::ranges::any_of(operations, [&](const Operation& maker) { return maker.outputs[0] == tensor; });
  };
  for (const Operation& operation : operations) {
    for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
      if (!HoldsElements(operation, slot)) continue;
      const Tensor* input = operation.inputs[slot];
      declared_.emplace_back(input, &operation.layer->GetSource(slot)->GetTensorInfo());
      if (IsConstant(operation, slot)) {
        if (input->info.ByteCount() >= kMostKeptBytes) copied.push_back(input);
      } else if (!isMadeHere(input)) {
        const auto [buffer, isFirst] = resources.MirrorOf(*input);
        mirrors_.push_back({input, buffer, isFirst});
      }
    }
    for (size_t slot = 0; slot < operation.outputs.size(); ++slot)
      declared_.emplace_back(operation.outputs[slot], &operation.layer->GetOutputSlot(slot).GetTensorInfo());
  }
  AddNodes(operations);
  ListConstants();
  UploadConstants();
}

void Scope::AddNodes(std::span<const Operation> operations) {
  const std::vector<size_t> ends = FindChainEnds(operations);
  for (size_t end = 0; end < operations.size(); ++end) {
    if (ends[end] != end) continue;
    Node& node = nodes_.emplace_back(Node{.operation = &operations[end]});
    if (!fusion::IsChainable(*node.operation->layer)) {
      node.kind = FindOperator(*node.operation);
      if (node.kind == nullptr && !node.operation->Definition().isView)
        Fail(ErrorCode::Internal, "GpuAcc has no operator for ", Describe(*node.operation->layer));
      continue;
    }
    std::vector<Operation> links;
    for (size_t i = 0; i <= end; ++i) {
      if (ends[i] == end) links.push_back(operations[i]);
    }
    node.chain = std::make_unique<fusion::Chain>(links);
  }
  for (const Node& node : nodes_) {
    if (node.kind == nullptr || node.kind->define != nullptr) continue;
    head_ = &node;
    heads_.push_back(node.operation);
  }
  if (head_ == nullptr) return;
  std::vector<const Tensor*> afterHead = {&head_->operation->Output()};
  for (const Operation& operation : operations) {
    if (std::ranges::find_first_of(operation.inputs, afterHead) == operation.inputs.end()) continue;
    afterHead.push_back(&operation.Output());
    if (IsTranspose(*operation.layer)) transposesAfterHead_.push_back(&operation);
  }
}

void Scope::ListConstants() {
  const auto addAsItIs = [&](const Tensor* tensor) {
    if (std::ranges::count(constants_, tensor, &Constant::original) == 0) constants_.push_back({.original = tensor});
  };
  for (const Node& node : nodes_) {
    if (node.chain) {
      for (const fusion::Chain::Operand& operand : node.chain->GetOperands()) {
        if (operand.tensor->HasMemory()) addAsItIs(operand.tensor);
      }
      continue;
    }
    const Operation& operation = *node.operation;
    if (node.kind != nullptr && node.kind->allowsShortcut != nullptr && node.kind->allowsShortcut(operation))
      withShortcuts_.push_back(&operation);
    for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
      if (!HoldsElements(operation, slot) || !IsConstant(operation, slot)) continue;
      Tensor packed = node.kind != nullptr && node.kind->pack != nullptr ? node.kind->pack(operation, slot) : Tensor();
      if (packed.HasMemory()) {
        constants_.push_back({&operation, slot, nullptr, std::move(packed)});
      } else {
        addAsItIs(operation.inputs[slot]);
      }
    }
  }
}

void Scope::UploadConstants() {
  Queue& queue = GetQueue();
  int64_t sharedBytes = 0;
  for (Constant& constant : constants_) {
    const int64_t bytes = LaidOutBytesOf(constant.Get());
    if (bytes < kLargeConstantBytes) {
      constant.offset = std::exchange(sharedBytes, RoundUp(sharedBytes + bytes, 16));
    } else if (constant.original != nullptr) {
      constant.buffer = resources_->Upload(*constant.original);
    } else {
      constant.buffer = queue.Allocate(bytes);
      queue.Write(*constant.buffer, 0, constant.packed.Bytes());
    }
  }
  std::shared_ptr<Buffer> shared;
  for (Constant& constant : constants_) {
    if (!constant.buffer) {
      if (!shared) shared = queue.Allocate(sharedBytes);
      constant.buffer = shared;
      queue.Write(*shared, constant.offset, constant.Get().Bytes());
    }
    constant.packed.Place(nullptr);
  }
}

const Scope::Node* Scope::FormulaOf(const Tensor& tensor) const {
  for (const Node& node : nodes_) {
    if (&node != head_ && &node.operation->Output() == &tensor) return &node;
  }
  return nullptr;
}

bool Scope::IsPassedOn(const Tensor& tensor) const {
  return head_ != nullptr && head_ != &GetLast() && &tensor == &head_->operation->Output() && headOutput_ == nullptr;
}

Sizes Scope::SizesOf(const Tensor& tensor) const {
  for (const Scratch& scratch : scratch_) {
    if (&scratch.tensor == &tensor) return {scratch.count};
  }
  const TensorInfo* declared = &tensor.info;
  for (const auto& [known, info] : declared_) {
    if (known == &tensor) declared = info;
  }
  return gpu::SizesOf(tensor.info.shape, *declared);
}

int64_t Scope::CountLoads(const Tensor& tensor) const {
  const Node* node = FormulaOf(tensor);
  if (node == nullptr) return 1;
  if (node->chain) {
    // A load takes about as long as so many instructions on vectors.
    constexpr int64_t kInstructionsPerLoad = 6;
    int64_t loads = std::ssize(node->chain->GetProgram().instructions) / kInstructionsPerLoad;
    for (const fusion::Chain::Operand& operand : node->chain->GetOperands()) loads += CountLoads(*operand.tensor);
    return std::max<int64_t>(loads, 1);
  }
  const int64_t loads = CountLoads(node->operation->Input());
  if (node->kind == nullptr) return loads;
  const auto countSteps = node->kind->countSteps;
  // The layer's own shapes, which hold only what the model fixes.
  return (countSteps != nullptr ? static_cast<int64_t>(countSteps(Operation(*node->operation->layer))) : 1) *
         (loads + 1);
}

bool Scope::AllowsShortcut(const Operation& operation) const {
  return std::ranges::count(withShortcuts_, &operation) > 0;
}

const Tensor& Scope::Packed(const Operation& operation, size_t slot) const {
  for (const Constant& constant : constants_) {
    if (constant.operation == &operation && constant.slot == slot) return constant.packed;
  }
  return operation.Input(slot);
}

Scope::Place Scope::PlaceOf(const Tensor& tensor) const {
  for (const Constant& constant : constants_) {
    if (&constant.Get() == &tensor) return {constant.buffer.get(), constant.offset, constant.buffer->Size()};
  }
  if (headOutput_ != nullptr && &tensor == &head_->operation->Output()) return PlaceOf(*headOutput_);
  if (tensor.GetDevice() != nullptr) return {tensor.GetBuffer(), 0, LaidOutBytesOf(tensor)};
  for (const Mirror& mirror : mirrors_) {
    if (mirror.tensor == &tensor) return {mirror.buffer->Get().get(), 0, LaidOutBytesOf(tensor)};
  }
  Fail(ErrorCode::Internal, "a kernel reads ", tensor.info, ", which is not on the GPU");
}

int64_t Scope::CountBindings() const {
  std::vector<const Buffer*> seen;
  int64_t count = 0;
  const auto add = [&](const Tensor& tensor) {
    const Place place = PlaceOf(tensor);
    if (std::ranges::count(seen, place.buffer) > 0) return;
    seen.push_back(place.buffer);
    count += std::max<int64_t>(DivideRoundingUp(place.end, GetQueue().PieceBytes()), 1);
  };
  for (const Constant& constant : constants_) add(constant.Get());
  for (const Mirror& mirror : mirrors_) add(*mirror.tensor);
  add(GetResult());
  for (const Node& node : nodes_) count += node.kind != nullptr ? node.kind->extraBindings : 0;
  return count;
}

void Scope::Bind() {
  scratch_.clear();
  headOutput_ = nullptr;
  for (const Mirror& mirror : mirrors_) {
    const Device* device = mirror.tensor->GetDevice();
    if (device == nullptr) {
      mirror.buffer->Fit(GetQueue(), LaidOutBytesOf(*mirror.tensor));
    } else if (device != &GetQueue()) {
      Fail(ErrorCode::GpuFailed, "an input lies on a GPU that has been lost");
    }
  }
}

const Tensor& Scope::AddScratch(Size count, DataType type) {
  Tensor tensor({.shape = {count.Now()}, .type = type});
  const std::shared_ptr<Buffer>& buffer =
      resources_->GetScratch(scratch_.size()).Fit(GetQueue(), static_cast<int64_t>(tensor.info.ByteCount()));
  tensor.Place(*buffer, 0);
  return scratch_.emplace_back(Scratch{std::move(tensor), count, buffer}).tensor;
}

void Scope::StoreHeadOutput() {
  const Tensor& output = head_->operation->Output();
  headOutput_ = &AddScratch(Volume(SizesOf(output)), output.info.type);
}

void Scope::UploadInputs() const {
  for (const auto& [tensor, buffer, isUploadedHere] : mirrors_) {
    if (isUploadedHere && tensor->GetDevice() == nullptr)
      GetQueue().Write(*buffer->Get(), 0, {tensor->Data(), static_cast<size_t>(LaidOutBytesOf(*tensor))});
  }
}

void Scope::Unbind() {
  for (size_t i = 0; i < scratch_.size(); ++i) resources_->GetScratch(i).Free();
  scratch_.clear();
  headOutput_ = nullptr;
  for (const Mirror& mirror : mirrors_) mirror.buffer->Free();
}

}  // namespace weft::gpu
