// Names each open dimension with a symbol, so that two tensors can be seen to share a size whatever it turns out to be.
#pragma once

#include <map>
#include <unordered_map>

#include "graph/operation.h"
#include "optimizer/support/rewriting.h"

namespace weft {

/// Symbols are numbers just above kUnknown, so lists can mix them with real sizes.
bool IsSymbol(int64_t size);

class OpenSizes {
 public:
  /// The tensor's shape with a symbol for each open dimension. Its producers must have been recorded.
  Ints Of(const OutputSlot* tensor);
  /// Works out the sizes of a layer's outputs. `target` is what a Reshape or Broadcast is asked for.
  void Record(const Layer& layer, const Ints& target);

  /// NumPy's rule.
  Ints Broadcast(const Ints& a, const Ints& b);
  bool HasSymbols() const { return symbolCount_ > 0; }

 private:
  int64_t NewSymbol() { return kUnknown + ++symbolCount_; }
  int64_t Broadcast(int64_t a, int64_t b);
  /// The sizes of a layer's result. One that no rule gives is kUnknown, and with no rule at all the list is empty.
  Ints Derive(const Layer& layer, const Ints& target);
  Ints DeriveProduct(const Layer& layer);

  std::unordered_map<const OutputSlot*, Ints> sizes_;
  std::map<std::pair<int64_t, int64_t>, int64_t> broadcasts_;
  int64_t symbolCount_ = 0;
};

}  // namespace weft
