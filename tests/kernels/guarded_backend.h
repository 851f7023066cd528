#pragma once

#include <memory>

#include "backends/backend.h"

namespace weft::testing {

/// Runs another backend's workloads on copies of their tensors that lie between guard regions full of NaN, with NaN in
/// the outputs and scratch memory too. So a stray write fails the test, and a stray or stale read spoils the result.
std::shared_ptr<const Backend> Guard(std::shared_ptr<const Backend> backend);

}  // namespace weft::testing
