#pragma once

#include "backends/gpu/scope.h"

namespace weft::gpu {

/// A kernel with all that it is bound to. Binding it again keeps each WebGPU object that still fits.
class Dispatch {
 public:
  void Bind(const Scope& scope, Resources& resources, const Grid& grid, const std::function<void(Kernel&)>& emit);
  /// It does nothing until it is bound again.
  void Idle() { groups_ = 0; }
  bool HasPipeline() const { return pipeline_ != 0; }

  /// False while its pipeline is compiling.
  bool Prepare(Queue& queue);
  void Enqueue(Queue& queue, uint32_t timer) const;
  bool IsIdle() const { return groups_ == 0; }

 private:
  /// A buffer of words that binding works out.
  class Words {
   public:
    Id Update(Queue& queue, const std::vector<uint32_t>& words, Usage usage);

   private:
    std::vector<uint32_t> words_;
    std::unique_ptr<Object> buffer_;
    size_t capacity_ = 0;
  };

  int64_t groups_ = 0;
  Id pipeline_ = 0;
  Words sizes_;
  Words tables_;
  /// Those that are bound, and once it is made the bind group.
  std::vector<Id> objects_;
  std::unique_ptr<Object> bindGroup_;
};

}  // namespace weft::gpu
