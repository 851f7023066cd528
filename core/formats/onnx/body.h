#pragma once

#include <unordered_map>

#include "formats/onnx/message.h"
#include "formats/onnx/packed_integers.h"

namespace weft::onnx {

using common::Composer;
using common::Values;

class Body;

/// A tensor of some body. One inside that imports it only if it needs the elements.
struct Item {
  Value value = nullptr;
  Body* owner = nullptr;
};
using Items = std::vector<Item>;

struct Contents;

/// A sequence or an optional. It exists only while the model is read.
struct Container {
  /// The tensors of a sequence whose length is known at load.
  Items items;
  /// Set for any other, which only the rare operators make.
  std::shared_ptr<const Contents> contents;
};

/// A network that is being read: the model's own, or a subgraph. An ONNX subgraph may use any tensor of the graphs
/// around it, and ours take those as further inputs.
class Body {
 public:
  Body() = default;
  /// `captured` collects the outer tensors that are used, and may be shared by the subgraphs of one layer.
  Body(Body& outer, Values& captured) : isTentative(outer.isTentative), outer_(&outer), captured_(&captured) {}

  /// The subgraph's own inputs come before any that are captured.
  Value AddInput(const TensorInfo& info, std::string_view name = "");
  /// A tensor of this body or of one around it, as this one can use it.
  Value Import(Value value, const Body& owner);
  Value Import(Item item) { return Import(item.value, *item.owner); }
  void AddOutputs(const Values& values, const Names& names = {});
  /// Call it once all subgraphs that share the captured list have been read.
  Network Finish();

  /// Null unless the tensor comes of packed integers.
  const PackedSource* SourceOf(Value value) const;

  /// The result stands for it, here and in the bodies inside. No layer may take that as an input.
  Value AddContainer(Container container);
  /// Null unless the value stands for one.
  const Container* FindContainer(Value value) const;

  bool IsSubgraph() const { return outer_ != nullptr; }

  /// A classifier's scores, or a tensor of text, which is held as indices into its labels.
  struct Labelled {
    Value value;
    OutputDescriptor labels;
    bool isText;
  };

  Network network;
  std::vector<Labelled> labelled;
  std::unordered_map<Value, PackedSource> packedSources;
  /// Set inside a loop that carries containers. That is read first as if they stayed as they are in its first round.
  bool isTentative = false;

 private:
  Value AddInputLayer(size_t id, const TensorInfo& info, std::string_view name);
  void CatchUpWithCaptures();

  Body* outer_ = nullptr;
  Values* captured_ = nullptr;
  size_t ownInputs_ = 0;
  /// One for each captured tensor.
  Values standIns_;
  std::unordered_map<Value, Container> containers_;
};

}  // namespace weft::onnx
