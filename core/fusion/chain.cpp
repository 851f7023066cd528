#include "fusion/chain.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/shape.h"
#include "layers/quantize.h"

namespace weft::fusion {

bool HasColumnBias(const Operation& product) {
  if (!product.Has(2)) return false;
  const LayerType type = product.descriptor.Type();
  if (type == LayerType::Convolution || type == LayerType::TransposeConvolution) return true;
  const Shape& bias = product.layer->GetSource(2)->GetTensorInfo().shape;
  const Shape& output = product.layer->GetOutputSlot().GetTensorInfo().shape;
  const bool endsInColumns = !output.empty() && product.layer->GetSource(1)->GetTensorInfo().shape.size() > 1;
  return endsInColumns && !bias.empty() && bias.back() != kOpen && Volume(bias) == bias.back() &&
         bias.back() == output.back();
}

Chain::Chain(std::span<const Operation> operations)
    : result_(&operations.back().Output()), declared_(&operations.back().layer->GetOutputSlot().GetTensorInfo()) {
  for (const Operation& operation : operations) {
    if (IsChainable(*operation.layer)) {
      AddLink(operation);
    } else if (&operation == operations.data()) {
      AddHead(operation);
    } else {
      values_.emplace_back(&operation.Output(), AddOperand(operation.Input(), Access::Narrow));
    }
  }
  program_.resultType = result_->info.type;
  if (result_ == head_ && program_.instructions.size() == 1) program_ = {};
}

// The head's own scale and bias become the first links.
void Chain::AddHead(const Operation& head) {
  head_ = &head.Output();
  int32_t value = program_.Head(head_->info.type);
  const LayerType type = head.descriptor.Type();
  const bool isNormalization = type == LayerType::LayerNormalization;
  const bool isMatrixProduct = type == LayerType::MatMul || type == LayerType::FullyConnected;
  if (isNormalization && head.Has(1)) value = program_.Binary(BinaryOperation::Mul, value, ValueOf(head.Input(1)));
  if (type == LayerType::BlockMatMul && head.Has(4))
    value = program_.Binary(BinaryOperation::Add, value, ValueOf(head.Input(4)));
  if (head.Has(2) && (isNormalization || (isMatrixProduct && !HasColumnBias(head)))) {
    value = program_.Binary(BinaryOperation::Add, value, ValueOf(head.Input(2)));
  }
  values_.emplace_back(head_, value);
}

void Chain::AddLink(const Operation& link) {
  const LayerType type = link.descriptor.Type();
  int32_t value = type == LayerType::Gather ? AddLookup(link) : ValueOf(link.Input());
  if (IsLogic(*link.layer)) {
    value = AddLogic(link, value);
  } else if (const auto* activation = link.descriptor.If<ActivationDescriptor>()) {
    value = program_.Activation(*activation, value);
  } else if (const auto* unary = link.descriptor.If<ElementwiseUnaryDescriptor>()) {
    value = program_.Unary(unary->operation, value);
  } else if (const auto* binary = link.descriptor.If<ElementwiseBinaryDescriptor>()) {
    value = program_.Binary(binary->operation, value, ValueOf(link.Input(1)));
  } else if (const auto* comparison = link.descriptor.If<ComparisonDescriptor>()) {
    value = program_.Compare(comparison->operation, value, ValueOf(link.Input(1)));
  } else if (type == LayerType::Select) {
    const int32_t ifTrue = ValueOf(link.Input(1));
    value = program_.Select(value, ifTrue, ValueOf(link.Input(2)));
  } else if (type == LayerType::Cast &&
             (link.InputType() == DataType::Bool || link.Output().info.type == DataType::Bool)) {
    value = program_.Compare(ComparisonOperation::NotEqual, value, program_.Constant(0));
  } else if (link.Output().info.type == DataType::Float16) {
    value = program_.RoundToHalf(value);
  } else if (type == LayerType::Quantize) {
    value = AddQuantize(link, value);
  } else if (type == LayerType::Dequantize) {
    if (link.Has(2)) value = program_.Binary(BinaryOperation::Sub, value, ValueOf(link.Input(2)));
    if (link.Has(1)) value = program_.Binary(BinaryOperation::Mul, value, ValueOf(link.Input(1)));
  }
  values_.emplace_back(&link.Output(), value);
}

// Any byte but 0 is true.
int32_t Chain::AddLogic(const Operation& link, int32_t a) {
  const int32_t zero = program_.Constant(0);
  const auto isFalse = [&](int32_t value) { return program_.Compare(ComparisonOperation::Equal, value, zero); };
  const auto* binary = link.descriptor.If<ElementwiseBinaryDescriptor>();
  if (binary == nullptr) return isFalse(a);
  const int32_t b = ValueOf(link.Input(1));
  if (binary->operation == BinaryOperation::Xor) {
    const int32_t isAFalse = isFalse(a);
    return program_.Compare(ComparisonOperation::NotEqual, isAFalse, isFalse(b));
  }
  const BinaryOperation join = binary->operation == BinaryOperation::And ? BinaryOperation::Mul : BinaryOperation::Add;
  return program_.Compare(ComparisonOperation::NotEqual, program_.Binary(join, a, b), zero);
}

int32_t Chain::AddQuantize(const Operation& link, int32_t value) {
  if (link.Has(1)) value = program_.Binary(BinaryOperation::Div, value, ValueOf(link.Input(1)));
  if (link.Has(2)) {
    value = program_.Unary(UnaryOperation::Round, value);
    value = program_.Binary(BinaryOperation::Add, value, ValueOf(link.Input(2)));
  }
  const IntegerBounds bounds = BoundsOf(link.As<QuantizeDescriptor>());
  return program_.Saturate(value, static_cast<float>(bounds.min), static_cast<float>(bounds.max));
}

int32_t Chain::AddLookup(const Operation& link) {
  const int32_t index = ValueOf(link.Input(1));
  const Tensor& table = tables_.emplace_back(MakeTensor({.shape = link.InputShape()}, Read<double>(link.Input())));
  operands_.push_back({&table, Access::Table});
  return program_.Lookup(operands_.size() - 1, index);
}

int32_t Chain::ValueOf(const Tensor& tensor) {
  for (const auto& [known, value] : values_) {
    if (known == &tensor) return value;
  }
  // Only constants have memory before the first binding.
  if (tensor.HasMemory() && tensor.info.ElementCount() == 1)
    return program_.Constant(static_cast<float>(Read<double>(tensor)[0]));
  return values_.emplace_back(&tensor, AddOperand(tensor, Access::Full)).second;
}

int32_t Chain::AddOperand(const Tensor& tensor, Access access) {
  operands_.push_back({&tensor, access});
  return program_.Operand(operands_.size() - 1, access, tensor.info.type,
                          access == Access::Narrow ? static_cast<int32_t>(tensor.info.shape.back()) : 0);
}

std::optional<Access> Chain::FindAccess(const Operand& operand, int64_t columns) const {
  if (operand.access != Access::Full) return operand.access;
  const Shape& shape = operand.tensor->info.shape;
  const Shape& result = result_->info.shape;
  const int64_t count = Volume(shape);
  if (count == 1) return Access::Scalar;
  if (count == Volume(result)) return Access::Full;
  const auto firstLong = std::ranges::find_if(shape, [](int64_t size) { return size != 1; });
  if (count == columns && std::equal(firstLong, shape.end(), result.end() - (shape.end() - firstLong))) {
    return Access::PerColumn;
  }
  return std::nullopt;
}

bool Chain::FixesLastAxes(int64_t count) const {
  const Shape& shape = declared_->shape;
  int64_t volume = 1;
  for (size_t axis = shape.size(); axis-- > 0 && volume > 0 && volume < count;) volume *= shape[axis];
  return volume == count;
}

}  // namespace weft::fusion
