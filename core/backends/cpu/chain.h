#pragma once

#include <list>
#include <optional>
#include <span>

#include "backends/cpu/links.h"
#include "backends/cpu/scheduling/sink.h"

namespace weft::cpu {

/// Whether a product's bias is one value for each column, which its kernel can start its sums from.
bool HasColumnBias(const Operation& product);

/// The element-wise layers of a partition, as one program.
class Chain {
 public:
  /// The first operation, unless it is chainable itself, is the head: the layer whose results the chain starts from.
  explicit Chain(std::span<const Operation> operations);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  bool IsEmpty() const { return program_.instructions.empty(); }
  size_t CountOperands() const { return operands_.size(); }

  /// A sink that runs the chain in the head's kernel, which makes rows of `columns`, if the present shapes allow it.
  std::optional<Sink> Fuse(int64_t columns) const;
  /// Runs the chain in a pass of its own. The head's results, if there is one, are at `head`.
  void ScheduleAlone(Schedule& schedule, Address head) const;

 private:
  struct Operand {
    const Tensor* tensor;
    /// Narrow, Table, or Full for all that depend on the shapes.
    codegen::Access access;
  };

  int32_t ValueOf(const Tensor& tensor);
  int32_t AddOperand(const Tensor& tensor, codegen::Access access);
  void AddHead(const Operation& head);
  void AddLink(const Operation& link);
  int32_t AddLogic(const Operation& link, int32_t a);
  int32_t AddQuantize(const Operation& link, int32_t value);
  int32_t AddLookup(const Operation& link);
  /// With each operand's access written into its instruction.
  Sink MakeSink(Address address, int64_t columns, std::vector<Sink::Operand> operands) const;

  const Tensor* head_ = nullptr;
  const Tensor* result_;
  /// What is known of the result before the network has inputs.
  const TensorInfo* declared_;
  codegen::Program program_;
  std::vector<Operand> operands_;
  /// What Gather links look up, as floats. A list, so that operands can point at them.
  std::list<Tensor> tables_;
  std::vector<std::pair<const Tensor*, int32_t>> values_;
};

}  // namespace weft::cpu
