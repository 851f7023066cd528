// The fused attention operators of onnxruntime's com.microsoft domain.
#include <algorithm>

#include "formats/onnx/heads.h"
#include "formats/onnx/operators.h"
#include "layers/attention.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;

void RefuseFlag(Node& node, std::string_view name) {
  if (node.GetInt(name, 0) > 0) Node::Refuse(name);
}

AttentionDescriptor DescriptorOf(Node& node, bool isCausal) {
  AttentionDescriptor attention{.causal = isCausal ? CausalMask::End : CausalMask::None};
  if (const double scale = node.GetReal("scale", 0); scale != 0) attention.scale = scale;
  return attention;
}

/// Cuts the last axis into query, key and value, in these proportions.
Values SplitPacked(const Node& node, Value packed, Ints shares) {
  const int64_t width = SizeAt(packed, -1);
  if (width == kOpen) Node::Refuse("an open hidden size");
  Require(shares.size() == 3 && std::ranges::min(shares) > 0 && std::ranges::max(shares) <= width,
          "the sizes of query, key and value, ", shares, ", don't fit ", packed->GetTensorInfo());
  const int64_t unit = width / (shares[0] + shares[1] + shares[2]);
  for (int64_t& share : shares) share *= unit;
  return OutputsOf(node.AddLayer(SplitDescriptor{-1, 3, shares}, {packed}));
}

/// From 1s and 0s for each key or each pair, or from each batch's end of keys, which its start may follow.
Value PaddingMask(const Node& node, Value given, Value key, double fill) {
  if (given == nullptr) return nullptr;
  if (RankOf(given) > 3) Node::Refuse("a mask with four axes");
  Value isVisible = nullptr;
  if (RankOf(given) == 1) {
    Value batch = node.Size(key, 0);
    Value missing = node.Minus(node.Times(batch, 2), node.Size(given, 0));
    node.AddLayer(AssertDescriptor{"the mask must list one or two numbers for each batch"},
                  {node.Compare(Equal, node.Times(missing, node.Minus(missing, batch)), 0)});
    Value bounds =
        node.Reshape(node.Cast(node.Add(PadDescriptor{}, given, nullptr, missing), DataType::Int64), {2, -1, 1});
    Value keys = node.Count(node.Size(key, 2));
    isVisible = node.Binary(BinaryOperation::And, node.Compare(Less, keys, node.Gather(bounds, 0)),
                            node.Compare(GreaterOrEqual, keys, node.Gather(bounds, 1)));
  } else {
    isVisible = node.Compare(Greater, given, 0);
  }
  while (RankOf(isVisible) < 4) isVisible = node.Unsqueeze(isVisible, 1);
  return AdditiveMask(node, isVisible, fill);
}

/// `newKeys` counts those that follow the past, and is null if there is one for each query.
Value Attend(Node& node, const Values& parts, Value paddingMask, Value newKeys) {
  const double fill = node.GetReal("mask_filter_value", -10000);
  Value mask = PaddingMask(node, paddingMask, parts[1], fill);
  Value bias = node.OptionalInput(5);
  bool isCausal = node.GetFlag("unidirectional");
  // onnxruntime gives later keys the lowest float, so a query falls back on them if its own are hidden as deeply.
  if (isCausal && (newKeys != nullptr || bias != nullptr || (mask != nullptr && fill <= kReplacingMask))) {
    isCausal = false;
    Value queries = node.Size(parts[0], 2);
    Value keys = node.Size(parts[1], 2);
    // The first query lines up with the first new key, and the last sees them all.
    Value rows = node.Unsqueeze(node.Count(queries), 1);
    Value own = node.Plus(rows, node.Minus(keys, newKeys != nullptr ? newKeys : queries));
    Value newest = node.Select(node.Compare(Equal, rows, node.Minus(queries, 1)), keys, own);
    Value isLater = node.Compare(Greater, node.Count(keys), newest);
    mask = node.Select(isLater, std::numeric_limits<float>::lowest(), mask != nullptr ? mask : node.Scalar(0));
  }
  const Producers inputs = {parts[0], parts[1], parts[2], AddMasks(node, mask, bias)};
  return JoinHeads(node, node.Add(DescriptorOf(node, isCausal), inputs));
}

