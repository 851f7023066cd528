#pragma once

#include <unordered_map>

#include "formats/onnx/message.h"
#include "formats/onnx/packed_integers.h"

namespace weft::onnx {

using common::Composer;
using common::Values;

/// A network that is being read: the model's own, or a subgraph. An ONNX subgraph may use any tensor of the graphs
/// around it, and ours take those as further inputs.
class Body {
 public:
  Body() = default;
  /// `captured` collects the outer tensors that are used, and may be shared by the subgraphs of one layer.
  Body(Body& outer, Values& captured) : outer_(&outer), captured_(&captured) {}

  /// The subgraph's own inputs come before any that are captured.
  Value AddInput(const TensorInfo& info, std::string_view name = "");
  /// A tensor of this body or of one around it, as this one can use it.
  Value Import(Value value, const Body& owner);
  void AddOutputs(const Values& values, const Names& names = {});
  /// Call it once all subgraphs that share the captured list have been read.
  Network Finish();

  /// Null unless the tensor comes of packed integers.
  const PackedSource* SourceOf(Value value) const;

  /// A sequence exists only while the model is read. The result stands for it, and no layer may take that as an input.
  Value AddSequence(Values items);
  /// Null unless the value stands for a sequence.
  const Values* ItemsOf(Value value) const;

  Network network;
  std::unordered_map<Value, PackedSource> packedSources;

 private:
  Value AddInputLayer(size_t id, const TensorInfo& info, std::string_view name);
  void CatchUpWithCaptures();

  Body* outer_ = nullptr;
  Values* captured_ = nullptr;
  size_t ownInputs_ = 0;
  /// One for each captured tensor.
  Values standIns_;
  std::unordered_map<Value, Values> sequences_;
};

}  // namespace weft::onnx
