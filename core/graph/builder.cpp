#include "graph/builder.h"

#include "graph/inference.h"

namespace weft {

std::vector<Value> OutputsOf(const Layer& layer) {
  std::vector<Value> outputs(layer.GetNumOutputSlots());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = &layer.GetOutputSlot(i);
  return outputs;
}

Builder::Builder(Network& network, const Layer& rewritten)
    : network_(&network),
      name_(rewritten.GetName()),
      origin_(rewritten.origins.empty() ? nullptr : rewritten.origins.front()) {}

Layer& Builder::AddLayer(const Descriptor& descriptor, const Producers& inputs) const {
  Layer& layer = *network_->AddLayer(descriptor, inputs, name_);
  layer.isAuxiliary = true;
  if (origin_ && layer.GetType() != LayerType::Constant) layer.origins.push_back(origin_);
  InferOutputs(layer);
  return layer;
}

Value Builder::Add(const Descriptor& descriptor, const Producers& inputs) const {
  return &AddLayer(descriptor, inputs).GetOutputSlot();
}

Value Builder::Constant(Tensor value) const { return Add(ConstantDescriptor{std::move(value)}, {}); }

Value Builder::Scalar(double value, DataType type) const { return Constant(MakeTensor({.type = type}, Reals{value})); }

Value Builder::List(const Ints& values) const {
  return Constant(MakeTensor({.shape = {std::ssize(values)}, .type = DataType::Int64}, values));
}

Value Builder::Unary(UnaryOperation operation, Value input) const {
  return Add(ElementwiseUnaryDescriptor{operation}, {input});
}

Value Builder::Binary(BinaryOperation operation, Value a, Value b) const {
  return Add(ElementwiseBinaryDescriptor{operation}, {a, b});
}

Value Builder::Reshape(Value input, Shape shape) const {
  return Add(ReshapeDescriptor{.shape = std::move(shape)}, {input});
}

Value Builder::Transpose(Value input, Ints permutation) const {
  return Add(TransposeDescriptor{std::move(permutation)}, {input});
}

}  // namespace weft
