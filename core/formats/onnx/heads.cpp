#include "formats/onnx/heads.h"

#include "base/check.h"

namespace weft::onnx {

Value SplitHeads(const Node& node, Value input, int64_t heads) {
  Require(RankOf(input) == 3 && heads > 0, input->GetTensorInfo(), " can't be cut into ", heads, " heads");
  const ReshapeDescriptor split{.shape = {0, 0, heads, -1}, .zeroCopiesInput = true};
  return node.Transpose(node.Add(split, input), {0, 2, 1, 3});
}

Value JoinHeads(const Node& node, Value input) {
  return node.Add(ReshapeDescriptor{.shape = {0, 0, -1}, .zeroCopiesInput = true}, node.Transpose(input, {0, 2, 1, 3}));
}

Value Append(const Node& node, Value past, Value recent) {
  return past != nullptr ? node.Add(ConcatDescriptor{2}, Producers{past, recent}) : recent;
}

Value AdditiveMask(const Node& node, Value isVisible, DataType type, double fill) {
  return node.Select(isVisible, node.Scalar(0, type), fill);
}

Value AddMasks(const Node& node, Value a, Value b) {
  if (a != nullptr && b != nullptr) return node.Plus(a, b);
  return a != nullptr ? a : b;
}

Value ExtendMask(const Node& node, Value mask, Value keyCount) {
  Value missing = node.Minus(keyCount, node.Size(mask, -1));
  return node.Add(PadDescriptor{.axes = {-1}, .value = kHidden}, mask, nullptr, missing);
}

Value Rotate(const Node& node, Value input, Value cosines, Value sines, bool isInterleaved) {
  const int64_t pairs = SizeAt(cosines, -1);
  const int64_t features = SizeAt(input, -1);
  if (pairs == kOpen) Node::Refuse("an open number of rotary angles");
  Require(features == kOpen || 2 * pairs <= features, features, " features can't be turned by ", pairs, " angles");
  cosines = node.Unsqueeze(cosines, -3);
  sines = node.Unsqueeze(sines, -3);
  Value x = isInterleaved ? node.Slice(input, 3, 0, 2 * pairs, 2) : node.Slice(input, 3, 0, pairs);
  Value y = isInterleaved ? node.Slice(input, 3, 1, 2 * pairs, 2) : node.Slice(input, 3, pairs, 2 * pairs);
  Producers parts = {node.Minus(node.Times(x, cosines), node.Times(y, sines)),
                     node.Plus(node.Times(x, sines), node.Times(y, cosines))};
  if (isInterleaved) {
    for (Producer& part : parts) part = node.Unsqueeze(part.slot, 4);
    const ReshapeDescriptor weave{.shape = {0, 0, 0, 2 * pairs}, .zeroCopiesInput = true};
    parts = {node.Add(weave, node.Add(ConcatDescriptor{4}, parts))};
  }
  if (features != 2 * pairs) parts.emplace_back(node.Slice(input, 3, 2 * pairs, Node::kEnd));
  return node.Add(ConcatDescriptor{3}, parts);
}

}  // namespace weft::onnx
