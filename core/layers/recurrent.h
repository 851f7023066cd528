#pragma once

#include "graph/operation.h"

namespace weft {

/// The sizes of a Recurrent layer.
struct Recurrence {
  /// Its input slots.
  enum Slot : uint8_t { Input, Weights, RecurrentWeights, Bias, Lengths, InitialHidden, InitialCell, Peepholes };

  int64_t steps;
  int64_t batch;
  int64_t features;
  int64_t units;
  int64_t gates;
  int64_t directions;
};

Recurrence RecurrenceOf(const Operation& operation);

/// 0 for the gates' function, 1 for the candidate's and 2 for the output's.
ActivationDescriptor ActivationOf(const RecurrentDescriptor& recurrent, size_t index);

/// Throws unless a sequence can have this length.
void RequireLength(int64_t length, int64_t steps);

}  // namespace weft
