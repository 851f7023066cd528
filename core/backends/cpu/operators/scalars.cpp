#include "backends/cpu/operators/scalars.h"

#include <algorithm>

#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/scalar.h"
#include "fusion/links.h"
#include "layers/elementwise.h"
#include "layers/reduce.h"

namespace weft::cpu {

namespace {

using codegen::kScalarTensors;
using codegen::ScalarKind;

/// The inputs, and last the result. All broadcast to one shape.
using Operands = std::vector<std::pair<const Tensor*, Shape>>;

void ScheduleScalars(Schedule& schedule, codegen::ScalarSpec spec, const Shape& shape, Operands operands) {
  const bool isReduction = operands.front().first == operands.back().first;
  operands.insert(operands.end(), kScalarTensors - operands.size(), Operands::value_type(operands.back()));
  LoopNest loops{.sizes = shape};
  for (const auto& operand : operands) loops.strides.push_back(BroadcastStrides(operand.second, shape.size()));
  loops.Simplify();
  const size_t inner = loops.sizes.size() - 1;
  const int64_t columns = loops.sizes.back();
  const int64_t rows = inner > 0 ? loops.sizes[inner - 1] : 1;

  codegen::ScalarArguments arguments{};
  for (size_t i = 0; i < kScalarTensors; ++i) {
    const DataType type = operands[i].first->info.type;
    for (int64_t& stride : loops.strides[i]) stride *= static_cast<int64_t>(SizeOf(type));
    spec.types.at(i) = static_cast<int32_t>(type);
    spec.steps.at(i) = Narrow(loops.strides[i].back());
    arguments.rowStrides.at(i) = inner > 0 ? Narrow(loops.strides[i][inner - 1]) : 0;
  }
  const Kernel* kernel = schedule.KernelFor(spec);

  const int64_t columnsPerCall = RowsPerCall(1);
  const int64_t rowsPerCall = RowsPerCall(columns);
  Ints blockSides(loops.sizes.size(), 1);
  blockSides.back() = columnsPerCall;
  if (inner > 0) blockSides[inner - 1] = rowsPerCall;
  Shape blocks;
  for (size_t i = 0; i <= inner; ++i) blocks.push_back(DivideRoundingUp(loops.sizes[i], blockSides[i]));
  for (Indexer block(blocks); block; ++block) {
    Ints at = *block;
    for (size_t i = 0; i <= inner; ++i) at[i] *= blockSides[i];
    for (size_t i = 0; i < kScalarTensors; ++i) {
      arguments.addresses.at(i) = Skip(AddressOf(*operands[i].first), Dot(at, loops.strides[i]), 1);
    }
    arguments.rows = inner > 0 ? Narrow(std::min(rows - at[inner - 1], rowsPerCall)) : 1;
    arguments.columns = Narrow(std::min(columns - at.back(), columnsPerCall));
    schedule.Call(kernel, arguments);
  }
  // A reduction's calls add to the same results, and work this short is never shared among threads.
  schedule.Barrier(isReduction ? 0 : 2 * Volume(shape));
}

/// The results start as zeros or as the first elements, and each element is then combined with its result.
void ScheduleReduction(Schedule& schedule, const Operation& operation) {
  const ReduceOperation reduction = operation.As<ReduceDescriptor>().operation;
  const Shape& shape = operation.InputShape();
  const Shape reduced = ReducedShape(operation);
  const bool isSum = reduction == ReduceOperation::Sum;
  constexpr std::array<std::byte, sizeof(int64_t)> kZero{};
  ScheduleCopy(schedule, isSum ? schedule.Table(kZero) : AddressOf(operation.Input()), AddressOf(operation.Output()),
               {.sizes = reduced, .strides = {isSum ? Ints(shape.size()) : StridesOf(shape), StridesOf(reduced)}},
               /*isFixed=*/false, static_cast<int>(SizeOf(operation.InputType())));
  if (Volume(shape) == 0) return;
  BinaryOperation combine = reduction == ReduceOperation::Max ? BinaryOperation::Maximum : BinaryOperation::Minimum;
  if (isSum) combine = BinaryOperation::Add;
  ScheduleScalars(schedule, {ScalarKind::Binary, static_cast<int32_t>(combine)}, shape,
                  {{&operation.Output(), reduced}, {&operation.Input(), shape}, {&operation.Output(), reduced}});
}

bool DividesIntegers(const Descriptor& descriptor, DataType type) {
  using enum BinaryOperation;
  const auto* binary = descriptor.If<ElementwiseBinaryDescriptor>();
  return binary != nullptr && !IsFloat(type) &&
         (binary->operation == Div || binary->operation == Modulo || binary->operation == Remainder);
}

class ScalarHead final : public Head {
 public:
  explicit ScalarHead(const Operation& operation) : operation_(operation) {}

