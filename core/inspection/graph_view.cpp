#include "inspection/graph_view.h"

#include <unordered_map>
#include <unordered_set>

#include "graph/inference.h"
#include "weft/error.h"

namespace weft {

GraphView::GraphView(const Network& network) : inferred_(network.Clone()) {
  std::unordered_map<const Layer*, size_t> indices;
  for (const Layer* layer : inferred_.GetLayers()) {
    indices[layer] = nodes.size();
    nodes.push_back({.layer = layer});
    for (size_t i = 0; i < layer->GetNumOutputSlots(); ++i) {
      OutputSlot& slot = layer->GetOutputSlot(i);
      slot.known = Tensor(slot.GetDeclaredTensorInfo().value_or(TensorInfo{.hasRank = false}));
    }
  }
  std::vector<Layer*> order;
  try {
    order = inferred_.GetLayersInOrder();
  } catch (const Error& error) {
    nodes.front().error = error.what();
  }
  std::unordered_set<const Layer*> inferred;
  for (const Layer* layer : order) {
    if (!HasAllSourcesIn(*layer, inferred)) continue;
    try {
      InferOutputs(*layer);
      inferred.insert(layer);
    } catch (const Error& error) {
      nodes[indices[layer]].error = error.what();
    }
  }
}

GraphView::GraphView(const OptimizedNetwork& network) {
  for (size_t i = 0; i < network.partitions.size(); ++i) {
    for (const Layer* layer : network.partitions[i].layers) {
      nodes.push_back({.layer = layer, .partition = &network.partitions[i], .partitionIndex = i});
    }
  }
}

std::vector<std::string> AbsorbedNamesOf(const Layer& layer) {
  std::vector<std::string> names;
  for (const auto& origin : layer.origins) {
    // The several layers that a file's operator became all have its name.
    if (origin->name != layer.GetName() && (names.empty() || origin->name != names.back()))
      names.push_back(origin->name);
  }
  return names;
}

std::vector<Field> FieldsToShow(const Layer& layer) {
  return layer.GetType() == LayerType::Constant ? std::vector<Field>() : layer.GetDescriptor().Fields();
}

}  // namespace weft
