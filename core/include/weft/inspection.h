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

/// The mean times of several profiles of one network.
std::vector<LayerProfile> AverageProfiles(const std::vector<std::vector<LayerProfile>>& profiles);
std::string ToJson(const std::vector<LayerProfile>& profile);
/// In the Trace Event Format, which Perfetto and Chrome's performance panel open.
std::string ToChromeTrace(const std::vector<LayerProfile>& profile);

}  // namespace weft
