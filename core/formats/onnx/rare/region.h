// For lowerings that repeat a step as often as a tensor's size says, or choose between two ways in the run.
#pragma once

#include <functional>

#include "formats/onnx/node.h"

namespace weft::onnx {

class Body;

/// Adds layers to a node's own graph, or to a subgraph that its lowering makes.
class Region : public Composer {
 public:
  explicit Region(const Node& node);

  /// A tensor of the region around this one, as this one can read it. It may be null.
  Value Take(Value value) const;

  /// Gets the round's number, an int64 scalar from 0. Gives the next carried values, which keep their shapes, and then
  /// any results to stack along a new first axis.
  using RoundBuilder = std::function<Values(const Region& round, Value number, const Values& carried)>;
  /// Gives what the last round carries, and then the stacks. A few rounds are written out, so that they fuse and can
  /// run on the GPU, and more become a Loop.
  Values Repeat(Value count, const Values& initial, const RoundBuilder& build) const;

  using BranchBuilder = std::function<Values(const Region& branch)>;
  /// Builds only one of them if the condition is known.
  Values Choose(Value condition, const BranchBuilder& ifSo, const BranchBuilder& otherwise) const;

 private:
  Region(const Node& node, Body& body, Body& outer);
  Region Inner(Body& body) const { return {*node_, body, *body_}; }
  Values WriteOut(int64_t count, const Values& initial, const RoundBuilder& build) const;

  const Node* node_;
  Body* body_;
  Body* outer_;
};

}  // namespace weft::onnx
