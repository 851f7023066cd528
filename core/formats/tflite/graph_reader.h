#pragma once

#include <map>

#include "formats/tflite/node.h"
#include "weft/formats.h"

namespace weft::tflite {

/// Reads the operators of one graph into a network.
class GraphReader : public Graphs {
 public:
  struct Variable {
    /// What follows "past" in the name of its input, and "present" in that of its output.
    std::string suffix;
    Value latest = nullptr;
  };

  /// Throws if the graph has operators or tensors that are not supported.
  GraphReader(File& file, const ParseOptions& options, int64_t graph, Network& network, int depth = 0);

  /// The indices of the graph's inputs and outputs, none of which is complex.
  const Ints& Inputs() const { return inputs_; }
  const Ints& Outputs() const { return outputs_; }
  const Graph& GetGraph() const { return *graph_; }
  const TensorEntry& TensorAt(int64_t index) const { return At(graph_->tensors(), index, "tensor"); }

  /// Makes the slot the tensor of this index. The inputs must be defined before the operators are added.
  void Define(int64_t index, OutputSlot& slot);
  void AddOperators();
  /// Adds a constant when it is first read.
  Value ValueAt(int64_t index);
  /// The variable tensors that are kept between runs, by their indices.
  const std::map<int64_t, Variable>& Variables() const { return variables_; }

  std::vector<Value> Inline(int64_t graph, Network* network, const std::vector<Value>& arguments) const override;
  bool PassesOn(int64_t graph, size_t position) const override;

 private:
  /// Null where an operator leaves an input out. Each use of a tensor counts towards the limit.
  std::vector<const TensorEntry*> UseTensors(const Ints& indices) const;
  void RequireReal(int64_t index) const;
  std::string KindOf(const Operator& entry) const;
  void RefuseUnsupported() const;
  std::vector<Value> Lower(const Node& node, const std::string& kind) const;
  /// A complex tensor is kept as two real ones. Returns the real parts.
  std::vector<Value> LowerParts(Node node, const std::string& kind, const Ints& inputs, const Ints& outputs);
  /// Gives the node its variables, if they are exposed, and returns their indices. Its last results are their new
  /// values.
  Ints ExposeVariables(Node& node, const Ints& inputs, bool isAlwaysKept);
  void AddOperator(const Operator& entry);

  File* file_;
  const ParseOptions* options_;
  const Graph* graph_;
  Network* network_;
  int depth_;
  Ints inputs_;
  Ints outputs_;
  /// For each tensor of the graph, null until it is defined.
  std::vector<Value> values_;
  std::map<int64_t, Value> imaginaryParts_;
  std::map<int64_t, Variable> variables_;
};

}  // namespace weft::tflite
