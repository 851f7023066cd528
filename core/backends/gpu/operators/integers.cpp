// The element-wise layers that can't be links of a chain, whose floats would not hold their integers exactly.
#include <array>

#include "backends/gpu/operator.h"

namespace weft::gpu {
namespace {

using enum DataType;

/// Cuts towards zero and keeps the low 32 bits, having saturated at 64 as the CPU does.
constexpr const char* kTruncate = R"(
fn truncated(x: vec4f) -> vec4i {
  let size = bitcast<vec4u>(x) & vec4u(0x7fffffffu);
  let low = bitcast<vec4i>(vec4u(x - floor(x * 0x1p-32f) * 0x1p32f));
  let large = select(low, select(vec4i(0), vec4i(-1), x > vec4f()), size >= vec4u(0x5f000000u));
  return select(select(vec4i(x), large, size >= vec4u(0x4f000000u)), vec4i(), size > vec4u(0x7f800000u));
}
)";

/// An expression in `a`, `b` and `c`, or null.
const char* ExpressionOf(const ElementwiseBinaryDescriptor& binary, DataType type) {
  using enum BinaryOperation;
  if (binary.operation == Maximum) return "max(a, b)";
  if (binary.operation == Minimum) return "min(a, b)";
  if (binary.operation == And) return "a & b";
  if (binary.operation == Or) return "a | b";
  if (binary.operation == Xor) return "a ^ b";
  // The rest could carry into the half that kernels don't hold.
  if (type == Int64 || type == Bool) return nullptr;
  if (binary.operation == Add) return "a + b";
  if (binary.operation == Sub) return "a - b";
  if (binary.operation == Mul) return "a * b";
  if (binary.operation == SquaredDifference) return "(a - b) * (a - b)";
  return binary.operation == Prelu ? "select(a, a * b, a < vec4i())" : nullptr;
}

const char* ExpressionOf(const ElementwiseUnaryDescriptor& unary, DataType type) {
  using enum UnaryOperation;
  if (type == Int64 || type == Bool) return nullptr;
  if (unary.operation == Abs) return "abs(a)";
  if (unary.operation == Neg) return "-a";
  if (unary.operation == Square) return "a * a";
  if (unary.operation == Sign) return "sign(a)";
  return unary.operation == Not ? "~a" : nullptr;
}

const char* ExpressionOf(const ComparisonDescriptor& comparison) {
  constexpr std::array kComparisons = {"vec4i(a == b)", "vec4i(a != b)", "vec4i(a < b)",
                                       "vec4i(a <= b)", "vec4i(a > b)",  "vec4i(a >= b)"};
  return kComparisons[static_cast<size_t>(comparison.operation)];
}

const char* CastOf(DataType from, DataType to) {
  if (IsFloat(from) && to == Bool) return "vec4i((bitcast<vec4u>(a) << vec4u(1u)) != vec4u())";
  if (IsFloat(from)) return IsFloat(to) ? (from == to ? "a" : nullptr) : (to == Int64 ? nullptr : "truncated(a)");
  if (to == Bool) return "vec4i(a != vec4i())";
  if (IsFloat(to)) return to == Float32 ? "vec4f(a)" : nullptr;
  return "a";
}

const char* ExpressionOf(const Operation& operation) {
  const Descriptor& descriptor = operation.descriptor;
  const DataType from = operation.InputType();
  const DataType to = operation.Output().info.type;
  if (descriptor.Type() == LayerType::Select) return "select(c, b, a != vec4i())";
  if (descriptor.Type() == LayerType::BitCast) {
    if (SizeOf(to) > 4 || from == Float16 || to == Float16 || from == Bool || to == Bool) return nullptr;
    return IsFloat(to) ? "bitcast<vec4f>(a)" : "bitcast<vec4i>(a)";
  }
  if (from == Uint32) return nullptr;
  if (descriptor.Type() == LayerType::Cast) return CastOf(from, to);
  if (IsFloat(from)) return nullptr;
  if (const auto* comparison = descriptor.If<ComparisonDescriptor>()) return ExpressionOf(*comparison);
  if (const auto* unary = descriptor.If<ElementwiseUnaryDescriptor>()) return ExpressionOf(*unary, from);
  return ExpressionOf(descriptor.As<ElementwiseBinaryDescriptor>(), from);
}

/// Wraps `value` as the result's type does, since a formula's result is not stored.
const char* WrappingOf(DataType type) {
  if (type == Int8) return "(value << vec4u(24u)) >> vec4u(24u)";
  if (type == Int16) return "(value << vec4u(16u)) >> vec4u(16u)";
  if (type == Uint8) return "value & vec4i(0xff)";
  return type == Uint16 ? "value & vec4i(0xffff)" : "value";
}

bool Supports(const Operation& operation) { return AreReadExactly(operation) && ExpressionOf(operation) != nullptr; }

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const Sizes result = kernel.SizesOf(operation.Output());
  std::string operands;
  for (char name = 'a'; const Tensor* input : operation.inputs) {
    // Any byte but 0 is true.
    operands += kernel.Fill(
        input->info.type == Bool ? "let $name = min($read(i), vec4i(1));" : "let $name = $read(i);",
        {{"name", std::string(1, name++)}, {"read", kernel.BroadcastReader(*input, result, lanes, operation.inputs)}});
  }
  const DataType type = operation.Output().info.type;
  const std::string_view expression = ExpressionOf(operation);
  if (expression.starts_with("truncated")) kernel.AddOnce(kTruncate);
  return kernel.AddFunction(
      "(i: u32) -> $vector { $operands let value = $expression; return $wrapped; }",
      {{"vector", VectorOf(type)}, {"operands", operands}, {"expression", expression}, {"wrapped", WrappingOf(type)}});
}

}  // namespace

extern const Operator kIntegerOperator = {.supports = Supports,
                                          .acceptsUnknownRank = true,
                                          .define = Define,
                                          .countReads = CountRepeats,
                                          .takesChain = false};

}  // namespace weft::gpu
