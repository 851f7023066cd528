#include "formats/onnx/heads.h"

#include "base/check.h"

namespace weft::onnx {

Value SplitHeads(const Node& node, Value input, int64_t heads) {
  Require(RankOf(input) == 3 && heads > 0, input->GetTensorInfo(), " can't be cut into ", heads, " heads");
  // An empty sequence leaves nothing to work a size of -1 out from.
  const int64_t width = SizeAt(input, 2);
  const int64_t features = width > 0 && width % heads == 0 ? width / heads : -1;
  const ReshapeDescriptor split{.shape = {0, 0, heads, features}, .zeroCopiesInput = true};
  return node.Transpose(node.Add(split, input), {0, 2, 1, 3});
}

Value JoinHeads(const Node& node, Value input) {
  return node.Add(ReshapeDescriptor{.shape = {0, 0, -1}, .zeroCopiesInput = true}, node.Transpose(input, {0, 2, 1, 3}));
}

Value Append(const Node& node, Value past, Value recent) {
  return past != nullptr ? node.Add(ConcatDescriptor{2}, Producers{past, recent}) : recent;
}

Value AdditiveMask(const Node& node, Value isVisible, double fill) {
  return node.Select(isVisible, node.Scalar(0), fill);
}

Value AddMasks(const Node& node, Value a, Value b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  const DataType type =
      TypeOf(a) == DataType::Float64 || TypeOf(b) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  return node.Plus(node.Cast(a, type), node.Cast(b, type));
}

Value SinkForBlindQueries(const Node& node, DataType type) {
  return node.Constant(MakeTensor({.shape = {1}}, Reals{type == DataType::Float16 ? -65000 : -1e38}));
}

Value ExtendMask(const Node& node, Value mask, Value keyCount) {
  Value missing = node.Minus(keyCount, node.Size(mask, -1));
  return node.Add(PadDescriptor{.axes = {-1}, .value = kHidden}, mask, nullptr, missing);
}

Value Rotate(const Node& node, Value input, Value cosines, Value sines, bool isInterleaved) {
  Value pairs = node.Size(cosines, -1);
  Value width = node.Times(pairs, 2);
  const auto features = [&](Value of, Operand start, Value end, int64_t step = 1) {
    return node.Add(SliceDescriptor{.axes = {3}, .steps = {step}}, of, node.Join({start}), end);
  };
  const auto join = [&](int64_t axis, Value a, Value b) { return node.Add(ConcatDescriptor{axis}, Producers{a, b}); };
  Value turning = features(input, 0, width);
  cosines = node.Unsqueeze(cosines, -3);
  sines = node.Unsqueeze(sines, -3);
  Producers parts;
  if (isInterleaved) {
    Value x = features(input, 0, width, 2);
    Value y = features(input, 1, width, 2);
    Value pair = join(4, node.Unsqueeze(node.Minus(node.Times(x, cosines), node.Times(y, sines)), 4),
                      node.Unsqueeze(node.Plus(node.Times(x, sines), node.Times(y, cosines)), 4));
    parts = {node.ReshapeTail(pair, 3, {width})};
  } else {
    // As exporters spell it, which the optimizer knows.
    Value turned =
        join(3, node.Unary(UnaryOperation::Neg, features(turning, pairs, width)), features(turning, 0, pairs));
    parts = {node.Plus(node.Times(turning, join(-1, cosines, cosines)), node.Times(turned, join(-1, sines, sines)))};
  }
  Value rest = features(input, width, node.List({Node::kEnd}));
  if (SizeAt(rest, 3) != 0) parts.emplace_back(rest);
  return node.Add(ConcatDescriptor{3}, parts);
}

}  // namespace weft::onnx