  void Plan(Schedule& schedule, Outlet& /*outlet*/) const override {
    if (schedule.IsMeasuring()) return;
    const Descriptor& descriptor = operation_.descriptor;
    if (descriptor.Type() == LayerType::Reduce) return ScheduleReduction(schedule, operation_);
    codegen::ScalarSpec spec{.kind = descriptor.Type() == LayerType::Select ? ScalarKind::Select : ScalarKind::Cast};
    if (const auto* binary = descriptor.If<ElementwiseBinaryDescriptor>()) {
      spec = {ScalarKind::Binary, static_cast<int32_t>(binary->operation)};
    } else if (const auto* comparison = descriptor.If<ComparisonDescriptor>()) {
      spec = {ScalarKind::Comparison, static_cast<int32_t>(comparison->operation)};
    } else if (descriptor.Type() == LayerType::ElementwiseUnary) {
      spec.kind = ScalarKind::Not;
    }
    Operands operands;
    for (const Tensor* input : operation_.inputs) operands.emplace_back(input, input->info.shape);
    operands.emplace_back(&operation_.Output(), operation_.OutputShape());
    ScheduleScalars(schedule, spec, operation_.OutputShape(), std::move(operands));
  }

  Guard GetGuard() const override {
    if (!DividesIntegers(operation_.descriptor, operation_.InputType())) return {};
    return {Guard::Kind::Divisors, &operation_.Input(1)};
  }

 private:
  const Operation& operation_;
};

}  // namespace

bool HasScalarForm(const Layer& layer) {
  const Descriptor& descriptor = layer.GetDescriptor();
  const LayerType kind = layer.GetType();
  const auto* binary = descriptor.If<ElementwiseBinaryDescriptor>();
  const auto* reduce = descriptor.If<ReduceDescriptor>();
  if (!binary && !reduce && kind != LayerType::Cast && kind != LayerType::Comparison && kind != LayerType::Select) {
    return false;
  }
  if (fusion::IsChainable(layer)) return false;
  const TensorInfo& input = layer.GetSource(0)->GetTensorInfo();
  const DataType result = layer.GetOutputSlot().GetTensorInfo().type;
  if (!codegen::HasScalarForm(input.type) || !codegen::HasScalarForm(result)) return false;
  if (DividesIntegers(descriptor, result)) return result == DataType::Int32 || result == DataType::Int64;
  if (binary != nullptr) return codegen::HasScalarForm(binary->operation, result);
  if (reduce == nullptr) return true;
  const bool isExtreme = reduce->operation == ReduceOperation::Max || reduce->operation == ReduceOperation::Min;
  return result != DataType::Float32 &&
         (isExtreme ? input.IsFixed() && input.ElementCount() > 0 : reduce->operation == ReduceOperation::Sum);
}

bool IsPlainLogic(const Layer& layer) {
  const OutputSlot* second = layer.GetSource(1);
  return fusion::IsLogic(layer) &&
         (second == nullptr || second->GetTensorInfo().shape == layer.GetSource(0)->GetTensorInfo().shape);
}

std::unique_ptr<Head> CreateScalarHead(const Operation& operation) { return std::make_unique<ScalarHead>(operation); }

}  // namespace weft::cpu
