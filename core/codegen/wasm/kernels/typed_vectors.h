// The scalar kernel's operations that are one vector instruction in their own type.
#pragma once

#include "codegen/wasm/kernels/scalar.h"

namespace weft::codegen {

/// The elements in a vector, or 1 if there is no such instruction or they are not neighbours.
int CountTypedLanes(const ScalarSpec& spec);

/// A vector of results, from `column` on.
void EmitTypedVector(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses, int column);

}  // namespace weft::codegen
