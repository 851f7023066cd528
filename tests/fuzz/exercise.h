#pragma once

#include "weft/network.h"

namespace weft::fuzz {

/// Saves, optimizes, binds and runs a network on CpuRef. Does the same on CpuAcc, whose kernels are generated and then
/// left out of the run. The variant picks the open sizes, the host's features and whether every tensor is watched.
void Exercise(const Network& network, size_t variant);

/// Calls a function, and aborts if it throws anything but an error that a bad model may cause.
void AllowCodedErrors(const std::function<void()>& function);

}  // namespace weft::fuzz
