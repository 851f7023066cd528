#include "formats/tflite/node.h"

#include <algorithm>

namespace weft::tflite {

Value Node::Input(size_t index) const {
  Require(OptionalInput(index) != nullptr, "input ", index, " is missing");
  return inputs[index];
}

const std::vector<Value>& Node::RequiredInputs() const {
  for (size_t i = 0; i < inputs.size(); ++i) Input(i);
  return inputs;
}

const Shape& Node::InputShape(size_t index) const { return common::FixedShape(Input(index)); }

const Shape& Node::InputShape(size_t index, size_t rank) const { return common::FixedShape(Input(index), rank); }

Ints Node::InputInts(size_t index, std::optional<size_t> count) const {
  const Tensor& tensor = Input(index)->known;
  Require(!IsFloat(tensor.info.type), "input ", index, " must hold integers, but is ", tensor.info);
  if (!tensor.HasMemory()) Fail(ErrorCode::Unsupported, "input ", index, " must be known before the model runs");
  Ints values = Read<int64_t>(tensor);
  Require(!count || values.size() == *count, "input ", index, " must hold ", count.value_or(0), " values, but is ",
          tensor.info);
  // Sizes and positions have 32 bits, so that lowerings can add and multiply them freely.
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

Ints Node::DistinctAxes(const Ints& axes) const {
  Require(axes.size() <= 2 * kMaxRank, "there are too many axes: ", axes.size());
  Ints distinct;
  for (const int64_t given : axes) {
    const int64_t axis = common::PositionOf(Input(), given);
    if (std::ranges::count(distinct, axis) == 0) distinct.push_back(axis);
  }
  return distinct;
}

Value Node::Bias(size_t index) const {
  Value bias = OptionalInput(index);
  return bias == nullptr || bias->GetTensorInfo().shape.size() == 1 ? bias : Reshape(bias, Shape{-1});
}

const void* Node::OptionsOfKind(Options kind) const {
  // A list of no fields, then a table that points back at it.
  alignas(4) static constexpr uint8_t kEmptyTable[] = {4, 0, 4, 0, 4, 0, 0, 0};
  if (entry_->options() == nullptr || entry_->options_type() == Options::NONE) return &kEmptyTable[4];
  Require(entry_->options_type() == kind, "it has the options of another operator");
  return entry_->options();
}

Value Node::Activate(Activation activation, Value input) const {
  using enum ActivationFunction;
  // clang-format off
  switch (activation) {
    case Activation::None: return input;
    case Activation::Relu: return Add(ActivationDescriptor{Relu}, input);
    case Activation::ReluMinus1To1: return Clamp(input, -1, 1);
    case Activation::Relu6: return Clamp(input, 0, 6);
    case Activation::Tanh: return Add(ActivationDescriptor{Tanh}, input);
  }
  // clang-format on
  Fail(ErrorCode::Unsupported, "the fused activation ", static_cast<int>(activation), " is not supported");
}

}  // namespace weft::tflite
