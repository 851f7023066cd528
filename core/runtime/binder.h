// Fits a plan to its inputs: infers the shapes, gives each tensor a place, and has the workloads list their work.
//
// It does so incrementally. Each tensor notes when its shape and its place last changed, and a step is inferred or
// bound again only if one of its tensors has changed since. A decoder's new token lengthens the caches and the mask,
// and leaves all the other steps as they are.
#pragma once

#include "runtime/plan.h"

namespace weft {

class Binder {
 public:
  Binder(Plan& plan, ExecutionContext& context) : plan_(&plan), context_(&context) {}

  /// The run reads the input where `lent` lies. Without that, the input gets a place to fill.
  void SetInput(const Port& port, const Shape& shape, const Tensor* lent);
  /// Takes note of which output ports are kept, so that caches among them get room to grow.
  void UpdateKept();
  /// Binds a stage to what the earlier ones have given.
  void Enter(Stage& stage);
  /// Frees the memory of runs.
  void Unbind();

 private:
  void NoticeShape(Storage& storage);
  void NoticePlace(Storage& storage);
  /// Points it at a copy if it has spare room that its readers can't deal with.
  void MakeReadable(Storage& storage);
  void Bind(Stage& stage, std::span<Step> steps);
  void Infer(Step& step);
  /// Gives the output of a step with a cache axis its place outside the arena, and returns the size of its buffer.
  int64_t Grow(const Step& step);
  void Reserve(std::shared_ptr<Buffer>& buffer, int64_t bytes);

  Plan* plan_;
  ExecutionContext* context_;
  /// The stages take turns in it.
  std::shared_ptr<Buffer> arena_;
  Moment now_ = 1;
};

/// Holds the outputs' shapes to what the optimizer and the backends were promised.
void CheckOutputs(const Operation& operation, bool areFinal);

}  // namespace weft
