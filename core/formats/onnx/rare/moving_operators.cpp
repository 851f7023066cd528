// Rare modes of the operators that move elements.
#include "formats/common/operators.h"
#include "formats/onnx/rare/rare_operators.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// The mean of each element and the updates that address it. That of integers is rounded down.
Value ScatterMean(Node& node, Indexing indexing, int64_t axis) {
  const auto total = [&](const auto& termsOf) {
    return node.Add(ScatterDescriptor{indexing, axis, ScatterOperation::Add}, termsOf(node.Input(0)), node.Input(1),
                    termsOf(node.Input(2)));
  };
  const DataType type = TypeOf(node.Input());
  Require(type != Bool && TypeOf(node.Input(2)) == type, "a mean needs numbers of one type");
  const DataType wide = type == Float16 ? Float32 : IsFloat(type) || type == Uint64 ? type : Int64;
  Value counts = total([&](Value x) { return node.Fill(node.Sizes(x), 1, wide); });
  if (IsFloat(type)) return node.Cast(node.Over(total([&](Value x) { return node.Cast(x, wide); }), counts), type);

  // The high and low halves are summed apart, so that 64 bits can't overflow.
  constexpr int64_t kHalf = int64_t{1} << 32;
  Value half = node.Scalar(kHalf, wide);
  const auto rest = [&](Value a, Value b) { return node.Binary(BinaryOperation::Modulo, a, b); };
  Value high = total([&](Value x) { return common::FloorDivide(node, node.Cast(x, wide), half); });
  Value low = total([&](Value x) { return rest(node.Cast(x, wide), half); });
  Value carried = node.Over(node.Plus(node.Times(rest(high, counts), half), low), counts);
  return node.Cast(node.Plus(node.Times(common::FloorDivide(node, high, counts), half), carried), type);
}

Value ScatterElements(Node& node) {
  return node.GetText("reduction") == "mean" ? ScatterMean(node, Indexing::AlongAxis, node.GetInt("axis", 0))
                                             : FindLowering("ScatterElements")->lower(node);
}

Value ScatterNd(Node& node) {
  return node.GetText("reduction") == "mean" ? ScatterMean(node, Indexing::Coordinates, 0)
                                             : FindLowering("ScatterND")->lower(node);
}

Value SpaceToDepth(Node& node) {
  Value result = FindLowering("SpaceToDepth")->lower(node);
  if (node.GetChoice("mode", "DCR, CRD") == 0) return result;
  // The cells of each channel come together.
  const int64_t block = node.GetInt("blocksize");
  Value cells = node.ReshapeTail(node.ChannelsLast(result, 4), 3, {block * block, node.Size(node.Input(), 1)});
  return node.ChannelsFirst(node.ReshapeTail(node.MoveAxis(cells, 3, 4), 3, {node.Size(result, 1)}), 4);
}

constexpr Lowering kLowerings[] = {
    {"ScatterElements", ScatterElements},
    {"ScatterND", ScatterNd},
    {"SpaceToDepth", SpaceToDepth},
};

}  // namespace

std::span<const Lowering> MovingLowerings() { return kLowerings; }

}  // namespace weft::onnx
