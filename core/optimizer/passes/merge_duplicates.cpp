#include <algorithm>
#include <unordered_map>

#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// Equal constants of this size count as one input, without being merged: one with thousands of readers is slow to
/// edit.
bool IsSmallConstant(const OutputSlot* slot) {
  constexpr int64_t kMaxElements = 16;
  return ConstantOf(slot) != nullptr && Volume(ShapeOf(slot)) <= kMaxElements;
}

/// The inputs, and enough of the descriptor to tell apart the many slices of one tensor.
std::string KeyOfWork(const Layer& layer) {
  std::string key(1, static_cast<char>(layer.GetType()));
  const auto append = [&](std::span<const std::byte> bytes) {
    key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  for (const Producer source : SourcesOf(layer)) {
    append(IsSmallConstant(source.slot) ? source.slot->known.Bytes() : std::as_bytes(std::span(&source, 1)));
  }
  if (const auto* slice = layer.GetDescriptor().If<SliceDescriptor>()) append(std::as_bytes(std::span(slice->starts)));
  return key;
}

bool DoSameWork(const Layer& a, const Layer& b) {
  const auto isSame = [](Producer x, Producer y) {
    return x.slot == y.slot || (IsSmallConstant(x.slot) && IsSmallConstant(y.slot) && x.slot->known == y.slot->known);
  };
  return std::ranges::equal(SourcesOf(a), SourcesOf(b), isSame) && a.GetDescriptor() == b.GetDescriptor();
}

}  // namespace

void MergeDuplicates(Network& network) {
  // Bounds the search among layers that differ only in their descriptors.
  constexpr size_t kMaxCandidates = 16;
  std::unordered_map<std::string, std::vector<Layer*>> seen(network.GetNumLayers());
  for (Layer* layer : network.GetLayers()) {
    if (!IsPure(*layer)) continue;
    std::vector<Layer*>& candidates = seen[KeyOfWork(*layer)];
    const auto twin = std::ranges::find_if(candidates, [&](const Layer* other) { return DoSameWork(*layer, *other); });
    if (twin == candidates.end()) {
      if (candidates.size() < kMaxCandidates) candidates.push_back(layer);
      continue;
    }
    for (Value output : OutputsOf(*layer)) Redirect(*output, &(*twin)->GetOutputSlot(output->GetIndex()));
    RecordAbsorbed(**twin, *layer);
  }
}

}  // namespace weft
