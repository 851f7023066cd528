#include "codegen/wasm/program.h"

#include <algorithm>

namespace weft::codegen {

bool IsLight(const Program& program) {
  constexpr size_t kMostInstructions = 20;
  const auto isLight = [](const Instruction& instruction) {
    if (instruction.kind == Instruction::Kind::Activation) {
      using enum ActivationFunction;
      const auto function = static_cast<ActivationFunction>(instruction.function);
      return function == Linear || function == Relu || function == BoundedRelu || function == LeakyRelu ||
             function == HardSigmoid || function == HardSwish;
    }
    if (instruction.kind == Instruction::Kind::Binary) {
      using enum BinaryOperation;
      const auto operation = static_cast<BinaryOperation>(instruction.function);
      return operation != Power && operation != Modulo && operation != Remainder && operation != Atan2;
    }
    using enum UnaryOperation;
    constexpr std::array kLight = {Abs, Neg, Sqrt, Rsqrt, Reciprocal, Square, Floor, Ceil, Round, Sign};
    return instruction.kind != Instruction::Kind::Unary ||
           std::ranges::count(kLight, static_cast<UnaryOperation>(instruction.function)) > 0;
  };
  return program.instructions.size() <= kMostInstructions && std::ranges::all_of(program.instructions, isLight);
}

}  // namespace weft::codegen
