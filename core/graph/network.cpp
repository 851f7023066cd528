#include "weft/network.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "graph/inference.h"
#include "graph/operation.h"

namespace weft {
namespace {

int64_t NextId() {
  static std::atomic<int64_t> next = 0;
  return next++;
}

void DisconnectInputs(Layer& layer) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) layer.GetInputSlot(i).Disconnect();
}

}  // namespace

Network::Network() : id_(NextId()) {}
Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

Network Network::Clone() const {
  Network copy;
  std::unordered_map<const Layer*, Layer*> counterparts;
  for (const auto& layer : layers_) {
    Layer* twin = copy.AddLayer(layer->descriptor_, {}, layer->name_);
    twin->guid_ = layer->guid_;
    twin->isAuxiliary = layer->isAuxiliary;
    twin->operatorName = layer->operatorName;
    twin->origins = layer->origins;
    for (const auto& slot : layer->outputs_) {
      OutputSlot& twinSlot = twin->GetOutputSlot(slot->GetIndex());
      if (const auto& declared = slot->GetDeclaredTensorInfo()) twinSlot.SetTensorInfo(*declared);
      twinSlot.name = slot->name;
      twinSlot.known = slot->known;
      twinSlot.origin = slot->origin;
      twinSlot.partlyKnown = slot->partlyKnown;
    }
    counterparts[layer.get()] = twin;
  }
  for (const auto& layer : layers_) {
    for (const auto& slot : layer->inputs_) {
      InputSlot& twinSlot = counterparts[layer.get()]->GetInputSlot(slot->GetIndex());
      if (const OutputSlot* source = slot->GetConnection()) {
        counterparts[&source->GetLayer()]->GetOutputSlot(source->GetIndex()).Connect(twinSlot);
      }
    }
  }
  return copy;
}

Layer* Network::AddLayer(const Descriptor& descriptor, const Producers& inputs, std::string name) {
  if (layers_.size() >= kMaxLayers)
    Fail(ErrorCode::LimitExceeded, "a network can have at most ", kMaxLayers, " layers");
  auto layer = std::make_unique<Layer>(descriptor, std::move(name), NextId(), id_);
  try {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].slot != nullptr) inputs[i].slot->Connect(layer->GetInputSlot(i));
    }
    return layers_.emplace_back(std::move(layer)).get();
  } catch (...) {
    DisconnectInputs(*layer);
    throw;
  }
}

Layer* Network::AddInputLayer(BindingId id, std::string name) {
  return AddLayer(InputDescriptor{id}, {}, std::move(name));
}

Layer* Network::AddInputLayer(BindingId id, TensorInfo info, std::string name) {
  Layer* layer = AddInputLayer(id, std::move(name));
  try {
    layer->GetOutputSlot().SetTensorInfo(std::move(info));
  } catch (...) {
    layers_.pop_back();
    throw;
  }
  return layer;
}

Layer* Network::AddOutputLayer(BindingId id, std::string name) { return AddOutputLayer(id, nullptr, std::move(name)); }

Layer* Network::AddOutputLayer(BindingId id, Producer input, std::string name) {
  return AddLayer(OutputDescriptor{id}, {input}, std::move(name));
}

Layer* Network::AddConstantLayer(Tensor value, std::string name) {
  return AddLayer(ConstantDescriptor{std::move(value)}, {}, std::move(name));
}

std::vector<Layer*> Network::GetLayers() const {
  std::vector<Layer*> layers(layers_.size());
  std::ranges::transform(layers_, layers.begin(), [](const auto& layer) { return layer.get(); });
  return layers;
}

void Network::ExecuteStrategy(Strategy& strategy) const {
  for (const auto& layer : layers_) strategy.ExecuteStrategy(*layer);
}

void Network::RemoveLayers(const std::function<bool(const Layer&)>& matches) {
  for (auto& layer : layers_) {
    if (!matches(*layer)) continue;
    DisconnectInputs(*layer);
    for (const auto& slot : layer->outputs_) {
      while (!slot->GetConnections().empty()) slot->GetConnections().back()->Disconnect();
    }
    layer.reset();
  }
  std::erase(layers_, nullptr);
}

// Depth first with a stack of its own, since a chain of layers can be deeper than the call stack.
std::vector<Layer*> Network::GetLayersInOrder() const {
  enum class Mark : uint8_t { Unseen, Open, Placed };
  std::unordered_map<const Layer*, Mark> marks(layers_.size());
  std::vector<Layer*> order;
  std::vector<std::pair<Layer*, size_t>> path;
  const auto enter = [&](Layer& layer) {
    Mark& mark = marks[&layer];
    if (mark == Mark::Open) Fail(ErrorCode::InvalidNetwork, Describe(layer), " is in a cycle: it depends on itself");
    if (mark == Mark::Placed) return;
    mark = Mark::Open;
    path.emplace_back(&layer, 0);
  };
  // A tensor is reported as soon as it is made, so that reports come in order and don't keep it alive.
  const auto placeWatchers = [&](const Layer& layer) {
    for (const auto& slot : layer.outputs_) {
      for (const InputSlot* input : slot->GetConnections()) {
        if (input->GetLayer().GetType() != LayerType::Debug || marks[&input->GetLayer()] != Mark::Unseen) continue;
        marks[&input->GetLayer()] = Mark::Placed;
        order.push_back(&input->GetLayer());
      }
    }
  };
  for (const auto& start : layers_) {
    for (enter(*start); !path.empty();) {
      Layer* layer = path.back().first;
      const size_t slot = path.back().second++;
      if (slot == layer->GetNumInputSlots()) {
        marks[layer] = Mark::Placed;
        order.push_back(layer);
        placeWatchers(*layer);
        path.pop_back();
      } else if (const OutputSlot* source = layer->GetSource(slot)) {
        enter(source->GetLayer());
      }
    }
  }
  return order;
}

void Network::Sort() {
  const std::vector<Layer*> order = GetLayersInOrder();
  for (size_t i = 0; i < order.size(); ++i) {
    [[maybe_unused]] const Layer* ownedAgainElsewhere = layers_[i].release();
    layers_[i].reset(order[i]);
  }
}

void Network::InferTensorInfos() {
  CheckBindings(*this);
  for (const Layer* layer : GetLayersInOrder()) InferOutputs(*layer);
}

}  // namespace weft
