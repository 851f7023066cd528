// Keeps track, through every rewrite, of which layers of the written network each layer stands for, and of which
// tensor it makes. A Builder gives its layers the origin of the layer that it was made for, and Redirect and Retire
// do the rest, so most passes need nothing from here.
#pragma once

#include "graph/builder.h"

namespace weft {

class OriginTracker {
 public:
  /// Makes each layer of a sorted and inferred network its own origin.
  explicit OriginTracker(const Network& network);

  /// After the last pass: lists each written layer that is gone under the layer that does its work.
  void Finish(const Network& network) const;

 private:
  std::vector<std::shared_ptr<LayerOrigin>> written_;
};

/// Notes that `heir` now does the work of `absorbed`.
void RecordAbsorbed(const Layer& heir, const Layer& absorbed);

/// Notes that `copy` holds the values of `tensor`; with `isConverted`, in another layout or number format.
void RecordSameValues(const OutputSlot& tensor, Value copy, bool isConverted = false);

/// A pass calls this when it changes a tensor's values, which then stand for no tensor of the file.
void ForgetOrigin(OutputSlot& tensor);

}  // namespace weft
