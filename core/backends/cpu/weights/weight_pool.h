#pragma once

#include <string>
#include <unordered_map>

#include "backends/cpu/weights/packing.h"

namespace weft::cpu {

/// Keeps one copy of packed weights that several layers have, as both branches of a merged decoder do.
class WeightPool {
 public:
  /// Points the tensor at an equal one that came earlier, if there is one.
  void Share(Tensor& packed);

  /// Weights that two branches read can't be freed before both are loaded, so packing them any sooner would hold all of
  /// them twice.
  void Defer(PendingPack pack);
  /// Packs one of those for all its readers. False if none was left.
  bool PackNext();

 private:
  /// Keyed by a sample of each tensor's bytes, so that finding an equal one seldom reads all of it.
  std::unordered_map<std::string, Tensor> tensors_;
  std::vector<PendingPack> pending_;
  size_t nextPending_ = 0;
  /// Which of those read each original.
  std::unordered_map<const std::byte*, std::vector<size_t>> readers_;
};

}  // namespace weft::cpu
