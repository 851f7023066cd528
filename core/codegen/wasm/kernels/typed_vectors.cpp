#include "codegen/wasm/kernels/typed_vectors.h"

#include <algorithm>

#include "codegen/wasm/doubles.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

constexpr std::array kTypes = {DataType::Int32, DataType::Int64, DataType::Float64, DataType::Bool, DataType::Uint8};

constexpr auto kLeastByte = static_cast<SimdOp>(119);
constexpr auto kWidenLow32 = static_cast<SimdOp>(199);
constexpr auto kShiftRight64Unsigned = static_cast<SimdOp>(205);
constexpr auto kAdd64 = static_cast<SimdOp>(206);
constexpr auto kSubtract64 = static_cast<SimdOp>(209);
constexpr auto kTruncateDouble = static_cast<SimdOp>(122);
constexpr auto kTruncate = static_cast<SimdOp>(248);

template <class Operation>
struct Opcodes {
  Operation operation;
  /// For each of kTypes, or 0 where WebAssembly has none.
  std::array<uint8_t, kTypes.size()> byType;
};

// clang-format off
constexpr Opcodes<BinaryOperation> kBinaries[] = {
    {BinaryOperation::Add,     {174, 206, 240,  0, 110}},
    {BinaryOperation::Sub,     {177, 209, 241}},
    {BinaryOperation::Mul,     {181,   0, 242}},  // x86 is quicker at int64 one by one.
    {BinaryOperation::Div,     {  0,   0, 243}},
    {BinaryOperation::Minimum, {182,   0, 244}},
    {BinaryOperation::Maximum, {184,   0, 245}},
    {BinaryOperation::And,     { 78,  78,   0, 78}},
    {BinaryOperation::Or,      { 80,  80,   0, 80}},
    {BinaryOperation::Xor,     { 81,  81,   0, 81}},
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

constexpr size_t kResult = kScalarTensors - 1;

DataType TypeOf(const ScalarSpec& spec, size_t tensor) { return static_cast<DataType>(spec.types.at(tensor)); }
int BytesOf(const ScalarSpec& spec, size_t tensor) { return static_cast<int>(SizeOf(TypeOf(spec, tensor))); }

bool DividesIntegers(const ScalarSpec& spec) {
  using enum BinaryOperation;
  const auto operation = static_cast<BinaryOperation>(spec.function);
  return spec.kind == ScalarKind::Binary && !IsFloat(TypeOf(spec, 0)) &&
         (operation == Div || operation == Modulo || operation == Remainder);
}

int LanesOf(const ScalarSpec& spec) {
  return DividesIntegers(spec) ? 2 : kVectorBytes / std::max(BytesOf(spec, 0), BytesOf(spec, kResult));
}

uint8_t FindOpcode(const ScalarSpec& spec) {
  const auto type = static_cast<size_t>(std::ranges::find(kTypes, TypeOf(spec, 0)) - kTypes.begin());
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

bool HasVectorCast(const ScalarSpec& spec) {
  const DataType from = TypeOf(spec, 0);
  const DataType to = TypeOf(spec, kResult);
  if (from == DataType::Float32) return to != DataType::Float32 && to != DataType::Bool;
  return !IsFloat(from) && !IsFloat(to) && to != DataType::Bool && from != DataType::Int8 && from != DataType::Int16;
}

Vec Cast(Function& f, const ScalarSpec& spec, Vec x) {
  const DataType from = TypeOf(spec, 0);
  const int fromBytes = BytesOf(spec, 0);
  const int toBytes = BytesOf(spec, kResult);
  if (TypeOf(spec, kResult) == DataType::Float64) return Apply(SimdOp::Promote, {&x});
  if (from == DataType::Float32) x = Apply(kTruncate, {&x});
  if (toBytes > fromBytes && (from == DataType::Float32 || from == DataType::Int32)) return Apply(kWidenLow32, {&x});
  // Each integer loses its upper bytes, or gains zeros there.
  std::array<int, kVectorBytes> bytes{};
  for (int i = 0; int& byte : bytes) {
    byte = i % toBytes < fromBytes ? ((i / toBytes * fromBytes) + (i % toBytes)) % kVectorBytes : kVectorBytes;
    ++i;
  }
  x = f.Let(x);
  return ShuffleBytes(x, toBytes > fromBytes ? Zero() : x, bytes);
}

/// Two quotients or remainders of numbers that int32 holds. In doubles, no quotient rounds to the next whole number.
Vec Divide(Function& f, const ScalarSpec& spec, const Vec& dividends, const Vec& divisors) {
  const auto operation = static_cast<BinaryOperation>(spec.function);
  const bool areWide = TypeOf(spec, 0) == DataType::Int64;
  const auto lowHalves = [&](const Vec& wide) {
    const Vec held = f.Let(wide);
    return Shuffle(held, held, {0, 2, 0, 2});
  };
  const auto toDoubles = [&](const Vec& x) {
    const Vec narrow = areWide ? lowHalves(x) : x;
    return Let(f, {Apply(SimdOp::IntegerToDouble, {&narrow})});
  };
  const Doubles a = toDoubles(dividends);
  const Doubles b = toDoubles(divisors);
  const Vec ratio = (a / b).bits;
  const Doubles quotient{Apply(operation == BinaryOperation::Modulo ? SimdOp::DoubleFloor : kTruncateDouble, {&ratio})};
  // Adding this leaves a whole number in the low bits.
  const Doubles shift = Constant(f, 0x1.8p52);
  const Vec shifted = ((operation == BinaryOperation::Div ? quotient : a - (quotient * b)) + shift).bits;
  return areWide ? Apply(kSubtract64, {&shifted, &shift.bits}) : lowHalves(shifted);
}

}  // namespace

int CountTypedLanes(const ScalarSpec& spec) {
  const auto isDense = [&](size_t tensor) { return spec.steps.at(tensor) == BytesOf(spec, tensor); };
  const auto isReadable = [&](size_t tensor) { return isDense(tensor) || spec.steps.at(tensor) == 0; };
  const bool fits = isReadable(0) && isReadable(1) && isDense(kResult);
  const bool exists = spec.kind == ScalarKind::Cast
                          ? HasVectorCast(spec)
                          : spec.kind == ScalarKind::Not || DividesIntegers(spec) || FindOpcode(spec) != 0;
  return fits && exists ? LanesOf(spec) : 1;
}

void EmitTypedVector(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses, int column) {
  const int bytes = BytesOf(spec, 0);
  const auto addressOf = [&](size_t tensor) { return addresses[tensor] + (column * spec.steps.at(tensor)); };
  const bool isBool = TypeOf(spec, 0) == DataType::Bool;
  const Vec truths = isBool ? f.Bits(0x01010101) : Vec();
  const auto read = [&](size_t tensor) {
    const Vec x = spec.steps.at(tensor) == 0 ? LoadSplat(addressOf(tensor), bytes) : Load(addressOf(tensor));
    // Any byte but 0 is true.
    return isBool ? Apply(kLeastByte, {&x, &truths}) : x;
  };
  Vec result = read(0);
  if (spec.kind == ScalarKind::Cast) {
    result = Cast(f, spec, result);
  } else if (spec.kind == ScalarKind::Not) {
    result = Without(truths, result);
  } else {
    const Vec other = read(1);
    result = DividesIntegers(spec) ? Divide(f, spec, result, other)
                                   : Apply(static_cast<SimdOp>(FindOpcode(spec)), {&result, &other});
  }
  if (spec.kind == ScalarKind::Comparison) result = ToTruths(f, result, bytes);
  f.StoreBytes(addressOf(kResult), result, LanesOf(spec) * BytesOf(spec, kResult));
}

// Vectors convert through int32.
Int IsBeyondTypedVectors(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses) {
  if (DividesIntegers(spec) && TypeOf(spec, 0) == DataType::Int64) {
    const Vec half = f.DoubleConstant(std::bit_cast<double>(uint64_t{1} << 31));
    Vec both;
    for (size_t i = 0; i < 2; ++i)
      both.Extend(spec.steps.at(i) == 0 ? LoadSplat(addresses[i], sizeof(int64_t)) : Load(addresses[i], 4));
    return AnyOf(Shift(Apply(kAdd64, {&both, &half}), 32, kShiftRight64Unsigned));
  }
  if (spec.kind != ScalarKind::Cast || TypeOf(spec, 0) != DataType::Float32 || IsFloat(TypeOf(spec, kResult))) return 0;
  return AnyOf(IsLess(f.Constant(0x1p30F), Abs(Load(addresses[0], spec.steps[0] == 0 ? 1 : LanesOf(spec)))));
}

void EmitTypedTotal(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses,
                    const IntVariable& left) {
  constexpr int kWidth = 4;
  const auto op = static_cast<SimdOp>(FindOpcode(spec));
  const bool isTotal = spec.kind == ScalarKind::Binary && TypeOf(spec, 0) == DataType::Int32 && op != SimdOp{} &&
                       spec.steps[1] == kFloatBytes && spec.steps[kResult] == 0;
  const Int hasMore = left >= kWidth * kLanes;
  const auto take = [&] {
    const VecVariable next = f.Let(Load(addresses[1], kWidth));
    addresses[1].Advance(kWidth * kVectorBytes);
    left.Advance(-kWidth * kLanes);
    return next;
  };
  f.If(isTotal ? hasMore : 0, [&] {
    const VecVariable totals = take();
    f.While(hasMore, [&] {
      const Vec next = take();
      totals.Set(Apply(op, {&totals, &next}));
    });
    const Vec total = JoinLanes(f, totals, op);
    const Vec earlier = LoadSplat(addresses[0]);
    f.Store(addresses[kResult], Apply(op, {&earlier, &total}), 1);
  });
}

}  // namespace weft::codegen
