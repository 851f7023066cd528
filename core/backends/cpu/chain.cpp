#include "backends/cpu/chain.h"

#include <algorithm>

#include "base/numbers.h"
#include "layers/quantize.h"

namespace weft::cpu {
namespace {

using codegen::Access;
using codegen::Instruction;

/// Whether the model fixes how many elements the last axes hold, where at present they hold `count`.
bool FixesLastAxes(const TensorInfo& declared, int64_t count) {
  int64_t volume = 1;
  for (size_t axis = declared.shape.size(); axis-- > 0 && volume > 0 && volume < count;) volume *= declared.shape[axis];
  return volume == count;
}

/// How an operand lies over a result of this shape, seen as rows of `columns`, if in a way that any kernel can read.
std::optional<Access> AccessOf(const Shape& operand, const Shape& result, int64_t columns) {
  const int64_t count = Volume(operand);
  if (count == 1) return Access::Scalar;
  if (count == Volume(result)) return Access::Full;
  const auto firstLong = std::ranges::find_if(operand, [](int64_t size) { return size != 1; });
  if (count == columns && std::equal(firstLong, operand.end(), result.end() - (operand.end() - firstLong))) {
    return Access::PerColumn;
  }
  return std::nullopt;
}

}  // namespace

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
                          access == Access::Narrow ? Narrow(tensor.info.shape.back()) : 0);
}

Sink Chain::MakeSink(Address address, int64_t columns, std::vector<Sink::Operand> operands) const {
  Sink sink{.address = address,
            .stride = columns,
            .isStrideFixed = FixesLastAxes(*declared_, columns),
            .program = program_,
            .operands = std::move(operands)};
  for (Instruction& instruction : sink.program.instructions) {
    if (instruction.kind == Instruction::Kind::Operand) {
      instruction.access = sink.operands[static_cast<size_t>(instruction.a)].access;
    }
  }
  return sink;
}

std::optional<Sink> Chain::Fuse(int64_t columns) const {
  const Shape& shape = head_->info.shape;
  // In a pass of its own, a program has full vectors and all the registers.
  const bool isBetterAlone = !program_.IsLight() || (columns < codegen::kLanes && program_.instructions.size() > 2);
  if (isBetterAlone || result_->info.shape != shape) return std::nullopt;
  std::vector<Sink::Operand> operands;
  for (const auto& [tensor, given] : operands_) {
    const std::optional<Access> access = given == Access::Full ? AccessOf(tensor->info.shape, shape, columns) : given;
    if (!access) return std::nullopt;
    operands.push_back({AddressOf(*tensor), *access, given == Access::Narrow ? tensor->info.shape.back() : columns,
                        tensor->info.type});
  }
  return MakeSink(AddressOf(*result_), columns, std::move(operands));
}

// A kernel does the two innermost loops, over which a dense tensor can only be whole or repeated.
void Chain::ScheduleAlone(Schedule& schedule, Address head) const {
  const Shape& shape = result_->info.shape;
  std::vector<Sink::Operand> operands;
  LoopNest loops{.sizes = shape};
  const auto addOperand = [&](Address address, const Tensor& tensor, Access access) {
    operands.push_back({.address = address, .type = tensor.info.type});
    loops.strides.push_back(BroadcastStrides(access == Access::Table ? Shape{} : tensor.info.shape, shape.size()));
  };
  for (const Operand& operand : operands_) addOperand(AddressOf(*operand.tensor), *operand.tensor, operand.access);
  if (head_ != nullptr) addOperand(head, *head_, Access::Full);
  loops.strides.push_back(StridesOf(shape));
  loops.Simplify();

  const bool isFlat = loops.sizes.size() == 1;
  const int64_t columns = loops.sizes.back();
  const int64_t rows = isFlat ? 1 : loops.sizes.end()[-2];
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool hasColumns = loops.strides[i].back() != 0;
    const bool hasRows = isFlat ? hasColumns : loops.strides[i].end()[-2] != 0;
    const Access repeated = hasColumns ? Access::PerColumn : Access::Scalar;
    const Access varying = hasColumns ? Access::Full : Access::PerRow;
    operands[i].access = hasRows ? varying : repeated;
    operands[i].stride = columns;
  }
  Sink sink = MakeSink(AddressOf(*result_), columns, operands);
  sink.isStrideFixed = sink.isStrideFixed && !isFlat;
  if (head_ != nullptr) {
    sink.program.instructions.front() = {.kind = Instruction::Kind::Operand,
                                         .access = operands.back().access,
                                         .type = head_->info.type,
                                         .a = Narrow(std::ssize(operands_))};
  }

  loops.sizes.resize(isFlat ? 0 : loops.sizes.size() - 2);
  for (Indexer at(loops.sizes); at; ++at) {
    for (size_t i = 0; i < operands.size(); ++i) {
      sink.operands[i].address = Skip(operands[i].address, Dot(*at, loops.strides[i]), SizeOf(operands[i].type));
    }
    ScheduleProgram(schedule, sink, rows, columns);
    sink.address = sink.At(rows).output.address;
  }
}

}  // namespace weft::cpu
