// The state of linear attention is a matrix for each head. A step fades it, adds the outer product of a key and a
// value, and multiplies the queries by it.
#pragma once

#include "formats/onnx/node.h"

namespace weft::onnx {

/// All are float32. Those of the steps are [batch, steps, heads, rows, columns].
struct Recurrence {
  /// [batch, heads, key features, value features]
  Value state;
  /// A row for each query that reads the head's state.
  Value queries;
  /// One row each.
  Value keys;
  Value values;
  /// The logarithm of what the state keeps: one number, or a column with one for each of its rows. Null if it keeps
  /// all.
  Value decays;
  /// One number, for the delta rule: the state learns that much of what it doesn't yet know of the value. Or null.
  Value rates;
};

/// Gives the last state, then the results and perhaps the states of all steps, with the steps before the batch.
Values Recur(const Node& node, const Recurrence& all, bool givesStates);

}  // namespace weft::onnx
