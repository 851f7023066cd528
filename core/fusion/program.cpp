#include "fusion/program.h"

#include <cmath>

#include "layers/elementwise.h"
#include "layers/quantize.h"

namespace weft::fusion {
namespace {

/// Whether a value is a whole number within bounds, because it is an integer operand, perhaps with a zero point.
bool IsWholeWithin(const std::vector<Instruction>& instructions, int32_t value, double min, double max) {
  using enum Instruction::Kind;
  const Instruction& step = instructions[static_cast<size_t>(value)];
  if (step.kind == Operand)
    return (IsByte(step.type) || step.type == DataType::Int16) && IntegerBounds{min, max}.Contains(BoundsOf(step.type));
  const auto operation = static_cast<BinaryOperation>(step.function);
  if (step.kind != Binary || (operation != BinaryOperation::Add && operation != BinaryOperation::Sub)) return false;
  const Instruction& term = instructions[static_cast<size_t>(step.b)];
  const double shift = operation == BinaryOperation::Add ? term.alpha : -term.alpha;
  return term.kind == Constant && std::floor(shift) == shift && std::abs(shift) <= UINT16_MAX &&
         IsWholeWithin(instructions, step.a, min - shift, max - shift);
}

}  // namespace

int32_t Program::Add(const Instruction& instruction) {
  instructions.push_back(instruction);
  return static_cast<int32_t>(instructions.size() - 1);
}

int32_t Program::Head(DataType type) { return Add({.kind = Instruction::Kind::Head, .type = type}); }

int32_t Program::Operand(size_t index, Access access, DataType type, int32_t narrowColumns) {
  return Add({.kind = Instruction::Kind::Operand,
              .access = access,
              .type = type,
              .a = static_cast<int32_t>(index),
              .b = narrowColumns});
}

int32_t Program::Constant(float value) { return Add({.kind = Instruction::Kind::Constant, .alpha = value}); }

int32_t Program::Activation(const ActivationDescriptor& activation, int32_t x) {
  const bool hasBounds = activation.function == ActivationFunction::BoundedRelu;
  return Add({.kind = Instruction::Kind::Activation,
              .function = static_cast<uint8_t>(activation.function),
              .a = x,
              .alpha = static_cast<float>(hasBounds ? activation.min : AlphaOf(activation)),
              .beta = static_cast<float>(hasBounds ? activation.max : BetaOf(activation))});
}

int32_t Program::Unary(UnaryOperation operation, int32_t x) {
  if (operation == UnaryOperation::Round && x + 1 == std::ssize(instructions) &&
      IsWholeWithin(instructions, x, INT32_MIN, INT32_MAX)) {
    return x;
  }
  return Add({.kind = Instruction::Kind::Unary, .function = static_cast<uint8_t>(operation), .a = x});
}

int32_t Program::Binary(BinaryOperation operation, int32_t a, int32_t b) {
  return Add({.kind = Instruction::Kind::Binary, .function = static_cast<uint8_t>(operation), .a = a, .b = b});
}

int32_t Program::Compare(ComparisonOperation operation, int32_t a, int32_t b) {
  return Add({.kind = Instruction::Kind::Comparison, .function = static_cast<uint8_t>(operation), .a = a, .b = b});
}

int32_t Program::Select(int32_t condition, int32_t a, int32_t b) {
  return Add({.kind = Instruction::Kind::Select, .a = condition, .b = a, .c = b});
}

int32_t Program::Saturate(int32_t x, float min, float max) {
  if (x + 1 == std::ssize(instructions) && IsWholeWithin(instructions, x, min, max)) return x;
  return Add({.kind = Instruction::Kind::Saturate, .a = x, .alpha = min, .beta = max});
}

int32_t Program::RoundToHalf(int32_t x) { return Add({.kind = Instruction::Kind::RoundToHalf, .a = x}); }

int32_t Program::Lookup(size_t table, int32_t index) {
  return Add(
      {.kind = Instruction::Kind::Lookup, .access = Access::Table, .a = static_cast<int32_t>(table), .b = index});
}

}  // namespace weft::fusion
