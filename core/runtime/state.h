#pragma once

#include "runtime/plan.h"

namespace weft {

/// One input of a run.
struct Feed {
  const Shape& GetShape() const { return tensor != nullptr ? tensor->info.shape : shape; }

  /// The input's shape, if the caller writes its data into the network's own memory.
  Shape shape;
  /// Set instead if the run is to read an existing tensor without copying it.
  const Tensor* tensor = nullptr;
  /// Left to the state.
  bool isMissing = false;
};

/// The outputs that a network keeps as the inputs of its next run.
class State {
 public:
  struct Link {
    const Port* input;
    const Port* output;
    /// A merged decoder says that its encoder's cache has not changed by giving an empty one.
    bool ignoresEmpty = false;
    /// Null before the first run.
    std::unique_ptr<KeptTensor> value;
    /// What the present run starts from, if there is no value.
    std::unique_ptr<KeptTensor> initial;
    std::unique_ptr<KeptTensor> next;
  };

  State(const Plan& plan, const StateOptions& options);

  const std::vector<Link>& Links() const { return links_; }
  /// Takes the values of another loading of the same network.
  void TakeOver(State& other);
  bool IsOutput(const Port& port) const;

  /// Fills in the feeds that are missing, and throws for one that is not state.
  void Supply(std::span<Feed> feeds);
  /// Takes the outputs of the run that has ended: all of them or, if it throws, none.
  void Advance();
  void Reset();

 private:
  const Plan* plan_;
  std::vector<Link> links_;
};

}  // namespace weft
