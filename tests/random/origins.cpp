#include "origins.h"

#include <algorithm>
#include <cmath>

#include "base/check.h"
#include "base/numbers.h"
#include "optimizer/support/rewriting.h"

namespace weft::testing {
namespace {

/// In order and from 0 to 1, which is the same for any layout, scale and zero point.
Reals Profile(Reals values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  if (values.empty()) return values;
  const double least = values.front();
  const double range = values.back() - least;
  const bool isFlat = range <= 1e-5 * std::abs(least);
  for (double& value : values) value = isFlat ? 0 : (value - least) / range;
  return values;
}

/// Loosely, since the results are judged elsewhere: another layer's tensor is nothing like it.
bool AreAlike(const Reals& actual, const Reals& expected) {
  if (actual.size() != expected.size()) return false;
  size_t misses = 0;
  for (size_t i = 0; i < actual.size(); ++i)
    misses += std::abs(actual[i] - expected[i]) > 0.02 * (1 + std::abs(expected[i])) ? 1 : 0;
  return misses <= actual.size() / 4;
}

bool Holds(const Tensor& actual, const Tensor& expected, bool isConverted) {
  const Reals a = Read<double>(actual);
  const Reals b = Read<double>(expected);
  if (isConverted) return a.size() == b.size() && AreAlike(Profile(a), Profile(b));
  return actual.info.shape == expected.info.shape && actual.info.type == expected.info.type && AreAlike(a, b);
}

bool Multiplies(const Layer& layer) { return IsProduct(layer) || layer.GetType() == LayerType::Attention; }

}  // namespace

std::string FindFalseOrigin(const Network& written, const OptimizedNetwork& optimized, const Tensors& inputs) {
  std::unordered_map<LayerGuid, const Layer*> layers;
  for (const Layer* layer : written.GetLayers()) layers[layer->GetGuid()] = layer;
  const TensorsBySlot expected = InterpretLayers(written, inputs);
  const TensorsBySlot actual = InterpretLayers(optimized.graph, inputs);
  for (const OptimizedNetwork::Partition& partition : optimized.partitions) {
    for (const Layer* layer : partition.layers) {
      if (layer->GetType() == LayerType::Constant) continue;
      if (layer->origins.empty()) return Text(Describe(*layer), " has no origin");
      const Layer& origin = *layers.at(layer->origins.front()->guid);
      if (Multiplies(*layer) && (!Multiplies(origin) || layer != &partition.GetMainLayer()))
        return Text("a workload with ", Describe(*layer), " is not named after a product");
      for (Value output : OutputsOf(*layer)) {
        if (!output->origin) continue;
        const OutputSlot& claimed = layers.at(output->origin->layerGuid)->GetOutputSlot(output->origin->slotIndex);
        if (!Holds(actual.at(output), expected.at(&claimed), output->origin->isConverted))
          return Text(Describe(*layer), " doesn't make the tensor of ", Describe(claimed.GetLayer()));
      }
    }
  }
  return {};
}

}  // namespace weft::testing
