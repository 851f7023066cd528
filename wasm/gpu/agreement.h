// Whether the GPU's result is the CPU's but for rounding.
#pragma once

#include "weft/network.h"

namespace weft::js {

/// Whether it has numbers of 8 or 16 bits. A last digit can then move a result by a whole step, and the CPU may round
/// where the GPU doesn't.
bool IsCoarse(Network network);

/// Empty if they agree. Otherwise it goes on from the output's name: "is 1 at element 3, and not 2".
std::string FindDisagreement(const Tensor& actual, const Tensor& expected, bool isCoarse);

}  // namespace weft::js
