// The steps, in order, by which GpuAcc divides a network between itself and the CPU. Each has a file.
#pragma once

#include <unordered_set>

#include "backends/gpu/queue.h"

namespace weft::gpu {

using LayerSet = std::unordered_set<const Layer*>;

/// Replaces a Split with Slices, which are formulas and so need no dispatch.
void SliceSplits(Network& network);

/// The layers to run on the GPU: those that it can and the `preferred` backends can't. With `hasHost`, light ones stay
/// there if that saves a trip.
LayerSet PlaceLayers(const Network& network, const Backends& preferred, bool hasHost, const Queue& queue);

/// Puts a MemCopy wherever the host reads what may lie on the GPU, and returns those. Uploads need no layer: a workload
/// uploads the inputs that it finds on the host.
std::vector<Layer*> AddMemCopies(Network& network, const LayerSet& onGpu);

/// Groups those layers, and the views between them, into as few dispatches as pays.
std::vector<std::vector<Layer*>> FuseLayers(const Network& network, const LayerSet& onGpu, const Queue& queue);

/// Reorders the partitions, so that all that can be done before a trip to the host is, and has its copies share it.
void ShareTrips(std::vector<OptimizedNetwork::Partition>& partitions, const Backend& gpu);

/// How many storage bindings a kernel for these layers needs, if no open size makes a tensor larger than a binding.
int64_t CountBindings(std::span<Layer* const> layers, const Queue& queue);
/// Whether a layer reads the elements of this input on the host, wherever the layer itself runs.
bool IsReadOnHost(const InputSlot& input, const LayerSet& onGpu);

}  // namespace weft::gpu
