#include "codegen/wasm/epilogue.h"

#include <cstddef>
#include <limits>
#include <numbers>

#include "base/check.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/double_math.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

Vec HardSigmoid(Function& f, const Vec& x, float slope, float offset) {
  const Vec line = f.Let(f.MulAdd(x, f.Constant(slope), f.Constant(offset)));
  return Clamp(f, line, 0, 1);
}

/// x * (1 + s) / 2, for an s that runs from -1 to 1.
Vec Gate(Function& f, const Vec& x, const Vec& s) {
  const Vec held = f.Let(s);
  const Vec half = f.Constant(0.5F);
  return x * f.MulAdd(held, half, half);
}

Vec Activate(Function& f, const Instruction& instruction, const Vec& x) {
  constexpr float kRootTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  const float alpha = instruction.alpha;
  const float beta = instruction.beta;
  switch (static_cast<ActivationFunction>(instruction.function)) {
    case ActivationFunction::Sigmoid:
      return Sigmoid(f, x);
    case ActivationFunction::Tanh:
      return Tanh(f, x);
    case ActivationFunction::Linear:
      return f.MulAdd(x, f.Constant(alpha), f.Constant(beta));
    case ActivationFunction::Relu:
      return AtLeast(x, f.Constant(0));
    case ActivationFunction::BoundedRelu:
      return Clamp(f, x, alpha, beta);
    case ActivationFunction::LeakyRelu:
      return Prelu(f, x, f.Constant(alpha));
    case ActivationFunction::Elu: {
      const Vec curve = f.Let(ExpMinusOne(f, AtMost(x, f.Constant(0))));
      return f.MulAdd(curve, f.Constant(alpha), AtLeast(x, f.Constant(0)));
    }
    case ActivationFunction::Softplus:
      return Softplus(f, x);
    case ActivationFunction::HardSigmoid:
      return HardSigmoid(f, x, alpha, beta);
    case ActivationFunction::HardSwish:
      return x * HardSigmoid(f, x, 1.0F / 6, 0.5F);
    case ActivationFunction::Silu: {
      const Vec odds = f.Let(Exp(f, -x));
      return x / (odds + f.Constant(1));
    }
    case ActivationFunction::Gelu:
      return Gate(f, x, Erf(f, x * f.Constant(std::numbers::sqrt2_v<float> / 2)));
    case ActivationFunction::GeluTanh:
      return Gate(f, x,
                  Tanh(f, x * f.MulAdd(x * x, f.Constant(0.044715F * kRootTwoOverPi), f.Constant(kRootTwoOverPi))));
  }
  Fail(ErrorCode::Internal, "an activation has no vector form");
}

Vec Evaluate(Function& f, UnaryOperation operation, const Vec& x) {
  // clang-format off
  switch (operation) {
    case UnaryOperation::Abs: return Abs(x);
    case UnaryOperation::Neg: return -x;
    case UnaryOperation::Sqrt: return Sqrt(x);
    case UnaryOperation::Rsqrt: return f.Constant(1) / Sqrt(x);
    case UnaryOperation::Reciprocal: return f.Constant(1) / x;
    case UnaryOperation::Square: return x * x;
    case UnaryOperation::Exp: return Exp(f, x);
    case UnaryOperation::Log: return Log(f, x);
    case UnaryOperation::Erf: return Erf(f, x);
    case UnaryOperation::Floor: return Apply(SimdOp::Floor, {&x});
    case UnaryOperation::Ceil: return Apply(SimdOp::Ceil, {&x});
    case UnaryOperation::Round: return Nearest(x);
    case UnaryOperation::Sin: return Sine(f, x);
    case UnaryOperation::Cos: return Cosine(f, x);
    case UnaryOperation::Tan: return Tangent(f, x);
    case UnaryOperation::Asin: return Asin(f, x);
    case UnaryOperation::Acos: return Acos(f, x);
    case UnaryOperation::Atan: return Atan(f, x);
    case UnaryOperation::Sinh: return Sinh(f, x);
    case UnaryOperation::Cosh: return Cosh(f, x);
    case UnaryOperation::Asinh: return Asinh(f, x);
    case UnaryOperation::Acosh: return Acosh(f, x);
    case UnaryOperation::Atanh: return Atanh(f, x);
    case UnaryOperation::Sign: return f.Select(IsLess(Zero(), Abs(x)), SignOf(f, x) | f.Constant(1), x);
    default: Fail(ErrorCode::Internal, NameOf(operation), " has no vector form");
  }
  // clang-format on
}

