#pragma once

#include "backends/cpu/heads.h"
#include "backends/cpu/weights/panels.h"
#include "codegen/wasm/kernels/narrow_weights.h"

namespace weft::cpu {

/// Whether a product's constant weights should be read where they lie, because a packed copy would hold them twice.
bool AreReadInPlace(const Operation& product);

/// A product's constant weights, as the block product kernel reads them.
struct NarrowWeights {
  /// Tells the head that owns it what it has packed, and so must stay where it is.
  NarrowWeights(const Operation& product, Head& owner);

  int64_t CountPanels() const { return DivideRoundingUp(columns, codegen::kPanelColumns); }
  /// Where the run of panels that are laid out like this one ends, or `limit` if that is sooner.
  int64_t EndOfRun(int64_t panel, int64_t limit) const;
  /// How many of these panels a call should go down side by side.
  int CountStreams(int64_t panels) const;
  codegen::WeightFormat FormatAt(int64_t panel) const;
  codegen::WeightAddresses AddressesAt(int64_t panel) const;
  /// Of as many of these columns as there are, and as are laid out like the first.
  ByteRange StepsOf(int64_t first, int64_t count) const;

  /// Writes some columns out as the product kernel's panels of floats.
  void ScheduleWidening(Schedule& schedule, int64_t first, int64_t count, Address floats) const;
  /// Widens all the columns into scratch memory, and returns its address.
  Address ScheduleWidening(Schedule& schedule) const;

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
