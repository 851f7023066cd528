#include "fusion/claim.h"

#include <algorithm>
#include <map>

#include "base/shape.h"

namespace weft::fusion {
namespace {

constexpr size_t kMostLinks = 24;

bool Contains(const std::vector<Layer*>& layers, const Layer& layer) { return std::ranges::count(layers, &layer) > 0; }

/// Whether only the last layer's result is read by others.
bool IsClosed(const std::vector<Layer*>& layers) {
  return std::all_of(layers.begin(), layers.end() - 1, [&](const Layer* layer) {
    return std::ranges::all_of(layer->GetOutputSlot().GetConnections(),
                               [&](const InputSlot* reader) { return Contains(layers, reader->GetLayer()); });
  });
}

std::vector<Operation> OperationsOf(const std::vector<Layer*>& layers) {
  std::vector<Operation> operations;
  for (const Layer* layer : layers) operations.emplace_back(*layer);
  return operations;
}

/// Running a link on a larger tensor than its producer's would repeat the producer's work.
bool KeepsSize(const Layer& link, const Layer& first) {
  const TensorInfo& before = first.GetOutputSlot().GetTensorInfo();
  const TensorInfo& after = link.GetOutputSlot().GetTensorInfo();
  const auto isKept = [](int64_t a, int64_t b) { return a == b || (a != 1 && MayBeEqual(a, b)); };
  return !before.hasRank || !after.hasRank || std::ranges::equal(before.shape, after.shape, isKept);
}

// Readers join in the network's order, so that a branch such as x * sigmoid(x) closes again.
std::vector<Layer*> GrowChain(Layer& first, const FreePosition& positionOf, const Abilities& abilities) {
  std::vector<Layer*> layers = {&first};
  std::map<size_t, Layer*> readers;
  size_t closedCount = 1;
  while (layers.size() < kMostLinks) {
    for (const InputSlot* input : layers.back()->GetOutputSlot().GetConnections()) {
      Layer& reader = input->GetLayer();
      const std::optional<size_t> position = positionOf(reader);
      if (position && IsChainable(reader) && KeepsSize(reader, first)) readers[*position] = &reader;
    }
    if (readers.empty()) break;
    layers.push_back(readers.extract(readers.begin()).mapped());
    // One operand is kept for the head's results, for when the chain runs in a pass of its own.
    if (Chain(OperationsOf(layers)).GetOperands().size() >= abilities.mostOperands) break;
    if (IsClosed(layers)) closedCount = layers.size();
  }
  layers.resize(closedCount);
  return layers;
}

/// Residual networks widen a shortcut with zeros before adding it. The convolution can read the narrow one instead.
void AbsorbChannelPad(std::vector<Layer*>& layers, const FreePosition& positionOf, const Abilities& abilities) {
  const Layer& head = *layers.front();
  const auto* convolution = head.GetDescriptor().If<ConvolutionDescriptor>();
  const TensorInfo& info = head.GetOutputSlot().GetTensorInfo();
  if (convolution == nullptr || convolution->groups != 1 || !info.IsFixed()) return;
  for (size_t link = 1; link < layers.size(); ++link) {
    for (size_t slot = 0; slot < layers[link]->GetNumInputSlots(); ++slot) {
      if (layers[link]->GetSource(slot) == nullptr) continue;
      const OutputSlot& source = *layers[link]->GetSource(slot);
      Layer& pad = source.GetLayer();
      if (!IsChannelPad(pad) || !positionOf(pad) || source.GetConnections().size() != 1 ||
          source.GetTensorInfo().shape != info.shape) {
        continue;
      }
      std::vector<Layer*> joined = layers;
      joined.insert(joined.begin() + static_cast<ptrdiff_t>(link), &pad);
      const std::vector<Operation> operations = OperationsOf(joined);
      const bool isFixed = std::ranges::all_of(operations, [](const Operation& operation) {
        return std::ranges::all_of(operation.inputs,
                                   [](const Tensor* input) { return !input || input->info.IsFixed(); });
      });
      if (isFixed && abilities.runsInHead(Chain(operations), info.shape.back())) layers = std::move(joined);
      return;
    }
  }
}

/// The partition that would absorb a Pad, if its convolution comes later in the order.
std::vector<Layer*> ClaimThroughPad(Layer& pad, const FreePosition& positionOf, const Abilities& abilities) {
  const Layer& reader = pad.GetOutputSlot().GetConnections().front()->GetLayer();
  for (size_t slot = 0; IsChainable(reader) && slot < reader.GetNumInputSlots(); ++slot) {
    if (reader.GetSource(slot) == nullptr) continue;
    Layer& other = reader.GetSource(slot)->GetLayer();
    if (other.GetType() != LayerType::Convolution || !positionOf(other)) continue;
    std::vector<Layer*> layers = Claim(other, positionOf, abilities);
    if (Contains(layers, pad)) return layers;
  }
  return {&pad};
}

}  // namespace

std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf, const Abilities& abilities) {
  if (!IsChainable(first) && !abilities.canBeHead(first)) return {};
  if (IsChannelPad(first)) return ClaimThroughPad(first, positionOf, abilities);
  if (!abilities.takesChain(first)) return {&first};
  std::vector<Layer*> layers = GrowChain(first, positionOf, abilities);
  AbsorbChannelPad(layers, positionOf, abilities);
  return layers;
}

void AbsorbWidenings(std::vector<Layer*>& layers, const FreePosition& positionOf, size_t mostOperands) {
  for (size_t place = layers.size(); place-- > 1;) {
    const Layer& link = *layers[place];
    for (size_t slot = 0; slot < link.GetNumInputSlots(); ++slot) {
      const OutputSlot* source = link.GetSource(slot);
      if (source == nullptr || source->GetConnections().size() != 1) continue;
      Layer& widening = source->GetLayer();
      if (widening.GetType() != LayerType::Dequantize || SizeOf(widening.GetSource(0)->GetTensorInfo().type) > 2 ||
          !IsChainable(widening) || !KeepsSize(link, widening) || !positionOf(widening) || Contains(layers, widening)) {
        continue;
      }
      const auto added = layers.insert(layers.begin() + static_cast<ptrdiff_t>(place), &widening);
      if (Chain(OperationsOf(layers)).GetOperands().size() >= mostOperands) layers.erase(added);
    }
  }
}

}  // namespace weft::fusion
