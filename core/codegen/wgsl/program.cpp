#include "codegen/wgsl/program.h"

#include <bit>

#include "base/check.h"
#include "codegen/wgsl/maths.h"
#include "codegen/wgsl/storage.h"

namespace weft::wgsl {
namespace {

using fusion::Instruction;

// In these formulas, $a, $b and $c are earlier values, and $alpha and $beta are the instruction's numbers.
// clang-format off
const char* FormulaOf(ActivationFunction function) {
  using enum ActivationFunction;
  switch (function) {
    case Sigmoid: return "m_sigmoid($a)";
    case Tanh: return "m_tanh($a)";
    case Linear: return "$a * $alpha + $beta";
    case Relu: return "m_relu($a)";
    case BoundedRelu: return "m_clamp($a, $alpha, $beta)";
    case LeakyRelu: return "select($a, $a * $alpha, $a < vec4f())";
    case Elu: return "select($a, m_expMinusOne($a) * $alpha, $a < vec4f())";
    case Softplus: return "m_softplus($a)";
    case HardSigmoid: return "m_clamp($a * $alpha + $beta, 0, 1)";
    case HardSwish: return "$a * saturate(($a + 3) * (1.0 / 6))";
    case Silu: return "$a * m_sigmoid($a)";
    case Gelu: return "$a * (0.5 + 0.5 * m_erf($a * 0.707106781))";
    case GeluTanh: return "$a * m_sigmoid($a * (1.59576912 + 0.0713548163 * $a * $a))";
  }
  return nullptr;
}

const char* FormulaOf(UnaryOperation operation) {
  using enum UnaryOperation;
  switch (operation) {
    case Abs: return "abs($a)";
    case Neg: return "-$a";
    case Sqrt: return "m_sqrt($a)";
    case Rsqrt: return "inverseSqrt($a)";
    case Reciprocal: return "m_divide(vec4f(1), $a)";
    case Square: return "$a * $a";
    case Exp: return "m_exp($a)";
    case Log: return "m_log($a)";
    case Erf: return "m_erf($a)";
    case Floor: return "floor($a)";
    case Ceil: return "ceil($a)";
    case Round: return "round($a)";
    case Sin: return "m_flip(m_sine($a, 0u), $a)";
    case Cos: return "m_sine($a, 1u)";
    case Tan: return "m_flip(m_sine($a, 0u) / m_sine($a, 1u), $a)";
    case Asin: return "m_atan2($a, m_sqrt((1 - $a) * (1 + $a)))";
    case Acos: return "m_atan2(m_sqrt((1 - $a) * (1 + $a)), $a)";
    case Atan: return "m_atan2($a, vec4f(1))";
    case Sinh: return "m_tanh($a) * m_cosh($a)";
    case Cosh: return "m_cosh($a)";
    case Asinh: return "m_asinh($a)";
    case Acosh: return "m_acosh($a)";
    case Atanh: return "m_flip(0.5 * m_logOnePlus(2 * abs($a) / (1 - abs($a))), $a)";
    case Sign: return "select(m_flip(vec4f(1), $a), $a, m_isNan($a) | (m_size($a) == vec4u()))";
    default: return nullptr;
  }
}

const char* FormulaOf(BinaryOperation operation) {
  using enum BinaryOperation;
  switch (operation) {
    case Add: return "$a + $b";
    case Sub: return "$a - $b";
    case Mul: return "$a * $b";
    case Div: return "m_divide($a, $b)";
    case Maximum: return "m_max($a, $b)";
    case Minimum: return "m_min($a, $b)";
    case Power: return "m_power($a, $b)";
    case SquaredDifference: return "($a - $b) * ($a - $b)";
    case Prelu: return "select($a, $a * $b, $a < vec4f())";
    case Modulo: return "m_modulo($a, $b)";
    case Remainder: return "m_remainder($a, $b)";
    case Atan2: return "m_atan2($a, $b)";
    default: return nullptr;
  }
}

const char* FormulaOf(ComparisonOperation operation) {
  using enum ComparisonOperation;
  switch (operation) {
    case Equal: return "vec4f(($a == $b) & m_areNumbers($a, $b))";
    case NotEqual: return "vec4f(($a != $b) | !m_areNumbers($a, $b))";
    case Less: return "vec4f(($b > $a) & m_areNumbers($a, $b))";
    case LessOrEqual: return "vec4f(($b >= $a) & m_areNumbers($a, $b))";
    case Greater: return "vec4f(($a > $b) & m_areNumbers($a, $b))";
    case GreaterOrEqual: return "vec4f(($a >= $b) & m_areNumbers($a, $b))";
  }
  return nullptr;
}

/// $read is the function of operand `a`.
const char* FormulaOf(const Instruction& step) {
  using enum Instruction::Kind;
  switch (step.kind) {
    case Operand: return "vec4f($read(i))";
    case Activation: return FormulaOf(static_cast<ActivationFunction>(step.function));
    case Unary: return FormulaOf(static_cast<UnaryOperation>(step.function));
    case Binary: return FormulaOf(static_cast<BinaryOperation>(step.function));
    case Comparison: return FormulaOf(static_cast<ComparisonOperation>(step.function));
    // By way of integers, which have no -0.
    case Saturate: return "vec4f(vec4i(round(select(m_clamp($a, $alpha, $beta), vec4f($alpha), m_isNan($a)))))";
    case Lookup: return "vec4f($read(u32($b.x)).x, $read(u32($b.y)).x, $read(u32($b.z)).x, $read(u32($b.w)).x)";
    case Select: return "select($b, $c, $a == vec4f())";
    case RoundToHalf: return "roundToHalf($a)";
    default: return nullptr;
  }
}
// clang-format on

constexpr const char* kRoundToHalf = R"(
fn roundToHalf(x: vec4f) -> vec4f {
  let bits = halfBits(x);
  let pairs = bits.xz | (bits.yw << vec2u(16u));
  return vec4f(unpack2x16float(pairs.x), unpack2x16float(pairs.y));
}
)";

/// Layers that differ only in a trained number, such as a scale, share a pipeline if that is not in its text. A power
/// of 2 is seldom such a number, and a compiler can make use of it.
std::string SpellConstant(Shader& shader, float number) {
  constexpr uint32_t kFraction = 0x7fffff;
  const auto bits = std::bit_cast<uint32_t>(number);
  if ((bits & kFraction) == 0) return shader.Fill("vec4f($number)", {{"number", number}});
  return shader.Fill("vec4f(bitcast<f32>($bits))", {{"bits", Size::Open(bits)}});
}

}  // namespace