Value Attention(Node& node) {
  node.RefuseInputsFrom(6);
  RefuseFlag(node, "do_rotary");
  RefuseFlag(node, "past_present_share_buffer");
  node.Ignore("rotary_embedding_dim");
  Value packed = node.Add(MatMulDescriptor{}, node.Input(0), node.Input(1), node.OptionalInput(2));
  Values parts =
      SplitPacked(node, packed, node.Has("qkv_hidden_sizes") ? node.GetInts("qkv_hidden_sizes") : Ints{1, 1, 1});
  for (Value& part : parts) part = SplitHeads(node, part, node.GetInt("num_heads"));
  if (Value past = node.OptionalInput(4)) {
    for (const size_t i : {1, 2}) parts[i] = Append(node, node.Gather(past, i - 1), parts[i]);
  }
  if (node.WantsOutput(1)) {
    node.SetOutput(1,
                   node.Add(ConcatDescriptor{0}, Producers{node.Unsqueeze(parts[1], 0), node.Unsqueeze(parts[2], 0)}));
  }
  return Attend(node, parts, node.OptionalInput(3), nullptr);
}

Value MultiHeadAttention(Node& node) {
  node.RefuseInputsFrom(8);
  if (node.OptionalInput(2) == nullptr) Node::Refuse("a packed query, key or value");
  Values parts = {node.Input(0), node.Input(1), node.Input(2)};
  for (size_t i = 0; i < parts.size(); ++i) {
    // Keys and values that come with heads are from a cache, and have their bias.
    if (i > 0 && RankOf(parts[i]) == 4) continue;
    if (Value bias = node.OptionalInput(3)) {
      Value start = node.Times(node.Size(node.Input(), 2), i);
      parts[i] =
          node.Plus(parts[i], node.Add(SliceDescriptor{}, bias, start, node.Plus(start, node.Size(parts[i], 2))));
    }
    parts[i] = SplitHeads(node, parts[i], node.GetInt("num_heads"));
  }
  const bool hasOwnKeys = SizeAt(parts[0], 2) != kOpen && SizeAt(parts[0], 2) == SizeAt(parts[1], 2);
  Value recent = node.Size(parts[1], 2);
  for (const size_t i : {1, 2}) node.SetOutput(i, parts[i] = Append(node, node.OptionalInput(i + 5), parts[i]));
  return Attend(node, parts, node.OptionalInput(4), hasOwnKeys ? nullptr : recent);
}

/// Where each batch's last `count` tokens start. They end at `last`, but for a first prompt that is padded at its end.
Value StartOfTokens(const Node& node, Value last, Value count) {
  return node.Binary(BinaryOperation::Maximum, node.Minus(last, node.Minus(count, 1)), 0);
}

/// Writes new keys or values into the cache, which grows to `total` if it is shorter.
Value UpdateCache(const Node& node, Value cache, Value recent, Value starts, Value total) {
  return node.Add(UpdateCacheDescriptor{},
                  Producers{cache != nullptr ? cache : node.Slice(recent, 2, 0, 0), recent, starts, total});
}

/// Turns the queries and the new keys, of which there are as many or none.
void RotateTokens(Node& node, Values& parts, Value positions, Value total) {
  const bool isInterleaved = node.GetFlag("rotary_interleaved");
  if (!node.GetFlag("do_rotary")) return;
  if (Value given = node.OptionalInput(9)) {
    // A first prompt counts on from the first position alone.
    Value count = node.Size(parts[0], 2);
    Value counted = node.Plus(node.Gather(node.Reshape(given, Shape{-1}), 0), node.Count(count));
    positions = node.Select(node.Compare(Equal, count, total), counted, given);
  }
  for (const size_t i : {0, 1}) {
    Value rows = node.Add(SliceDescriptor{.starts = {0}, .axes = {1}}, positions, nullptr, node.Size(parts[i], 2));
    parts[i] =
        Rotate(node, parts[i], node.Gather(node.Input(7), rows), node.Gather(node.Input(8), rows), isInterleaved);
  }
}

