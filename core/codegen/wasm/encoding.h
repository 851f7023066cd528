#pragma once

#include <cstdint>
#include <string>

namespace weft::codegen {

/// WebAssembly's binary format.
using Code = std::string;

void AppendUnsigned(Code& code, uint32_t value);
void AppendSigned(Code& code, int32_t value);
/// Its length, then its bytes.
void AppendSized(Code& code, const Code& contents);

enum class ValueType : uint8_t { I32 = 0x7f, I64 = 0x7e, F64 = 0x7c, V128 = 0x7b };

// clang-format off
enum class Op : uint8_t {
  Block = 0x02, Loop = 0x03, If = 0x04, Else = 0x05, End = 0x0b, BranchIf = 0x0d, CallIndirect = 0x11, Select = 0x1b,
  LocalGet = 0x20, LocalSet = 0x21, LocalTee = 0x22, Load = 0x28, Const = 0x41,
  NotEqual = 0x47, LessThan = 0x48, AtLeast = 0x4e, Add = 0x6a, Sub = 0x6b, Mul = 0x6c, And = 0x71, Or = 0x72,
  SimdPrefix = 0xfd, AtomicPrefix = 0xfe,
};

enum class SimdOp : uint16_t {
  Load = 0, Load8x8Signed = 1, Load8x8Unsigned = 2, Load16x4Signed = 3, Load16x4Unsigned = 4,
  Load8Splat = 7, Load16Splat = 8, Load32Splat = 9, Load64Splat = 10, Store = 11, Const = 12, Shuffle = 13,
  Equal = 65, NotEqual = 66, LessThan = 67, AtLeast = 70, DoubleAtLeast = 76, And = 78, AndNot = 79, Or = 80, BitSelect = 82,
  Store8Lane = 88, Store16Lane = 89, Store32Lane = 90, Store64Lane = 91,
  Ceil = 103, Floor = 104, Nearest = 106, ShiftLeft = 171, ShiftRight = 172, IntegerSub = 177,
  Abs = 224, Neg = 225, Sqrt = 227, Add = 228, Sub = 229, Mul = 230, Div = 231, PseudoMin = 234, PseudoMax = 235,
  IntegerToFloat = 250, RelaxedMulAdd = 0x105, RelaxedLaneSelect = 0x10b,
  Splat = 17, ExtractLane = 27, Load32Lane = 86, NarrowTo8Signed = 101, NarrowTo8Unsigned = 102, NarrowTo16Signed = 133,
  NarrowTo16Unsigned = 134, WidenLow16 = 167, IntegerAdd = 174, DotOfPairs = 186, AnyTrue = 83, ShiftLeft64 = 203,
  Demote = 94, Promote = 95, DoubleFloor = 117, DoubleNearest = 148, DoubleAdd = 240, DoubleSub = 241, DoubleMul = 242,
  DoubleDiv = 243, DoublePseudoMin = 246, DoublePseudoMax = 247, RelaxedDoubleMulAdd = 0x107,
  ShiftLeft16 = 139, ShiftRight16 = 140, ShiftRight16Unsigned = 141, RelaxedDotOfBytes = 0x113,
  Xor = 81, IntegerMul = 181, DoubleToInteger = 252, IntegerToDouble = 254,
};
// clang-format on

void Append(Code& code, Op op);
void Append(Code& code, Op op, uint32_t immediate);
void Append(Code& code, SimdOp op);

}  // namespace weft::codegen
