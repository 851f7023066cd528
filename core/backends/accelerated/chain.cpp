#include "backends/accelerated/chain.h"

#include <algorithm>

#include "graph/inference.h"
#include "layers/pad.h"

namespace weft::accelerated {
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

bool IsChainable(const Layer& layer) {
  const Descriptor& descriptor = layer.GetDescriptor();
  const auto* unary = descriptor.If<ElementwiseUnaryDescriptor>();
  const auto* binary = descriptor.If<ElementwiseBinaryDescriptor>();
  const bool hasVectorForm = layer.GetType() == LayerType::Activation ||
                             (unary != nullptr && codegen::HasVectorForm(unary->operation)) ||
                             (binary != nullptr && codegen::HasVectorForm(binary->operation));
  return hasVectorForm && layer.GetOutputSlot().GetTensorInfo().type == DataType::Float32;
}

bool IsChannelPad(const Layer& layer) {
  const auto* pad = layer.GetDescriptor().If<PadDescriptor>();
  if (pad == nullptr || pad->mode != PadMode::Constant || pad->value != 0 || HasSuppliedFields(layer)) return false;
  const TensorInfo& input = layer.GetSource(0)->GetTensorInfo();
  if (!input.IsFixed() || input.shape.empty() || input.ElementCount() == 0) return false;
  const std::vector<PadAmount> amounts = ResolvePadAmounts(*pad, input.shape.size());
  return amounts.back().before == 0 && amounts.back().after > 0 &&
         std::ranges::count(amounts, PadAmount{}) == std::ssize(amounts) - 1;
}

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
      values_.emplace_back(&operation.Output(), AddOperand(operation.Input(), /*isNarrow=*/true));
    }
  }
  if (head_ != nullptr && program_.instructions.size() == 1) program_ = {};
}

// The head's own scale and bias become the first links.
void Chain::AddHead(const Operation& head) {
  head_ = &head.Output();
  int32_t value = program_.Head();
  const LayerType type = head.descriptor.Type();
  const bool isNormalization = type == LayerType::LayerNormalization;
  const bool isMatrixProduct = type == LayerType::MatMul || type == LayerType::FullyConnected;
  if (isNormalization && head.Has(1)) value = program_.Binary(BinaryOperation::Mul, value, ValueOf(head.Input(1)));
  if (head.Has(2) && (isNormalization || (isMatrixProduct && !HasColumnBias(head)))) {
    value = program_.Binary(BinaryOperation::Add, value, ValueOf(head.Input(2)));
  }
  values_.emplace_back(head_, value);
}

void Chain::AddLink(const Operation& link) {
  int32_t value = ValueOf(link.Input());
  if (const auto* activation = link.descriptor.If<ActivationDescriptor>()) {
    value = program_.Activation(*activation, value);
  } else if (const auto* unary = link.descriptor.If<ElementwiseUnaryDescriptor>()) {
    value = program_.Unary(unary->operation, value);
  } else {
    value = program_.Binary(link.As<ElementwiseBinaryDescriptor>().operation, value, ValueOf(link.Input(1)));
  }
  values_.emplace_back(&link.Output(), value);
}

int32_t Chain::ValueOf(const Tensor& tensor) {
  for (const auto& [known, value] : values_) {
    if (known == &tensor) return value;
  }
  // Only constants have memory before the first binding.
  if (tensor.HasMemory() && tensor.info.ElementCount() == 1) return program_.Constant(tensor.Elements<float>()[0]);
  return values_.emplace_back(&tensor, AddOperand(tensor, /*isNarrow=*/false)).second;
}

int32_t Chain::AddOperand(const Tensor& tensor, bool isNarrow) {
  operands_.push_back({&tensor, isNarrow});
  return program_.Operand(operands_.size() - 1, Access::Full, isNarrow ? Narrow(tensor.info.shape.back()) : 0);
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
  for (const auto& [tensor, isNarrow] : operands_) {
    const std::optional<Access> access = isNarrow ? Access::Narrow : AccessOf(tensor->info.shape, shape, columns);
    if (!access) return std::nullopt;
    operands.push_back({AddressOf(*tensor), *access, isNarrow ? tensor->info.shape.back() : columns});
  }
  return MakeSink(AddressOf(*result_), columns, std::move(operands));
}

// A kernel does the two innermost loops, over which a dense tensor can only be whole or repeated.
void Chain::ScheduleAlone(Schedule& schedule, Address head) const {
  const Shape& shape = result_->info.shape;
  std::vector<Sink::Operand> operands;
  LoopNest loops{.sizes = shape};
  const auto addOperand = [&](Address address, const Tensor& tensor) {
    operands.push_back({.address = address});
    loops.strides.push_back(BroadcastStrides(tensor.info.shape, shape.size()));
  };
  for (const Operand& operand : operands_) addOperand(AddressOf(*operand.tensor), *operand.tensor);
  if (head_ != nullptr) addOperand(head, *head_);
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
    operands[i] = {operands[i].address, hasRows ? varying : repeated, columns};
  }
  Sink sink = MakeSink(AddressOf(*result_), columns, operands);
  sink.isStrideFixed = sink.isStrideFixed && !isFlat;
  if (head_ != nullptr) {
    sink.program.instructions.front() = {
        .kind = Instruction::Kind::Operand, .access = operands.back().access, .a = Narrow(std::ssize(operands_))};
  }

  loops.sizes.resize(isFlat ? 0 : loops.sizes.size() - 2);
  for (Indexer at(loops.sizes); at; ++at) {
    for (size_t i = 0; i < operands.size(); ++i)
      sink.operands[i].address = Skip(operands[i].address, Dot(*at, loops.strides[i]));
    ScheduleProgram(schedule, sink, rows, columns);
    sink.address = Skip(sink.address, rows * columns);
  }
}

}  // namespace weft::accelerated
