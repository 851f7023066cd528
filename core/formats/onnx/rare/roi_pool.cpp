// MaxRoiPool. Each bin covers whole pixels, and becomes a box of its own, whose samples fall on their centres.
#include "formats/onnx/rare/rare_operators.h"

namespace weft::onnx {
namespace {

using enum BinaryOperation;
using enum DataType;
using enum UnaryOperation;

Value MaxRoiPool(Node& node) {
  const Ints bins = node.GetInts("pooled_shape");
  Require(bins.size() == 2 && bins[0] > 0 && bins[1] > 0, "pooled_shape must be two positive sizes, but is ", bins);
  Value x = node.Input();
  Value boxes = node.Cast(node.Input(1), Float32);
  Require(RankOf(x) == 4 && RankOf(boxes) == 2 && MayBeEqual(SizeAt(boxes, 1), 5),
          "the input must have 4 axes and the boxes must be [count, 5], but they are ", x->GetTensorInfo(), " and ",
          boxes->GetTensorInfo());
  const double scale = node.GetReal("spatial_scale", 1);
  // All that follows broadcasts to [boxes, rows, columns, 1].
  const auto column = [&](int64_t i) { return node.Reshape(node.Slice(boxes, 1, i, i + 1), Shape{-1, 1, 1, 1}); };
  // Halves go away from 0.
  const auto corner = [&](int64_t i) {
    Value place = node.Cast(node.Times(column(i), scale), Float64);
    Value distance = node.Unary(Floor, node.Plus(node.Unary(Abs, place), 0.5));
    return node.Cast(node.Times(distance, node.Unary(Sign, place)), Float32);
  };
  Value each = node.Join({node.Size(boxes, 0), node.List(bins), 1});
  const auto spread = [&](Value value) { return node.Add(BroadcastDescriptor{}, value, each); };

  Values edges(4);
  for (const size_t side : {0, 1}) {
    const auto axis = static_cast<int64_t>(2 - side);
    Value start = corner(3 - axis);
    Value length = node.Binary(Maximum, node.Plus(node.Minus(corner(5 - axis), start), 1), 1);
    // The quotient's last bit decides where a bin ends. In float64, no GPU or rewrite can change it.
    Value span = node.Cast(node.Over(node.Cast(length, Float64), bins[1 - side]), Float32);
    Value counts = node.AlignWith(node.Cast(node.Count(bins[1 - side]), Float32), span, axis);
    const auto edge = [&](UnaryOperation rounding, Value steps) {
      Value place = node.Plus(node.Unary(rounding, node.Times(steps, span)), start);
      return spread(node.Clamp(place, 0, node.Cast(node.Size(x, axis + 1), Float32)));
    };
    edges[side] = edge(Floor, counts);
    edges[side + 2] = edge(Ceil, node.Plus(counts, 1));
  }
  const DataType type = TypeOf(x) == Float16 ? Float32 : TypeOf(x);
  Value pooled = node.Add(
      RoiAlignDescriptor{.function = PoolingFunction::Max, .nearest = true}, node.ChannelsLast(node.Cast(x, type), 4),
      node.Cast(node.Reshape(node.Add(ConcatDescriptor{-1}, Producers(edges.begin(), edges.end())), Shape{-1, 4}),
                type),
      node.Reshape(spread(node.Cast(column(0), Int32)), Shape{-1}));
  pooled = node.Reshape(pooled, node.Join({node.Size(boxes, 0), node.List(bins), node.Size(x, 1)}));
  return node.Cast(node.ChannelsFirst(pooled, 4), TypeOf(x));
}

constexpr Lowering kLowerings[] = {{"MaxRoiPool", MaxRoiPool}};

}  // namespace

std::span<const Lowering> RoiPoolLowerings() { return kLowerings; }

}  // namespace weft::onnx