std::string AddProgram(Shader& shader, const fusion::Program& program, std::span<const std::string> operands) {
  using enum Instruction::Kind;
  const auto nameOf = [](int32_t value) { return "v" + std::to_string(value); };
  std::string body;
  int32_t count = 0;
  for (const Instruction& step : program.instructions) {
    body += "  let " + nameOf(count++) + " = ";
    if (step.kind == Constant) {
      body += SpellConstant(shader, step.alpha) + ";\n";
      continue;
    }
    const char* formula = FormulaOf(step);
    if (formula == nullptr) Fail(ErrorCode::Internal, "an instruction has no form in WGSL");
    AddMathsFor(shader, formula);
    if (step.kind == RoundToHalf) {
      shader.AddOnce(kHalfBits);
      shader.AddOnce(kRoundToHalf);
    }
    const bool reads = step.kind == Operand || step.kind == Lookup;
    body += shader.Fill(formula, {{"a", nameOf(step.a)},
                                  {"b", nameOf(step.b)},
                                  {"c", nameOf(step.c)},
                                  {"alpha", step.alpha},
                                  {"beta", step.beta},
                                  {"read", reads ? operands[static_cast<size_t>(step.a)].c_str() : ""}});
    body += ";\n";
  }
  return shader.AddFunction("(i: u32) -> vec4f {\n$body  return $last;\n}",
                            {{"body", body}, {"last", nameOf(count - 1)}});
}

std::string AddActivation(Shader& shader, const ActivationDescriptor& activation) {
  fusion::Program program;
  program.Activation(activation, 0);
  const Instruction& step = program.instructions.front();
  AddMathsFor(shader, FormulaOf(step));
  return shader.AddFunction(
      "(x: vec4f) -> vec4f { return $formula; }",
      {{"formula", shader.Fill(FormulaOf(step), {{"a", "x"}, {"alpha", step.alpha}, {"beta", step.beta}})}});
}

}  // namespace weft::wgsl
