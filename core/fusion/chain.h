#pragma once

#include <list>
#include <optional>
#include <span>

#include "fusion/links.h"
#include "fusion/program.h"
#include "graph/operation.h"

namespace weft::fusion {

/// Whether a product's bias is one value for each column, which its kernel can start its sums from.
bool HasColumnBias(const Operation& product);

/// The element-wise layers of a partition, as one program.
class Chain {
 public:
  struct Operand {
    const Tensor* tensor;
    /// Narrow, Table, or Full for all that depend on the shapes.
    Access access;
  };

  /// The first operation, unless it is chainable itself, is the head: the layer whose results the chain starts from.
  explicit Chain(std::span<const Operation> operations);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  bool IsEmpty() const { return program_.instructions.empty(); }
  /// Its operands' accesses are those of GetOperands.
  const Program& GetProgram() const { return program_; }
  const std::vector<Operand>& GetOperands() const { return operands_; }
  /// The head's output, or null.
  const Tensor* GetHead() const { return head_; }
  const Tensor& GetResult() const { return *result_; }

  /// How an operand lies over the result at the present shapes, in rows of `columns`, if in a way that any kernel can
  /// read.
  std::optional<Access> FindAccess(const Operand& operand, int64_t columns) const;
  /// Whether the model fixes how many elements the result's last axes hold, where at present they hold `count`.
  bool FixesLastAxes(int64_t count) const;

 private:
  int32_t ValueOf(const Tensor& tensor);
  int32_t AddOperand(const Tensor& tensor, Access access);
  void AddHead(const Operation& head);
  void AddLink(const Operation& link);
  int32_t AddLogic(const Operation& link, int32_t a);
  int32_t AddQuantize(const Operation& link, int32_t value);
  int32_t AddLookup(const Operation& link);

  const Tensor* head_ = nullptr;
  const Tensor* result_;
  /// What is known of the result before the network has inputs.
  const TensorInfo* declared_;
  Program program_;
  std::vector<Operand> operands_;
  /// What Gather links look up, as floats. A list, so that operands can point at them.
  std::list<Tensor> tables_;
  std::vector<std::pair<const Tensor*, int32_t>> values_;
};

}  // namespace weft::fusion
