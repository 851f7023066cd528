// Several small heads in a row, as one dispatch. A squeeze-and-excitation block is the usual case: the mean of an
// image, and two products of a few thousand weights. A workgroup takes one item of the batch through them all.
#pragma once

#include "backends/gpu/planner.h"

namespace weft::gpu {

/// Whether a head and its chain, in that order, can join the dispatch of the head that reads them.
bool CanJoinNextHead(std::span<Layer* const> group);

/// In the order in which they run.
void PlanSmallHeads(Planner& planner, std::span<const Operation* const> heads);

}  // namespace weft::gpu
