#include "optimizer/support/origins.h"

#include <algorithm>
#include <unordered_map>

#include "optimizer/support/rewriting.h"
#include "weft/optimize.h"

namespace weft {
namespace {

bool OnlyRearranges(const Layer& layer) {
  return IsView(layer) || layer.GetType() == LayerType::Transpose || layer.GetType() == LayerType::Permute;
}

bool Converts(const Layer& layer) {
  return OnlyRearranges(layer) || ChangesRepresentation(layer) || layer.GetType() == LayerType::Cast;
}

/// Whether its output is its first input in another layout or number format.
bool KeepsValues(const Layer& layer) {
  const auto isUniform = [&](size_t i) {
    return layer.GetSource(i) == nullptr || Volume(ShapeOf(layer.GetSource(i))) == 1;
  };
  if (layer.GetType() == LayerType::Dequantize) return HasRanks(layer) && isUniform(1) && isUniform(2);
  if (layer.GetType() == LayerType::Cast) return IsFloat(TypeOf(&layer.GetOutputSlot()));
  return OnlyRearranges(layer);
}

/// Gives the origins of tensors to what is converted from them.
void SpreadForwards(const Network& network) {
  for (const Layer* layer : network.GetLayers()) {
    if (KeepsValues(*layer)) RecordSameValues(*layer->GetSource(0), &layer->GetOutputSlot(), /*isConverted=*/true);
  }
}

/// Gives a tensor's origin to what it was converted from.
void SpreadBackwards(Value tensor) {
  for (; KeepsValues(tensor->GetLayer()) && !OperandOf(tensor)->origin; tensor = OperandOf(tensor)) {
    (OperandOf(tensor)->origin = tensor->origin)->isConverted = true;
  }
}

/// Orders layers by how much they say about a workload.
int WeightOf(const Layer* layer) {
  if (Converts(*layer)) return !layer->origins.empty() && !layer->origins.front()->isWrapper ? 1 : 0;
  return IsElementwise(*layer) ? 2 : 3;
}

}  // namespace

OriginTracker::OriginTracker(const Network& network) {
  const std::vector<Layer*> layers = network.GetLayers();
  for (Layer* layer : layers) {
    const bool isWrapper = layer->isAuxiliary && Converts(*layer);
    written_.push_back(std::make_shared<LayerOrigin>(layer->GetGuid(), layer->GetName(), isWrapper));
    layer->origins.assign(1, written_.back());
    for (Value output : OutputsOf(*layer)) {
      output->origin.reset();
      if (layer->isAuxiliary) continue;
      output->origin = {layer->GetGuid(), output->GetIndex(), TypeOf(output)};
      SpreadBackwards(output);
    }
  }
  SpreadForwards(network);
}

void OriginTracker::Finish(const Network& network) const {
  SpreadForwards(network);
  // Of the layers that have each origin, the last of those that do the most. Those before it only prepare its inputs.
  std::unordered_map<LayerGuid, Layer*> homes;
  for (Layer* layer : network.GetLayers()) {
    for (Value output : OutputsOf(*layer)) {
      if (!output->origin || output->origin->type == TypeOf(output)) continue;
      output->origin->isConverted = true;
      output->name.clear();
    }
    if (layer->origins.empty()) continue;
    Layer*& home = homes[layer->origins.front()->guid];
    if (home == nullptr || WeightOf(layer) >= WeightOf(home)) home = layer;
  }

  std::unordered_map<LayerGuid, const LayerOrigin*> unplaced;
  for (const auto& origin : written_) {
    // A Transpose that was pushed through a layer has that layer's origin, but none of its work.
    const Layer* home = homes[origin->guid];
    if (origin->heir && (home == nullptr || OnlyRearranges(*home))) unplaced[origin->guid] = origin.get();
  }
  for (const auto& origin : written_) {
    // An heir may be gone too. Each is followed once, so that a long chain takes linear time.
    std::vector<LayerGuid> chain = {origin->guid};
    while (const auto next = unplaced.extract(chain.back())) chain.push_back(*next.mapped()->heir);
    Layer* home = homes[chain.back()];
    for (const LayerGuid guid : chain) homes[guid] = home;
    if (home != nullptr && home->origins.front() != origin && !origin->isWrapper) home->origins.push_back(origin);
  }
}

void RecordAbsorbed(const Layer& heir, const Layer& absorbed) {
  if (heir.origins.empty() || absorbed.origins.empty() || OnlyRearranges(absorbed)) return;
  LayerOrigin& origin = *absorbed.origins.front();
  // A conversion may have been added beside the layer that did the work, whose heir is the one that counts.
  if (&origin != heir.origins.front().get() && !(origin.heir && Converts(absorbed))) {
    origin.heir = heir.origins.front()->guid;
  }
}

void RecordSameValues(const OutputSlot& tensor, Value copy, bool isConverted) {
  if (!tensor.origin) return;
  isConverted = isConverted || tensor.origin->isConverted;
  if (copy->origin && (isConverted || !copy->origin->isConverted)) return;
  (copy->origin = tensor.origin)->isConverted = isConverted;
  if (!isConverted) copy->name = tensor.name;
  SpreadBackwards(copy);
}

void ForgetOrigin(OutputSlot& tensor) {
  tensor.origin.reset();
  tensor.name.clear();
}

const Layer& OptimizedNetwork::Partition::GetMainLayer() const {
  return **std::ranges::max_element(layers, {}, WeightOf);
}

std::vector<const LayerOrigin*> OptimizedNetwork::Partition::GetOriginsOf(const Layer& layer) const {
  std::vector<const LayerOrigin*> origins;
  for (const auto& origin : layer.origins) {
    if (!origin->isWrapper || &layer == &GetMainLayer()) origins.push_back(origin.get());
  }
  return origins;
}

std::vector<std::string> OptimizedNetwork::Partition::GetFusedNames() const {
  const Layer& main = GetMainLayer();
  std::vector<std::string> names;
  for (const Layer* layer : layers) {
    for (const LayerOrigin* origin : GetOriginsOf(*layer)) {
      // The several layers that a file's operator became all have its name.
      const bool isRepeat = origin->name == main.GetName() || (!names.empty() && origin->name == names.back());
      if (origin->name.empty() ? layer != &main || origin != main.origins.front().get() : !isRepeat)
        names.push_back(origin->name);
    }
  }
  return names;
}

}  // namespace weft
