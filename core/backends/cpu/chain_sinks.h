// The two ways in which CpuAcc runs a chain.
#pragma once

#include "backends/cpu/scheduling/sink.h"
#include "fusion/chain.h"

namespace weft::cpu {

using fusion::Chain;
using fusion::HasColumnBias;

/// A sink that runs the chain in the head's kernel, which makes rows of `columns`, if the present shapes allow it.
std::optional<Sink> FuseIntoHead(const Chain& chain, int64_t columns);
/// Runs the chain in a pass of its own. The head's results, if there is one, are at `head`.
void ScheduleAlone(Schedule& schedule, const Chain& chain, Address head);

}  // namespace weft::cpu
