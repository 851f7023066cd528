#include "formats/onnx/body.h"

#include <algorithm>

#include "graph/inference.h"

namespace weft::onnx {

Value Body::AddInputLayer(size_t id, const TensorInfo& info, std::string_view name) {
  // Only the model's own inputs are keyed by name, and only they are worth watching.
  Layer& layer = *network.AddInputLayer(static_cast<BindingId>(id), info, std::string(outer_ == nullptr ? name : ""));
  layer.isAuxiliary = outer_ != nullptr;
  layer.GetOutputSlot().name = name;
  InferOutputs(layer);
  return &layer.GetOutputSlot();
}

Value Body::AddInput(const TensorInfo& info, std::string_view name) { return AddInputLayer(ownInputs_++, info, name); }

void Body::CatchUpWithCaptures() {
  while (captured_ != nullptr && standIns_.size() < captured_->size()) {
    Value outer = (*captured_)[standIns_.size()];
    standIns_.push_back(AddInputLayer(ownInputs_ + standIns_.size(), outer->GetTensorInfo(), outer->name));
  }
}

Value Body::Import(Value value, const Body& owner) {
  if (&owner == this || FindContainer(value) != nullptr) return value;
  if (value->known.HasMemory()) {
    Value copy = Builder(network, value->name).Constant(value->known);
    copy->name = value->name;
    return copy;
  }
  value = outer_->Import(value, owner);
  const auto index = static_cast<size_t>(std::ranges::find(*captured_, value) - captured_->begin());
  if (index == captured_->size()) captured_->push_back(value);
  CatchUpWithCaptures();
  return standIns_[index];
}

void Body::AddOutputs(const Values& values, const Names& names) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (FindContainer(values[i]) != nullptr) {
      Fail(ErrorCode::Unsupported, "the output '", values[i]->name,
           "' is a sequence or an optional, which is not supported");
    }
    network.AddOutputLayer(static_cast<BindingId>(i), values[i], std::string(names.empty() ? "" : names[i]));
  }
}

const PackedSource* Body::SourceOf(Value value) const {
  const auto found = packedSources.find(value);
  return found != packedSources.end() ? &found->second : nullptr;
}

Value Body::AddContainer(Container container) {
  Value standIn = Builder(network, "").Scalar(0);
  containers_[standIn] = std::move(container);
  return standIn;
}

const Container* Body::FindContainer(Value value) const {
  for (const Body* body = this; body != nullptr; body = body->outer_) {
    if (const auto found = body->containers_.find(value); found != body->containers_.end()) return &found->second;
  }
  return nullptr;
}

Network Body::Finish() {
  CatchUpWithCaptures();
  // Such as weights that only subgraphs read, which have Constant layers of their own.
  network.RemoveLayers([](const Layer& layer) {
    return layer.GetType() == LayerType::Constant && layer.GetOutputSlot().GetConnections().empty();
  });
  return std::move(network);
}

}  // namespace weft::onnx
