#include "backends/cpu/chain_sinks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/wasm/kernels/scalar.h"

namespace weft::cpu {
namespace {

using fusion::Access;
using fusion::Instruction;

/// Copies the chain's program, and notes in each instruction that reads an operand how that operand is laid out.
Sink MakeSink(const Chain& chain, int64_t columns, std::vector<Sink::Operand> operands) {
  Sink sink{.address = AddressOf(chain.GetResult()),
            .stride = columns,
            .isStrideFixed = chain.FixesLastAxes(columns),
            .program = chain.GetProgram(),
            .operands = std::move(operands)};
  for (Instruction& instruction : sink.program.instructions) {
    if (instruction.kind == Instruction::Kind::Operand) {
      instruction.access = sink.operands[static_cast<size_t>(instruction.a)].access;
    }
  }
  return sink;
}

/// For a program that gives bytes. Any other way to them ends in a clamp, a table or a comparison.
bool OnlyMovesZeroPoint(const fusion::Program& program) {
  return program.resultType != DataType::Bool && std::ranges::all_of(program.instructions, [](const Instruction& step) {
           using enum Instruction::Kind;
           return step.kind == Operand || step.kind == Constant || step.kind == Binary;
         });
}

/// A program from one byte to another is run on all 256 bytes, and its results are then looked up.
bool ScheduleLookup(Schedule& schedule, Sink sink, int64_t count) {
  constexpr int64_t kLeastCount = 4096;
  constexpr int64_t kEntries = 256;
  if (count < kLeastCount || SizeOf(sink.program.resultType) != 1) return false;
  const auto input = std::ranges::find(sink.operands, Access::Full, &Sink::Operand::access);
  if (std::ranges::count(sink.operands, Access::Full, &Sink::Operand::access) != 1 || SizeOf(input->type) != 1)
    return false;
  std::array<uint8_t, kEntries> bytes{};
  std::iota(bytes.begin(), bytes.end(), 0);
  const Address from = std::exchange(input->address, schedule.Table(std::as_bytes(std::span(bytes))));
  const Address to = std::exchange(sink.address, schedule.Scratch(kEntries / kFloatBytes));
  ScheduleProgram(schedule, sink, 1, kEntries);

  codegen::ScalarSpec spec{.kind = codegen::ScalarKind::Lookup, .steps = {1, 0, 0, 1}};
  if (OnlyMovesZeroPoint(sink.program)) {
    // Each result is then its input plus the first entry, give or take 256.
    spec.kind = codegen::ScalarKind::Binary;
    spec.function = static_cast<int32_t>(BinaryOperation::Add);
    spec.types.fill(static_cast<int32_t>(DataType::Uint8));
  }
  const Kernel* kernel = schedule.KernelFor(spec);
  for (int64_t first = 0, step = RowsPerCall(1); first < count; first += step) {
    schedule.Call(kernel, codegen::ScalarArguments{
                              .rows = 1,
                              .columns = Narrow(std::min(count - first, step)),
                              .addresses = {Skip(from, first, 1), sink.address, Address::None, Skip(to, first, 1)}});
  }
  schedule.Barrier(count);
  return true;
}

}  // namespace

std::optional<Sink> FuseIntoHead(const Chain& chain, int64_t columns) {
  const fusion::Program& program = chain.GetProgram();
  // In a pass of its own, a program has full vectors and all the registers.
  const bool isBetterAlone =
      !codegen::IsLight(program) || (columns < codegen::kLanes && program.instructions.size() > 2);
  if (isBetterAlone || chain.GetResult().info.shape != chain.GetHead()->info.shape) return std::nullopt;
  std::vector<Sink::Operand> operands;
  for (const Chain::Operand& operand : chain.GetOperands()) {
    const std::optional<Access> access = chain.FindAccess(operand, columns);
    if (!access) return std::nullopt;
    const TensorInfo& info = operand.tensor->info;
    operands.push_back(
        {AddressOf(*operand.tensor), *access, access == Access::Narrow ? info.shape.back() : columns, info.type});
  }
  return MakeSink(chain, columns, std::move(operands));
}

// A kernel does the two innermost loops, over which a dense tensor can only be whole or repeated.
void ScheduleAlone(Schedule& schedule, const Chain& chain, Address head) {
  const Shape& shape = chain.GetResult().info.shape;
  const Tensor* headOutput = chain.GetHead();
  std::vector<Sink::Operand> operands;
  LoopNest loops{.sizes = shape};
  const auto addOperand = [&](Address address, const Tensor& tensor, Access access) {
    operands.push_back({.address = address, .type = tensor.info.type});
    loops.strides.push_back(BroadcastStrides(access == Access::Table ? Shape{} : tensor.info.shape, shape.size()));
  };
  for (const Chain::Operand& operand : chain.GetOperands())
    addOperand(AddressOf(*operand.tensor), *operand.tensor, operand.access);
  if (headOutput != nullptr) addOperand(head, *headOutput, Access::Full);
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
  Sink sink = MakeSink(chain, columns, operands);
  sink.isStrideFixed = sink.isStrideFixed && !isFlat;
  if (headOutput != nullptr) {
    sink.program.instructions.front() = {.kind = Instruction::Kind::Operand,
                                         .access = operands.back().access,
                                         .type = headOutput->info.type,
                                         .a = Narrow(std::ssize(chain.GetOperands()))};
  }

  if (isFlat && ScheduleLookup(schedule, sink, columns)) return;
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
