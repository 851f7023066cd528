#include "codegen/wasm/kernels/typed_vectors.h"

#include <algorithm>

namespace weft::codegen {
namespace {

constexpr std::array kTypes = {DataType::Int32, DataType::Int64, DataType::Float64};

template <class Operation>
struct Opcodes {
  Operation operation;
  /// For each of kTypes, or 0 where WebAssembly has none.
  std::array<uint8_t, kTypes.size()> byType;
};

// clang-format off
constexpr Opcodes<BinaryOperation> kBinaries[] = {
    {BinaryOperation::Add,     {174, 206, 240}},
    {BinaryOperation::Sub,     {177, 209, 241}},
    {BinaryOperation::Mul,     {181,   0, 242}},  // x86 is quicker at int64 one by one.
    {BinaryOperation::Div,     {  0,   0, 243}},
    {BinaryOperation::Minimum, {182,   0, 244}},
    {BinaryOperation::Maximum, {184,   0, 245}},
    {BinaryOperation::And,     { 78,  78,   0}},
    {BinaryOperation::Or,      { 80,  80,   0}},
    {BinaryOperation::Xor,     { 81,  81,   0}},
};
constexpr Opcodes<ComparisonOperation> kComparisons[] = {
    {ComparisonOperation::Equal,          {55, 214, 71}},
    {ComparisonOperation::NotEqual,       {56, 215, 72}},
    {ComparisonOperation::Less,           {57, 216, 73}},
    {ComparisonOperation::Greater,        {59, 217, 74}},
    {ComparisonOperation::LessOrEqual,    {61, 218, 75}},
    {ComparisonOperation::GreaterOrEqual, {63, 219, 76}},
};
// clang-format on

int BytesOf(const ScalarSpec& spec, size_t tensor) {
  return static_cast<int>(SizeOf(static_cast<DataType>(spec.types.at(tensor))));
}

uint8_t FindOpcode(const ScalarSpec& spec) {
  const auto type =
      static_cast<size_t>(std::ranges::find(kTypes, static_cast<DataType>(spec.types[0])) - kTypes.begin());
  const auto findIn = [&](const auto& table) -> uint8_t {
    for (const auto& [operation, byType] : table) {
      if (static_cast<int32_t>(operation) == spec.function && type < byType.size()) return byType.at(type);
    }
    return 0;
  };
  if (spec.kind == ScalarKind::Binary) return findIn(kBinaries);
  return spec.kind == ScalarKind::Comparison ? findIn(kComparisons) : 0;
}

/// A 0 or 1 for each lane of a mask, in the first bytes.
Vec ToTruths(Function& f, const Vec& mask, int laneBytes) {
  const Vec ones = f.Let(SubtractIntegers(Zero(), mask));
  return ShuffleBytes(ones, ones, {0, laneBytes, 2 * laneBytes % kVectorBytes, 3 * laneBytes % kVectorBytes});
}

}  // namespace

int CountTypedLanes(const ScalarSpec& spec) {
  const auto isDense = [&](size_t tensor) { return spec.steps.at(tensor) == BytesOf(spec, tensor); };
  const auto isReadable = [&](size_t tensor) { return isDense(tensor) || spec.steps.at(tensor) == 0; };
  const bool fits = isReadable(0) && isReadable(1) && isDense(kScalarTensors - 1);
  return fits && FindOpcode(spec) != 0 ? kVectorBytes / BytesOf(spec, 0) : 1;
}

void EmitTypedVector(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses, int column) {
  const int bytes = BytesOf(spec, 0);
  const auto addressOf = [&](size_t tensor) { return addresses[tensor] + (column * spec.steps.at(tensor)); };
  const auto read = [&](size_t tensor) {
    return spec.steps.at(tensor) == 0 ? LoadSplat(addressOf(tensor), bytes) : Load(addressOf(tensor));
  };
  const Vec a = read(0);
  const Vec b = read(1);
  const Vec result = Apply(static_cast<SimdOp>(FindOpcode(spec)), {&a, &b});
  if (spec.kind == ScalarKind::Binary) return f.Store(addressOf(kScalarTensors - 1), result);
  f.StoreBytes(addressOf(kScalarTensors - 1), ToTruths(f, result, bytes), kVectorBytes / bytes);
}

}  // namespace weft::codegen
