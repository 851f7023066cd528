// Chains of element-wise layers. One runs as a kernel of its own, or on the results of another before they are stored.
#pragma once

#include <vector>

#include "weft/descriptors.h"

namespace weft::fusion {

/// How an operand lies over the [rows, columns] of the result.
enum class Access : uint8_t {
  Scalar,
  PerColumn,
  PerRow,
  Full,
  /// Like Full, but it has fewer columns than the result, and counts as 0 in the rest.
  Narrow,
  /// 256 floats for a Lookup.
  Table,
};

/// A program's values are numbered as its instructions are, and the last is its result.
struct Instruction {
  enum class Kind : uint8_t {
    /// What the kernel that the program is attached to has computed.
    Head,
    /// Operand `a`, read by `access`. A narrow one has `b` columns.
    Operand,
    /// The number `alpha`.
    Constant,
    /// An ActivationFunction of value `a`. The bounds of boundedRelu are `alpha` and `beta`.
    Activation,
    Unary,
    Binary,
    /// Value `a`, clamped between `alpha` and `beta` and rounded. NaN gives `alpha`.
    Saturate,
    /// The entry of operand `a` at value `b`.
    Lookup,
    /// 1 where a ComparisonOperation holds, and otherwise 0.
    Comparison,
    /// Value `b` where value `a` is not 0, and otherwise value `c`.
    Select,
    /// Value `a`, as the nearest float16.
    RoundToHalf,
  };

  Kind kind;
  /// Which function it is. `kind` tells which enumeration the number belongs to.
  uint8_t function = 0;
  Access access = Access::Full;
  /// Of the head or an operand. Every value is computed as a float.
  DataType type = DataType::Float32;
  int32_t a = 0;
  int32_t b = 0;
  int32_t c = 0;
  float alpha = 0;
  float beta = 0;
};

class Program {
 public:
  /// These return the number of the value that they add.
  int32_t Head(DataType type = DataType::Float32);
  int32_t Operand(size_t index, Access access, DataType type, int32_t narrowColumns = 0);
  int32_t Constant(float value);
  int32_t Activation(const ActivationDescriptor& activation, int32_t x);
  int32_t Unary(UnaryOperation operation, int32_t x);
  int32_t Binary(BinaryOperation operation, int32_t a, int32_t b);
  int32_t Compare(ComparisonOperation operation, int32_t a, int32_t b);
  int32_t Select(int32_t condition, int32_t a, int32_t b);
  int32_t Saturate(int32_t x, float min, float max);
  int32_t RoundToHalf(int32_t x);
  int32_t Lookup(size_t table, int32_t index);

  /// None stands for the head unchanged.
  std::vector<Instruction> instructions;
  /// Float32, bool, or a type of 8 or 16 bits that holds every value that the program can give.
  DataType resultType = DataType::Float32;

 private:
  int32_t Add(const Instruction& instruction);
};

}  // namespace weft::fusion
