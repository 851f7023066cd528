#include "backends/cpu/chain_sinks.h"

namespace weft::cpu {
namespace {

using fusion::Access;
using fusion::Instruction;

/// With each operand's access written into its instruction.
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
