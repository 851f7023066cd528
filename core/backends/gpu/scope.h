// The tensors of one partition: for each, the formula that gives it or the buffer that it lies in.
#pragma once

#include <deque>

#include "backends/gpu/operator.h"
#include "backends/gpu/resources.h"
#include "backends/gpu/run.h"
#include "fusion/chain.h"

namespace weft::gpu {

class Scope {
 public:
  /// A layer, or a chain of them that ends in `operation`. A view has neither a kind nor a chain.
  struct Node {
    const Operation* operation;
    const Operator* kind = nullptr;
    std::unique_ptr<fusion::Chain> chain;
  };

  struct Place {
    const Buffer* buffer;
    int64_t offset;
    /// How far into the buffer the tensor, and any that shares it, reaches.
    int64_t end;
  };

  /// Uploads the constants, and lists those that the host can free.
  Scope(std::span<const Operation> operations, Resources& resources, Run& run, std::vector<const Tensor*>& copied);

  Queue& GetQueue() const { return resources_->GetQueue(); }
  Run& GetRun() const { return *run_; }

  const Node& GetLast() const { return nodes_.back(); }
  const Tensor& GetResult() const { return GetLast().operation->Output(); }
  /// Null if there are only formulas.
  const Node* GetHead() const { return head_; }
  /// Small heads may share a partition, and GetHead is then the last.
  const std::vector<const Operation*>& GetHeads() const { return heads_; }
  /// Null for a tensor that is read from a buffer.
  const Node* FormulaOf(const Tensor& tensor) const;
  /// Whether it is the head's output, and goes through other layers before anything is stored.
  bool IsPassedOn(const Tensor& tensor) const;
  /// Those that the head's output goes through on its way to the result, in order.
  const std::vector<const Operation*>& GetTransposesAfterHead() const { return transposesAfterHead_; }

  Sizes SizesOf(const Tensor& tensor) const;
  int64_t CountLoads(const Tensor& tensor) const;
  bool AllowsShortcut(const Operation& operation) const;
  const Tensor& Packed(const Operation& operation, size_t slot) const;
  Place PlaceOf(const Tensor& tensor) const;
  /// For all its inputs and its result, at the present shapes.
  int64_t CountBindings() const;

  /// Forgets the scratch tensors, and gives the inputs that lie on the host places on the GPU.
  void Bind();
  const Tensor& AddScratch(Size count, DataType type);
  /// For shapes at which the chain broadcasts the head's output, and so must be a dispatch of its own.
  void StoreHeadOutput();
  void UploadInputs() const;
  void Unbind();

 private:
  struct Constant {
    /// The input that it stands for, or null for a chain's.
    const Operation* operation;
    size_t slot;
    /// Null if it is packed.
    const Tensor* original;
    Tensor packed;
    std::shared_ptr<Buffer> buffer;
    int64_t offset = 0;

    const Tensor& Get() const { return original != nullptr ? *original : packed; }
  };
  struct Mirror {
    const Tensor* tensor;
    GrowingBuffer* buffer;
    bool isUploadedHere;
  };
  struct Scratch {
    Tensor tensor;
    Size count;
    std::shared_ptr<Buffer> buffer;
  };

  void AddNodes(std::span<const Operation> operations);
  void ListConstants();
  void UploadConstants();

  Resources* resources_;
  Run* run_;
  std::vector<Node> nodes_;
  const Node* head_ = nullptr;
  std::vector<const Operation*> transposesAfterHead_;
  std::vector<const Operation*> heads_;
  /// What was known of each tensor before the network had inputs.
  std::vector<std::pair<const Tensor*, const TensorInfo*>> declared_;
  std::vector<Constant> constants_;
  std::vector<const Operation*> withShortcuts_;
  std::vector<Mirror> mirrors_;
  std::deque<Scratch> scratch_;
  const Tensor* headOutput_ = nullptr;
};

}  // namespace weft::gpu
