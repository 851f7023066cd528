#pragma once

#include "graph/operation.h"
#include "weft/network.h"

namespace weft {

/// Folds layers one at a time, within the limits on folding. What is left is computed at binding, if it is ever needed.
class ConstantFolder {
 public:
  explicit ConstantFolder(Network& network);

  /// Infers the layer again. Then replaces it with its value, or writes constant inputs into the fields they supply.
  void Fold(Layer& layer);
  /// Folds the next of the layers that the network had at the start. False if none was left.
  bool FoldNext();

 private:
  bool Affords(const Operation& operation);
  bool TryToReplace(Layer& layer);

  Network* network_;
  std::vector<Layer*> layers_;
  size_t next_ = 0;
  int64_t workLeft_ = kMaxFoldingWork;
};

}  // namespace weft
