// Networks and profiles as text, for people and for other tools.
#pragma once

#include <string>
#include <vector>

#include "weft/runtime.h"

namespace weft {

/// Layers, descriptors, connections and inferred shapes. A layer that fails inference carries the error.
std::string ToJson(const Network& network);
/// The same in running order, with each layer's backend and what was fused.
std::string ToJson(const OptimizedNetwork& network);
/// For Graphviz.
std::string ToDot(const Network& network);
std::string ToDot(const OptimizedNetwork& network);

/// Makes the mean times of `count` profiles of one network the mean of those and one more.
void AddToMean(std::vector<LayerProfile>& mean, size_t count, const std::vector<LayerProfile>& profile);
std::string ToJson(const std::vector<LayerProfile>& profile);
/// In the Trace Event Format, which Perfetto and Chrome's performance panel open.
std::string ToChromeTrace(const std::vector<LayerProfile>& profile);

}  // namespace weft
