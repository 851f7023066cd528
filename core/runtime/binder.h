// Fits a plan to its inputs: infers the shapes, gives each tensor a place, and has the workloads list their work.
//
// It does so incrementally. A tensor whose shape or place changes marks the steps that read it, and only those are
// inferred or bound again. A decoder's new token lengthens the caches and the mask, and leaves all other steps alone.
#pragma once

#include <algorithm>

#include "runtime/plan.h"

namespace weft {

class Binder {
 public:
  Binder(Plan& plan, ExecutionContext& context)
      : plan_(&plan), context_(&context), needs_(plan.steps.size(), Need::Inferring) {}

  /// The run reads the input where `lent` lies. Without that, the input gets a place to fill.
  void SetInput(const Port& port, const Shape& shape, const Tensor* lent);
  /// Takes note of which output ports are kept, so that caches among them get room to grow.
  void UpdateKept();
  /// Fits a stage's tensors to what the earlier ones have given. BindWorkloads must follow.
  void Enter(Stage& stage);
  bool HasUnbound() const { return unbound_ != nullptr; }
  /// Has that stage's workloads list their work, and returns true; or pauses once the budget is used up.
  bool BindWorkloads(int64_t& budget);
  /// Frees the memory of runs.
  void Unbind();

 private:
  /// How much of a step's binding must be done again. Each level includes those before it.
  enum class Need : uint8_t { Nothing, Binding, Inferring };

  void Mark(size_t step, Need need) { needs_[step] = std::max(needs_[step], need); }
  void MarkReaders(const Storage& storage, Need need);
  /// If a tensor's shape or place has changed, these two mark the steps that read it for binding.
  void NoticeShape(Storage& storage);
  bool NoticePlace(Storage& storage);
  /// Points it at a copy if it has spare room that its readers can't deal with.
  void MakeReadable(Storage& storage);
  /// Infers the marked steps, and tells whether all that they need fits the places that it has.
  bool Measure(Stage& stage);
  void Infer(Step& step);
  /// Gives the output of a step with a cache axis its place outside the arena, and returns the size of its buffer.
  int64_t Grow(const Step& step);
  /// Points the step's tensors at their places, and tells whether any has moved.
  bool Place(Step& step, const Stage& stage);
  /// True if the buffer is a new one.
  bool Reserve(std::shared_ptr<Buffer>& buffer, int64_t bytes);

  Plan* plan_;
  ExecutionContext* context_;
  /// For each step. Apart from the steps, since a large model's weights push those out of the cache in each run.
  std::vector<Need> needs_;
  /// The stages take turns in it.
  std::shared_ptr<Buffer> arena_;
  int64_t arenaCount_ = 0;
  /// The stage whose workloads are still to bind, from this step on.
  const Stage* unbound_ = nullptr;
  size_t nextUnbound_ = 0;
};

/// Holds the outputs' shapes to what the optimizer and the backends were promised.
void CheckOutputs(const Operation& operation, bool areFinal);

}  // namespace weft
