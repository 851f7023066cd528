#pragma once

#include "backends/cpu/scheduling/schedule.h"
#include "backends/cpu/weights/packing.h"
#include "codegen/wasm/kernels/narrow_weights.h"

namespace weft::cpu {

/// Whether a product's constant weights should be read where they lie, because a packed copy would hold them twice.
bool AreReadInPlace(const Operation& product);

/// A product's constant weights, as the block product kernel reads them.
struct NarrowWeights {
  explicit NarrowWeights(const Operation& product);

  int64_t CountPanels() const { return DivideRoundingUp(columns, codegen::kPanelColumns); }
  codegen::WeightFormat FormatAt(int64_t panel) const;
  codegen::WeightAddresses AddressesAt(int64_t panel) const;

  const Tensor* original;
  codegen::WeightFormat format{};
  int64_t columns;
  /// The first panels, which are read from the original. The last ones are always packed, so that no read passes its
  /// end.
  int64_t unpackedPanels = 0;
  Tensor packed;
  Tensor parameters;
  Tensor levels;
};

}  // namespace weft::cpu