Vec Modulo(Function& f, const Vec& a, const Vec& b) {
  const Vec rest = Remainder(f, a, b);
  const Vec hasOtherSign = (IsLess(rest, Zero()) & IsLess(Zero(), b)) | (IsLess(Zero(), rest) & IsLess(b, Zero()));
  return f.Select(hasOtherSign, rest + b, rest);
}

Vec Evaluate(Function& f, BinaryOperation operation, const Vec& a, const Vec& b) {
  // clang-format off
  switch (operation) {
    case BinaryOperation::Add: return a + b;
    case BinaryOperation::Sub: return a - b;
    case BinaryOperation::Mul: return a * b;
    case BinaryOperation::Div: return a / b;
    case BinaryOperation::Maximum: return Maximum(a, b);
    case BinaryOperation::Minimum: return Minimum(a, b);
    case BinaryOperation::SquaredDifference: return (a - b) * (a - b);
    case BinaryOperation::Prelu: return Prelu(f, a, b);
    case BinaryOperation::Power: return Power(f, a, b);
    case BinaryOperation::Remainder: return Remainder(f, a, b);
    case BinaryOperation::Atan2: return Atan2(f, a, b);
    case BinaryOperation::Modulo: return Modulo(f, a, b);
    default: Fail(ErrorCode::Internal, NameOf(operation), " has no vector form");
  }
  // clang-format on
}

Vec MaskOf(ComparisonOperation operation, const Vec& a, const Vec& b) {
  using enum ComparisonOperation;
  if (operation == Equal || operation == NotEqual)
    return Apply(operation == Equal ? SimdOp::Equal : SimdOp::NotEqual, {&a, &b});
  if (operation == Less || operation == Greater) return operation == Less ? IsLess(a, b) : IsLess(b, a);
  return operation == GreaterOrEqual ? Apply(SimdOp::AtLeast, {&a, &b}) : Apply(SimdOp::AtLeast, {&b, &a});
}

Vec Run(Function& f, const Program& program, const Vec& head, Callback<Vec(const Instruction&)> readOperand,
        Callback<Int(const Instruction&)> tableOf) {
  using enum Instruction::Kind;
  std::vector<Vec> values;
  const auto value = [&](int32_t number) -> const Vec& { return values[static_cast<size_t>(number)]; };
  const auto evaluate = [&](const Instruction& step) {
    if (step.kind == Head) return AsFloats(head, step.type);
    if (step.kind == Operand) return readOperand(step);
    if (step.kind == Lookup) return LoadEach(tableOf(step), f.Let(ShiftLeft(ToIntegers(f, value(step.b)), 2)));
    if (step.kind == Select) return f.Select(IsEqual(value(step.a), Zero()), value(step.c), value(step.b));
    if (step.kind == Comparison) {
      return MaskOf(static_cast<ComparisonOperation>(step.function), value(step.a), value(step.b)) & f.Constant(1);
    }
    if (step.kind == Saturate) {
      const Vec clamped = AtMost(AtLeast(f.Constant(step.alpha), value(step.a)), f.Constant(step.beta));
      // Storing an integer rounds it too.
      if (&step == &program.instructions.back() && !IsFloat(program.resultType)) return clamped;
      // The one instruction would round small negative numbers to -0, which no integer turns into.
      return step.alpha >= 0 ? Nearest(clamped) : RoundSmall(f, clamped);
    }
    if (step.kind == RoundToHalf) {
      // Storing a float16 rounds it too.
      const bool isStored = &step == &program.instructions.back() && program.resultType == DataType::Float16;
      return isStored ? value(step.a) : RoundToHalves(f, value(step.a));
    }
    if (step.kind == Activation) return Activate(f, step, value(step.a));
    if (step.kind == Unary) return Evaluate(f, static_cast<UnaryOperation>(step.function), value(step.a));
    return Evaluate(f, static_cast<BinaryOperation>(step.function), value(step.a), value(step.b));
  };
  for (const Instruction& step : program.instructions) {
    values.push_back(step.kind == Constant ? f.Constant(step.alpha) : f.Let(evaluate(step)));
  }
  return values.empty() ? head : values.back();
}

