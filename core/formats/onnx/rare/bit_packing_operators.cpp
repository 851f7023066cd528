// Pack and Unpack: small codes in groups, each of which is a number with a digit for each code, in a stream of bits.
#include <algorithm>
#include <bit>
#include <numeric>

#include "formats/onnx/packed_integers.h"
#include "formats/onnx/rare/rare_operators.h"

namespace weft::onnx {
namespace {

using enum BinaryOperation;
using enum DataType;

Value DivideUp(const Composer& c, Value count, int64_t divisor) { return c.Over(c.Plus(count, divisor - 1), divisor); }

/// Takes the last axis as a stream of fields of `from` bits, low bits first, and cuts it into `count` fields of `to`
/// bits, with zeros past its end. One width is at most 32 and the other 63. The result is int32 or int64.
// Each result is a sum of pieces of the fields that it overlaps. Only lists as long as one row are shifted, since
// multiplying and dividing have kernels.
Value RegroupBits(const Composer& c, Value fields, int64_t from, int64_t to, Value count) {
  const DataType type = std::max(from, to) <= 30 ? Int32 : Int64;
  const auto power = [&](Value exponent) { return c.Cast(c.Binary(ShiftLeft, 1, exponent), type); };
  const int64_t mostPieces = DivideRoundingUp(to + from - std::gcd(from, to), from);
  Value start = c.Unsqueeze(c.Times(c.Count(count), to), 1);
  Value field = c.Plus(c.Over(start, from), c.Count(mostPieces));
  Value fieldStart = c.Times(field, from);
  Value length = c.Size(fields, -1);
  Value low = c.Binary(Maximum, start, fieldStart);
  Value high = c.Binary(Minimum, c.Binary(Minimum, c.Plus(start, to), c.Plus(fieldStart, from)), c.Times(length, from));
  Value pieces = c.Cast(c.Gather(fields, c.Binary(Minimum, field, c.Minus(length, 1)), -1), type);
  pieces = c.Over(pieces, power(c.Minus(low, fieldStart)));
  pieces = c.Binary(Remainder, pieces, power(c.Binary(Maximum, c.Minus(high, low), 0)));
  return c.Reduce(ReduceOperation::Sum, c.Times(pieces, power(c.Minus(low, start))), {-1}, false);
}

struct Grouping {
  explicit Grouping(Node& node) {
    Require(node.Has("bits") != (node.Has("radix") || node.Has("group_size")),
            "it takes either bits, or radix and group_size");
    const int64_t codeBits = node.GetInt("bits", 1);
    Require(codeBits >= 1 && codeBits <= 8, "bits must be from 1 to 8, but is ", codeBits);
    radix = node.Has("bits") ? 1 << codeBits : node.GetInt("radix");
    size = node.Has("bits") ? 1 : node.GetInt("group_size");
    Require(radix >= 2 && radix <= 256 && size >= 1, "radix must be from 2 to 256, and group_size positive");
    int64_t values = 1;
    for (int64_t digit = 0; digit < size; ++digit, values *= radix) {
      Require(values <= INT64_MAX / radix, "a group of ", size, " codes takes over 63 bits");
      places.push_back(values);
    }
    bits = std::bit_width(static_cast<uint64_t>(values - 1));
  }

  int64_t radix;
  /// The codes in a group, and what each one's digit is worth.
  int64_t size;
  Ints places;
  /// Of a group.
  int64_t bits;
};

int64_t BitsOfWord(DataType type) {
  Require(type == Uint8 || type == Uint32, "the words must be uint8 or uint32, but are ", type);
  return type == Uint8 ? 8 : 32;
}

Value Pack(Node& node) {
  const Grouping grouping(node);
  const int64_t axis = PositionOf(node.Input(), node.GetInt("axis", -1));
  const DataType type = node.GetType("output_type", Uint8);
  const int64_t wordBits = BitsOfWord(type);
  Value numbers = node.MoveAxis(node.Input(), axis, -1);
  Value groups = DivideUp(node, node.Size(numbers, -1), grouping.size);
  if (grouping.size > 1) {
    Value missing = node.Minus(node.Times(groups, grouping.size), node.Size(numbers, -1));
    Value digits =
        node.ReshapeTail(node.Add(PadDescriptor{.axes = {-1}}, numbers, nullptr, missing), -1, {groups, grouping.size});
    numbers = node.Reduce(ReduceOperation::Sum, node.Times(node.Cast(digits, Int64), node.List(grouping.places)), {-1},
                          false);
  }
  Value words =
      RegroupBits(node, numbers, grouping.bits, wordBits, DivideUp(node, node.Times(groups, grouping.bits), wordBits));
  return node.MoveAxis(node.Cast(words, type), -1, axis);
}

Value UnpackCodes(Node& node) {
  const Grouping grouping(node);
  const int64_t axis = PositionOf(node.Input(), node.GetInt("axis", -1));
  const int64_t wordBits = BitsOfWord(TypeOf(node.Input()));
  Value words = node.MoveAxis(node.Input(), axis, -1);
  Value count = node.Reshape(node.Cast(node.Input(1), Int64), Shape{1});
  Value groups = DivideUp(node, count, grouping.size);
  // Fails unless there are just as many words as the count needs.
  words = node.ReshapeTail(words, -1, {DivideUp(node, node.Times(groups, grouping.bits), wordBits)});
  Value codes = nullptr;
  if (grouping.size == 1 && wordBits == 8 && 8 % grouping.bits == 0 && Volume(words->GetTensorInfo().shape) > 0) {
    codes = Unpack(node, words, {grouping.bits, false}, Uint8);
  } else {
    codes = RegroupBits(node, words, wordBits, grouping.bits, groups);
  }
  if (grouping.size > 1) {
    Value shifted = node.Over(node.Unsqueeze(codes, -1), node.Cast(node.List(grouping.places), TypeOf(codes)));
    codes = node.ReshapeTail(node.Binary(Remainder, shifted, grouping.radix), -2, {node.Times(groups, grouping.size)});
  }
  codes = node.Add(SliceDescriptor{.starts = {0}, .axes = {-1}}, node.Cast(codes, Uint8), nullptr, count);
  return node.MoveAxis(codes, -1, axis);
}

constexpr Lowering kLowerings[] = {{"Pack", Pack}, {"Unpack", UnpackCodes}};

}  // namespace

std::span<const Lowering> BitPackingLowerings() { return kLowerings; }

}  // namespace weft::onnx
