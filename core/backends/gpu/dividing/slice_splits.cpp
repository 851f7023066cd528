#include "backends/gpu/dividing/dividing.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft::gpu {

void SliceSplits(Network& network) {
  for (Layer* layer : network.GetLayers()) {
    const auto* split = layer->GetDescriptor().If<SplitDescriptor>();
    if (split == nullptr || !HasFixedFields(*layer) || !HasRanks(*layer)) continue;
    Value input = layer->GetSource(0);
    const size_t axis = ResolveAxis(split->axis, RankOf(input));
    if (ShapeOf(input)[axis] == kOpen) continue;
    const Builder builder(network, *layer);
    for (int64_t start = 0; Value output : OutputsOf(*layer)) {
      const int64_t end = start + ShapeOf(output)[axis];
      if (!output->GetConnections().empty())
        Redirect(*output,
                 builder.Add(SliceDescriptor{.starts = {start}, .ends = {end}, .axes = {split->axis}}, {input}));
      start = end;
    }
  }
  network.Sort();
  RemoveDeadLayers(network);
}

}  // namespace weft::gpu
