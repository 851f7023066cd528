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
  /// The target with what each 0 and its -1 stand for, or kUnknown.
  Ints DeriveReshape(const Ints& input, Ints target, bool zeroCopiesInput);

 private:
  /// A size that a Reshape has made of others. A later Reshape may take it apart again.
  struct Product {
    double number = 1;
    Ints symbols;
    int64_t name = 0;
  };

  /// Leaves out a -1.
  Product Multiply(const Ints& sizes) const;
  /// A real size, a symbol or kUnknown.
  int64_t Divide(Product whole, const Product& part);
  int64_t NewSymbol() { return kUnknown + ++symbolCount_; }
  int64_t Broadcast(int64_t a, int64_t b);
  /// The sizes of a layer's result. One that no rule gives is kUnknown, and with no rule at all the list is empty.
  Ints Derive(const Layer& layer, const Ints& target);
  Ints DeriveProduct(const Layer& layer);

  std::unordered_map<const OutputSlot*, Ints> sizes_;
  std::map<std::pair<int64_t, int64_t>, int64_t> broadcasts_;
  std::vector<Product> products_;
  int64_t symbolCount_ = 0;
};

}  // namespace weft
