// The scalar kernel's operations that take a few vector instructions in their own types.
#pragma once

#include "codegen/wasm/kernels/scalar.h"

namespace weft::codegen {

/// The elements in a vector, or 1 if there is no such instruction or they are not neighbours.
int CountTypedLanes(const ScalarSpec& spec);

/// A vector of results, from `column` on.
void EmitTypedVector(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses, int column);

/// Whether the inputs for the next four vectors of results hold a number that is too large for them.
Int IsBeyondTypedVectors(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses);

/// Where all of a row of int32 goes into one result, takes most of the elements that are `left`.
void EmitTypedTotal(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses,
                    const IntVariable& left);

}  // namespace weft::codegen