size_t OffsetOfOperand(int32_t index) {
  return offsetof(Destination, operands) + (static_cast<size_t>(index) * sizeof(Rows));
}

}  // namespace

Epilogue::Epilogue(Function& f, const Program& program, Int destination, int32_t stride)
    : f_(&f), program_(&program), destination_(destination), stride_(stride) {}

Int Epilogue::StrideAt(size_t offset) const {
  if (stride_ != kArgument) return stride_;
  return f_->Hold(LoadInt(destination_ + static_cast<int32_t>(offset + offsetof(Rows, stride))));
}

Epilogue::Place Epilogue::Locate(size_t offset, Access access, DataType type, const Int& stride, const Int& row,
                                 const Int& column) const {
  const bool hasColumns = access == Access::PerColumn || access == Access::Full || access == Access::Narrow;
  const auto size = static_cast<int32_t>(SizeOf(type));
  const Int start = LoadInt(destination_ + static_cast<int32_t>(offset));
  return {f_->Hold(start + (((row * stride) + (hasColumns ? column : 0)) * size)), f_->Hold(stride * size)};
}

void Epilogue::Finish(const std::vector<Vec>& block, const Int& row, const Int& column, const Int& lanes,
                      int rowSpacing) const {
  Function& f = *f_;
  const int width = block.front().Width();
  f.Scope([&] {
    std::vector<Place> operands(kMaxOperands, {0, 0});
    // For a narrow operand, which of the block's columns it has.
    std::vector<Vec> masks(kMaxOperands);
    for (const Instruction& step : program_->instructions) {
      if (step.kind != Instruction::Kind::Operand && step.kind != Instruction::Kind::Lookup) continue;
      const auto index = static_cast<size_t>(step.a);
      const size_t offset = OffsetOfOperand(step.a);
      if (step.access == Access::Narrow) {
        const Int first = f.Hold(Min(column, step.b));
        operands[index] = Locate(offset, step.access, step.type, step.b, row, first);
        masks[index] = f.LaneMask(Min(step.b - first, width * kLanes), width);
      } else {
        const bool hasRows = step.access == Access::Full || step.access == Access::PerRow;
        const Int stride = step.access == Access::Full ? StrideAt(offset) : 1;
        operands[index] = Locate(offset, step.access, step.type, hasRows ? stride : 0, row, column);
      }
    }
    const Place output = Locate(0, Access::Full, program_->resultType, StrideAt(0), row, column);

    for (int i = 0; i < std::ssize(block); ++i) {
      const auto readOperand = [&](const Instruction& step) {
        const Place& place = operands[static_cast<size_t>(step.a)];
        const Int address = place.address + (place.stride * (i * rowSpacing));
        if (step.access == Access::Scalar || step.access == Access::PerRow) return LoadOneAs(f, address, step.type);
        const Vec values = LoadAs(f, address, width, step.type);
        return step.access == Access::Narrow ? values & masks[static_cast<size_t>(step.a)] : values;
      };
      const auto tableOf = [&](const Instruction& step) { return operands[static_cast<size_t>(step.a)].address; };
      f.Scope([&] {
        const Vec result = Run(f, *program_, block[static_cast<size_t>(i)], readOperand, tableOf);
        StoreAs(f, output.address + (output.stride * (i * rowSpacing)), result, lanes, program_->resultType);
      });
    }
  });
}

}  // namespace weft::codegen