Value GroupQueryAttention(Node& node) {
  node.RefuseInputsFrom(12);
  RefuseFlag(node, "qk_output");
  const Ints heads = {node.GetInt("num_heads"), node.GetInt("kv_num_heads"), node.GetInt("kv_num_heads")};
  Values parts = node.OptionalInput(1) != nullptr ? Values{node.Input(0), node.Input(1), node.Input(2)}
                                                  : SplitPacked(node, node.Input(), heads);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = SplitHeads(node, parts[i], heads[i]);

  Value last = node.Reshape(node.Cast(node.Input(5), DataType::Int64), {-1, 1});
  Value total = node.Reshape(node.Cast(node.Input(6), DataType::Int64), Shape{1});
  Value count = node.Size(parts[0], 2);
  Value positions = node.Plus(StartOfTokens(node, last, count), node.Count(count));
  RotateTokens(node, parts, positions, total);
  // A layer that shares another's cache brings no keys of its own.
  Value starts = node.Reshape(StartOfTokens(node, last, node.Size(parts[1], 2)), Shape{-1});
  const auto spread = [&](Value rows) { return node.Add(UnsqueezeDescriptor{{1, 3}}, rows); };
  for (const size_t i : {1, 2})
    node.SetOutput(i, parts[i] = UpdateCache(node, node.OptionalInput(i + 2), parts[i], starts, total));

  const bool isCausal = node.GetFlag("causal", true);
  const int64_t window = node.GetInt("local_window_size", -1);
  Require(isCausal || window < 0, "local_window_size needs causal attention");
  // All layers share the mask for the keys in use. Each has a cache of its own, which may be longer.
  Value longest = node.Reduce(ReduceOperation::Max, node.Reshape(node.Plus(last, 1), Shape{-1}), {0});
  Value keyCount = node.Binary(BinaryOperation::Maximum, longest, 0);
  Value newest = isCausal ? node.Binary(BinaryOperation::Minimum, positions, last) : last;
  Value isVisible = node.Compare(LessOrEqual, node.Count(keyCount), spread(newest));
  if (window >= 0) {
    Value isRecent = node.Compare(Greater, node.Count(keyCount), spread(node.Minus(positions, window)));
    isVisible = node.Binary(BinaryOperation::And, isVisible, isRecent);
  }
  Value bias = node.OptionalInput(10);
  Value seen = bias != nullptr ? node.Cast(ExtendMask(node, bias, keyCount), DataType::Float32) : node.Scalar(0);
  Value mask = ExtendMask(node, node.Select(isVisible, seen, kHidden), node.Size(parts[1], 2));

  Value sinks = node.OptionalInput(11);
  if (node.GetInt("smooth_softmax", 0) > 0 && sinks == nullptr)
    sinks = node.Constant(MakeTensor({.shape = {1}}, Reals{0}));
  if (sinks == nullptr && isCausal && (bias != nullptr || window >= 0))
    sinks = SinkForBlindQueries(node, DataType::Float32);
  AttentionDescriptor attention = DescriptorOf(node, isCausal);
  attention.softcap = node.GetReal("softcap", 0);
  Value result =
      node.Transpose(node.Add(attention, Producers{parts[0], parts[1], parts[2], mask, sinks}), {0, 2, 1, 3});
  // With the query's own sizes, the optimizer sees that the next layer has the same positions, and shares them.
  return node.Reshape(result,
                      node.Join({node.Sizes(node.Input(), 0, 2), node.Times(node.Size(parts[2], 3), heads[0])}));
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.Attention", Attention},
    {"com.microsoft.GroupQueryAttention", GroupQueryAttention},
    {"com.microsoft.MultiHeadAttention", MultiHeadAttention},
};

}  // namespace

std::span<const Lowering> MicrosoftAttentionLowerings() { return kLowerings; }

}  // namespace weft::onnx
