#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weft/layer.h"

namespace weft {

/// Names a tensor by its slot, or by its layer if it is the first output. Null leaves an optional input unconnected.
struct Producer {
  // NOLINTBEGIN(google-explicit-constructor)
  Producer(std::nullptr_t) {}
  Producer(OutputSlot* output) : slot(output) {}
  Producer(OutputSlot& output) : slot(&output) {}
  Producer(const Layer* layer) : slot(&layer->GetOutputSlot(0)) {}
  // NOLINTEND(google-explicit-constructor)

  OutputSlot* slot = nullptr;
};
using Producers = std::vector<Producer>;

/// A visitor over a network's layers. A Constant's tensor and a binding id are in the layer's descriptor.
class Strategy {
 public:
  virtual ~Strategy() = default;
  virtual void ExecuteStrategy(const Layer& layer) = 0;
};

class Network {
 public:
  Network();
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  /// The copy has the same guids, and shares the constants' memory.
  Network Clone() const;

  /// Adds a layer and connects the producers to its inputs, in order. A failure leaves the network as it was.
  Layer* AddLayer(const Descriptor& descriptor, const Producers& inputs = {}, std::string name = {});

  Layer* AddInputLayer(BindingId id, std::string name = {});
  Layer* AddInputLayer(BindingId id, TensorInfo info, std::string name = {});
  Layer* AddOutputLayer(BindingId id, std::string name = {});
  Layer* AddOutputLayer(BindingId id, Producer input, std::string name = {});
  Layer* AddConstantLayer(Tensor value, std::string name = {});
#define WEFT_ADDERS(Name)                                                                                            \
  Layer* Add##Name##Layer(const Name##Descriptor& descriptor = {}, std::string_view name = {}) {                     \
    return AddLayer(descriptor, {}, std::string(name));                                                              \
  }                                                                                                                  \
  Layer* Add##Name##Layer(const Name##Descriptor& descriptor, const Producers& inputs, std::string_view name = {}) { \
    return AddLayer(descriptor, inputs, std::string(name));                                                          \
  }
  WEFT_OPERATOR_LAYERS(WEFT_ADDERS)
#undef WEFT_ADDERS

  /// In the order in which they were added, until the network is sorted.
  std::vector<Layer*> GetLayers() const;
  size_t GetNumLayers() const { return layers_.size(); }
  void ExecuteStrategy(Strategy& strategy) const;

  /// Disconnects and destroys the layers that match.
  void RemoveLayers(const std::function<bool(const Layer&)>& matches);

  /// Producers before their consumers, and otherwise as close to GetLayers as that allows. Throws on a cycle.
  std::vector<Layer*> GetLayersInOrder() const;
  void Sort();

  /// Checks the whole network, and fills in every output slot's info.
  void InferTensorInfos();

 private:
  int64_t id_;
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace weft
