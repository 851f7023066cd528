#include "weft/layer.h"

#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

size_t CountOutputs(const Descriptor& descriptor) {
  const auto count = DefinitionOf(descriptor.Type()).countOutputs;
  return count != nullptr ? count(descriptor) : 1;
}

[[noreturn]] void FailForMissingSlot(const Layer& layer, const char* side, size_t index, size_t count) {
  Fail(ErrorCode::InvalidArgument, Describe(layer), " has no ", side, " slot ", index, ": it has ", count);
}

}  // namespace

void InputSlot::Disconnect() {
  if (connection_ == nullptr) return;
  std::erase(connection_->connections_, this);
  connection_ = nullptr;
}

void OutputSlot::Connect(InputSlot& input) {
  if (input.layer_->networkId_ != layer_->networkId_) {
    Fail(ErrorCode::InvalidArgument, Describe(*layer_), " and ", Describe(*input.layer_), " are in different networks");
  }
  if (input.connection_ != nullptr) {
    Fail(ErrorCode::InvalidArgument, "input ", input.index_, " of ", Describe(*input.layer_),
         " is already connected to ", Describe(*input.connection_->layer_));
  }
  connections_.push_back(&input);
  input.connection_ = this;
}

void OutputSlot::MoveConnectionsTo(OutputSlot& other) {
  for (InputSlot* input : std::exchange(connections_, {})) {
    input->connection_ = nullptr;
    other.Connect(*input);
  }
}

void OutputSlot::SetTensorInfo(TensorInfo info) {
  const bool hasValidSizes = std::ranges::all_of(info.shape, [](int64_t size) { return size >= kOpen; });
  if (!hasValidSizes || (!info.hasRank && !info.shape.empty()) ||
      (!info.dimensionNames.empty() && info.dimensionNames.size() != info.shape.size())) {
    Fail(ErrorCode::InvalidArgument, Describe(*layer_), ": ", info.shape, " is not a valid shape");
  }
  if (info.quantization.scales.size() != info.quantization.zeroPoints.size()) {
    Fail(ErrorCode::InvalidArgument, Describe(*layer_), ": each scale must have one zero point");
  }
  try {
    CheckLimits(info);
  } catch (const Error& error) {
    Blame(*layer_, error);
  }
  known = Tensor(info);
  declared_ = std::move(info);
}

Layer::Layer(const Descriptor& descriptor, std::string name, LayerGuid guid, int64_t networkId)
    : descriptor_(descriptor), name_(std::move(name)), guid_(guid), networkId_(networkId) {
  const size_t outputCount = CountOutputs(descriptor_);
  if (outputCount > kMaxSlots) {
    Fail(ErrorCode::LimitExceeded, Describe(*this), " must have between 0 and ", kMaxSlots, " outputs");
  }
  for (size_t i = 0; i < SignatureOf(GetType()).inputs.size(); ++i) {
    inputs_.push_back(std::make_unique<InputSlot>(*this, i));
  }
  for (size_t i = 0; i < outputCount; ++i) outputs_.push_back(std::make_unique<OutputSlot>(*this, i));
}

void Layer::SetDescriptor(const Descriptor& descriptor) {
  if (descriptor.Type() != GetType() || CountOutputs(descriptor) != outputs_.size()) {
    Fail(ErrorCode::InvalidArgument, "a new descriptor can't change the type or the outputs of ", Describe(*this));
  }
  descriptor_ = descriptor;
}

InputSlot& Layer::GetInputSlot(size_t index) {
  if (SignatureOf(GetType()).isVariadic) {
    if (index >= kMaxSlots) Fail(ErrorCode::LimitExceeded, Describe(*this), " can have at most ", kMaxSlots, " inputs");
    while (inputs_.size() <= index) inputs_.push_back(std::make_unique<InputSlot>(*this, inputs_.size()));
  }
  if (index >= inputs_.size()) FailForMissingSlot(*this, "input", index, inputs_.size());
  return *inputs_[index];
}

const InputSlot& Layer::GetInputSlot(size_t index) const {
  if (index >= inputs_.size()) FailForMissingSlot(*this, "input", index, inputs_.size());
  return *inputs_[index];
}

OutputSlot& Layer::GetOutputSlot(size_t index) const {
  if (index >= outputs_.size()) FailForMissingSlot(*this, "output", index, outputs_.size());
  return *outputs_[index];
}

OutputSlot* Layer::GetSource(size_t index) const {
  return index < inputs_.size() ? inputs_[index]->GetConnection() : nullptr;
}

}  // namespace weft
