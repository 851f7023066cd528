#include "codegen/wasm/kernels/scalar.h"

#include <utility>

#include "codegen/wasm/kernels/typed_vectors.h"

namespace weft::codegen {

namespace {

// clang-format off
enum class Opcode : uint8_t {
  Select = 0x1b, Constant = 0x42,
  LoadIndex = 0x2d, Load64 = 0x29, LoadFloat = 0x2a, LoadDouble = 0x2b, LoadInt8 = 0x30, LoadUint8 = 0x31, LoadInt16 = 0x32,
  LoadUint16 = 0x33, LoadInt32 = 0x34, LoadUint32 = 0x35,
  Store64 = 0x37, StoreFloat = 0x38, StoreDouble = 0x39, Store8 = 0x3c, Store16 = 0x3d, Store32 = 0x3e,
  Equal = 0x51, NotEqual = 0x52, Less = 0x53, Greater = 0x55, LessOrEqual = 0x57, GreaterOrEqual = 0x59,
  DoubleEqual = 0x61, DoubleNotEqual = 0x62, DoubleLess = 0x63, DoubleGreater = 0x64, DoubleLessOrEqual = 0x65,
  DoubleGreaterOrEqual = 0x66,
  Add = 0x7c, Sub = 0x7d, Mul = 0x7e, Div = 0x7f, Remainder = 0x81, And = 0x83, Or = 0x84, Xor = 0x85,
  DoubleAdd = 0xa0, DoubleSub = 0xa1, DoubleMul = 0xa2, DoubleDiv = 0xa3, DoubleMin = 0xa4, DoubleMax = 0xa5,
  TruthToInteger = 0xad, IntegerToFloat = 0xb4, DoubleToFloat = 0xb6, IntegerToDouble = 0xb9, FloatToDouble = 0xbb,
  SaturatingPrefix = 0xfc, DoubleToInteger = 0x06,
};
// clang-format on

// A Code here leaves one value: an int64, a float64, or the truth of a comparison.

Code Apply(Opcode opcode, Code operands) {
  operands.push_back(static_cast<char>(opcode));
  return operands;
}

Code Integer(int32_t value) {
  Code code = Apply(Opcode::Constant, {});
  AppendSigned(code, value);
  return code;
}

Code Choose(const Code& truth, const Code& ifTrue, const Code& ifFalse) {
  return Apply(Opcode::Select, ifTrue + ifFalse + truth);
}

Code IsNotZero(const Code& x, bool isFloat = false) {
  if (isFloat) return Apply(Opcode::DoubleNotEqual, x + Apply(Opcode::IntegerToDouble, Integer(0)));
  return Apply(Opcode::NotEqual, x + Integer(0));
}

/// A load, or with a value a store.
Code Access(Opcode opcode, const Int& address, const Code& value = {}) {
  Code code;
  const uint32_t offset = address.AppendAsAddress(code);
  code = Apply(opcode, code + value);
  AppendUnsigned(code, /* promising no alignment */ 0);
  AppendUnsigned(code, offset);
  return code;
}

Code Read(const Int& address, DataType type) {
  // clang-format off
  switch (type) {
    case DataType::Float32: return Apply(Opcode::FloatToDouble, Access(Opcode::LoadFloat, address));
    case DataType::Float64: return Access(Opcode::LoadDouble, address);
    case DataType::Bool: return Apply(Opcode::TruthToInteger, IsNotZero(Access(Opcode::LoadUint8, address)));
    case DataType::Int8: return Access(Opcode::LoadInt8, address);
    case DataType::Uint8: return Access(Opcode::LoadUint8, address);
    case DataType::Int16: return Access(Opcode::LoadInt16, address);
    case DataType::Uint16: return Access(Opcode::LoadUint16, address);
    case DataType::Int32: return Access(Opcode::LoadInt32, address);
    case DataType::Uint32: return Access(Opcode::LoadUint32, address);
    default: return Access(Opcode::Load64, address);
  }
  // clang-format on
}

/// Converts as Cast does.
Code Write(const Int& address, DataType type, const Code& x, bool isFloat) {
  if (type == DataType::Float32) {
    return Access(Opcode::StoreFloat, address, Apply(isFloat ? Opcode::DoubleToFloat : Opcode::IntegerToFloat, x));
  }
  if (type == DataType::Float64) {
    return Access(Opcode::StoreDouble, address, isFloat ? x : Apply(Opcode::IntegerToDouble, x));
  }
  if (type == DataType::Bool)
    return Access(Opcode::Store8, address, Apply(Opcode::TruthToInteger, IsNotZero(x, isFloat)));
  constexpr std::array kStores = {Opcode::Store8, Opcode::Store16, Opcode::Store32, Opcode::Store64};
  return Access(kStores.at(static_cast<size_t>(std::countr_zero(SizeOf(type)))), address,
                isFloat ? Apply(Opcode::DoubleToInteger, Apply(Opcode::SaturatingPrefix, x)) : x);
}

Code Compare(ComparisonOperation operation, const Code& both, bool isFloat) {
  // clang-format off
  switch (operation) {
    using enum Opcode;
    case ComparisonOperation::Equal: return Apply(isFloat ? DoubleEqual : Equal, both);
    case ComparisonOperation::NotEqual: return Apply(isFloat ? DoubleNotEqual : NotEqual, both);
    case ComparisonOperation::Less: return Apply(isFloat ? DoubleLess : Less, both);
    case ComparisonOperation::Greater: return Apply(isFloat ? DoubleGreater : Greater, both);
    case ComparisonOperation::LessOrEqual: return Apply(isFloat ? DoubleLessOrEqual : LessOrEqual, both);
    default: return Apply(isFloat ? DoubleGreaterOrEqual : GreaterOrEqual, both);
  }
  // clang-format on
}

/// The instruction traps on the least integer over -1.
Code Divide(Function& f, const Code& a, const Code& b) {
  const Code isMinusOne = Apply(Opcode::Equal, b + Integer(-1));
  const Code quotient = f.Let(Apply(Opcode::Div, a + Choose(isMinusOne, Integer(1), b)), ValueType::I64);
  return Choose(isMinusOne, Apply(Opcode::Sub, Integer(0) + a), quotient);
}

Code Modulo(Function& f, const Code& a, const Code& b) {
  const Code remainder = f.Let(Apply(Opcode::Remainder, a + b), ValueType::I64);
  const Code haveOppositeSigns = Apply(Opcode::Less, Apply(Opcode::Xor, remainder + b) + Integer(0));
  return Choose(IsNotZero(remainder), Choose(haveOppositeSigns, Apply(Opcode::Add, remainder + b), remainder),
                remainder);
}

Code Combine(Function& f, BinaryOperation operation, const Code& a, const Code& b, bool isFloat) {
  const Code both = a + b;
  // clang-format off
  switch (operation) {
    using enum Opcode;
    case BinaryOperation::Add: return Apply(isFloat ? DoubleAdd : Add, both);
    case BinaryOperation::Sub: return Apply(isFloat ? DoubleSub : Sub, both);
    case BinaryOperation::Mul: return Apply(isFloat ? DoubleMul : Mul, both);
    case BinaryOperation::Div: return isFloat ? Apply(DoubleDiv, both) : Divide(f, a, b);
    case BinaryOperation::Maximum: return isFloat ? Apply(DoubleMax, both) : Choose(Apply(Less, both), b, a);
    case BinaryOperation::Minimum: return isFloat ? Apply(DoubleMin, both) : Choose(Apply(Less, both), a, b);
    case BinaryOperation::Modulo: return Modulo(f, a, b);
    case BinaryOperation::Remainder: return Apply(Remainder, both);
    case BinaryOperation::And: return Apply(And, both);
    case BinaryOperation::Or: return Apply(Or, both);
    default: return Apply(Xor, both);
  }
  // clang-format on
}

void EmitElement(Function& f, const ScalarSpec& spec, const std::vector<IntVariable>& addresses, int column) {
  const auto addressOf = [&](size_t tensor) { return addresses[tensor] + (column * spec.steps.at(tensor)); };
  const auto typeOf = [&](size_t tensor) { return static_cast<DataType>(spec.types.at(tensor)); };
  const auto read = [&](size_t tensor) {
    return f.Let(Read(addressOf(tensor), typeOf(tensor)), IsFloat(typeOf(tensor)) ? ValueType::F64 : ValueType::I64);
  };
  if (spec.kind == ScalarKind::Lookup) {
    const Int entry = addresses[1] + Int(Access(Opcode::LoadIndex, addressOf(0)));
    return f.Do(Access(Opcode::Store8, addressOf(kScalarTensors - 1), Access(Opcode::LoadUint8, entry)));
  }
  Code result = read(0);
  bool isFloat = IsFloat(typeOf(0));
  if (spec.kind == ScalarKind::Binary) {
    result = Combine(f, static_cast<BinaryOperation>(spec.function), result, read(1), isFloat);
  } else if (spec.kind == ScalarKind::Comparison) {
    const auto operation = static_cast<ComparisonOperation>(spec.function);
    result = Apply(Opcode::TruthToInteger, Compare(operation, result + read(1), std::exchange(isFloat, false)));
  } else if (spec.kind == ScalarKind::Select) {
    const Code ifTrue = read(1);
    result = Choose(IsNotZero(result), ifTrue, read(2));
    isFloat = IsFloat(typeOf(1));
  } else if (spec.kind == ScalarKind::Not) {
    result = Apply(Opcode::Xor, result + Integer(1));
  }
  f.Do(Write(addressOf(kScalarTensors - 1), typeOf(kScalarTensors - 1), result, isFloat));
}

}  // namespace

bool HasScalarForm(DataType type) { return type != DataType::Float16 && type != DataType::Uint64; }

bool HasScalarForm(BinaryOperation operation, DataType type) {
  using enum BinaryOperation;
  if (operation == Modulo || operation == Remainder) return !IsFloat(type);
  constexpr std::array kSupported = {Add, Sub, Mul, Div, Maximum, Minimum, And, Or, Xor};
  return std::ranges::find(kSupported, operation) != kSupported.end();
}

void Emit(Function& f, const ScalarSpec& spec, const Program& /*program*/) {
  using Arguments = ScalarArguments;
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    std::vector<IntVariable> addresses;
    for (int32_t offset = 0; addresses.size() < kScalarTensors; offset += sizeof(Address)) {
      const Int stride = LoadInt(Function::AddressOfArgument(&Arguments::rowStrides) + offset);
      addresses.push_back(f.Let(LoadInt(Function::AddressOfArgument(&Arguments::addresses) + offset) + (row * stride)));
    }
    const IntVariable left = f.Let(Function::Argument(&Arguments::columns));
    const auto take = [&](int count, int step) {
      const auto emit = step > 1 ? EmitTypedVector : EmitElement;
      for (int column = 0; column < count; column += step) f.Scope([&] { emit(f, spec, addresses, column); });
      for (size_t i = 0; i < kScalarTensors; ++i) addresses[i].Advance(count * spec.steps.at(i));
      left.Advance(-count);
    };
    const auto takeOne = [&] { take(1, 1); };
    EmitTypedTotal(f, spec, addresses, left);
    const int lanes = CountTypedLanes(spec);
    const int count = spec.kind == ScalarKind::Lookup ? kVectorBytes : 4 * lanes;
    f.While(left >= count, [&] {
      f.IfElse(
          lanes > 1 ? IsBeyondTypedVectors(f, spec, addresses) : 0, [&] { f.Repeat(count, takeOne); },
          [&] { take(count, lanes); });
    });
    f.While(left >= 1, takeOne);
    row.Advance(1);
  });
}

}  // namespace weft::codegen
