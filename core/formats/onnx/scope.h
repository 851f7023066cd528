#pragma once

#include <unordered_map>

#include "formats/onnx/body.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {

/// The names of one graph, or of one call of a function, and the reading of its nodes into a body.
class Scope {
 public:
  /// For the main graph.
  Scope(Model& model, Body& body);
  /// For a subgraph, which sees the outer names too. Given the outer scope's own body, it is inlined.
  Scope(Scope& outer, Body& body);

  /// Adds the nodes of a graph that has these inputs, and returns its outputs.
  Values ReadGraph(Message graph, const Values& inputs);
  /// Those that a caller must supply: an input that has an initializer is a constant.
  static std::vector<Message> InputsOf(Message graph);
  static Names NamesOf(const std::vector<Message>& values);

  Model& GetModel() const { return *model_; }
  Body& GetBody() const { return *body_; }
  int64_t OpsetOf(std::string_view domain) const;
  /// An attribute of the function that is being called.
  std::optional<Message> FindAttribute(std::string_view name) const;
  /// Inside a function, names start with that of the calling node.
  std::string Qualify(std::string_view name) const { return Text(prefix_, name); }

 private:
  struct Entry {
    Value value = nullptr;
    /// Read when it is first used.
    std::optional<Message> initializer;
    bool isSparse = false;
    /// Set for an output that we can't compute, which is a fault only if something reads it.
    std::string refusal;
  };

  void ImportOpsets(Message owner, Message::Tag field);
  Values ReadNodes(const std::vector<Message>& nodes, const Names& outputs);
  void ReadNode(Message message);
  void Lower(Node& node, Message message);
  Values Call(Node& node, Message function);
  void Publish(const Node& node, Message message);
  Value Find(std::string_view name);
  Value ReadPacked(std::string_view name, Message initializer, Packing packing);

  Model* model_;
  Body* body_;
  Scope* outer_ = nullptr;
  int depth_ = 0;
  std::vector<Message> opsets_;
  std::vector<Node::Attribute> arguments_;
  std::string prefix_;
  std::unordered_map<std::string_view, Entry> entries_;
};

}  // namespace weft::onnx
