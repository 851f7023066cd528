// The C++ objects that TypeScript holds by address.
#pragma once

#include <array>
#include <memory>
#include <unordered_set>
#include <vector>

#include "runtime/executor.h"
#include "weft/debugging.h"

namespace weft::js {

/// Each instance of the wasm module is one runtime.
Runtime& TheRuntime();

struct NetworkHandle {
  Network network;
  /// The layers whose output slots hold infos that no edit has outdated.
  std::unordered_set<const Layer*> inferred;
};

/// An input or output in the present run. web/src/model/ports.ts reads and writes these in place.
struct PortRecord {
  /// What a run does with the port.
  enum class Use : uint32_t { Elements, Handle, State };

  Use use = Use::Elements;
  /// Of the elements, or of an input's KeptTensor. For an output's handle, 1 more than the index of the input that it
  /// lengthens, or 0.
  uint32_t address = 0;
  uint32_t elementCount = 0;
  uint32_t rank = 0;
  std::array<uint32_t, kMaxRank> shape{};
};

struct ModelHandle {
  NetworkId id = 0;
  Executor* executor = nullptr;
  /// The inputs, then the outputs.
  std::vector<PortRecord> records;
  /// Kept between runs, so that a run allocates nothing.
  std::vector<Feed> feeds;
  std::vector<LayerProfile> meanProfile;
  size_t profiledRuns = 0;

  DebugCallback callback;
  /// Takes the callback's place during a search.
  DebugCallback watcher;
  std::function<std::optional<Finding>()> getFinding;
};

}  // namespace weft::js
