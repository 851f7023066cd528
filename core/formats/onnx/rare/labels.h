// The classes of a classifier. There are no tensors of text: one stands in a network as int64 indices into a list of
// labels, and the model's outputs carry such lists.
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

class Labels {
 public:
  /// From the attribute `classlabels_strings`, or else the one with this name, which lists numbers.
  Labels(Node& node, std::string_view numbersName);
  explicit Labels(const Names& texts);

  int64_t Count() const { return count_; }
  /// The labels at these int64 indices: numbers as they are, and text as the indices themselves.
  Value Pick(const Node& node, Value indices) const;
  /// Notes that the last axis of the scores has an entry for each label.
  Value NameColumns(const Node& node, Value scores) const;

 private:
  OutputDescriptor list_;
  int64_t count_;
};

/// What stands for an initializer that holds text, or null if it holds anything else.
Value ReadTextTensor(Scope& scope, Message tensor);

/// Follows the labelled tensors of the main graph to its outputs. Refuses text that is computed with on the way.
void LabelOutputs(Scope& scope);

}  // namespace weft::onnx
