#include <algorithm>

#include "formats/onnx/heads.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;

/// The whole matrix of scores after one of four stages, for the output that holds it.
Value SpellOutScores(const Node& node, const AttentionDescriptor& attention, const Values& inputs, int64_t stage) {
  const DataType type = TypeOf(inputs[0]) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  Value query = node.Cast(inputs[0], type);
  Value heads = node.Size(query, 1);
  Value groups = node.Over(node.Count(heads), node.Over(heads, node.Size(inputs[1], 1)));
  Value key = node.Gather(node.Cast(inputs[1], type), groups, 1);
  Value scale = attention.scale ? node.Scalar(*attention.scale, type)
                                : node.Unary(UnaryOperation::Rsqrt, node.Cast(node.Size(query, 3), type));
  Value scores = node.Times(node.Add(MatMulDescriptor{.transposeB = true}, query, key), scale);
  if (stage >= 1 && attention.softcap > 0)
    scores =
        node.Times(node.Activate(ActivationFunction::Tanh, node.Over(scores, attention.softcap)), attention.softcap);
  if (stage >= 2) scores = AddMasks(node, scores, inputs[2]);
  if (stage < 3) return scores;
  Value isBlind = node.Compare(Less, node.Reduce(ReduceOperation::Max, scores, {-1}),
                               node.Cast(SinkForBlindQueries(node, TypeOf(inputs[0])), type));
  return node.Select(isBlind, 0, node.Add(SoftmaxDescriptor{}, scores));
}

Value Attention(Node& node) {
  node.Ignore("softmax_precision, q_num_heads, kv_num_heads");
  const bool isFlat = RankOf(node.Input()) == 3;
  const auto withHeads = [&](size_t input) {
    return isFlat ? SplitHeads(node, node.Input(input), node.GetInt(input == 0 ? "q_num_heads" : "kv_num_heads"))
                  : node.Input(input);
  };
  Value past = node.OptionalInput(4);
  Value query = withHeads(0);
  Value key = Append(node, past, withHeads(1));
  Value value = Append(node, node.OptionalInput(5), withHeads(2));
  node.SetOutput(1, key);
  node.SetOutput(2, value);

  AttentionDescriptor attention{.softcap = std::max(node.GetReal("softcap", 0), 0.0)};
  if (node.Has("scale")) attention.scale = node.GetReal("scale");
  const int64_t stageToGive = node.GetInt("qk_matmul_output_mode", 0);
  Require(stageToGive >= 0 && stageToGive <= 3, "qk_matmul_output_mode must be from 0 to 3, but is ", stageToGive);
  const DataType type = TypeOf(query);
  value = node.Cast(value, type);
  Value mask = node.OptionalInput(3);
  const bool needsScores = node.WantsOutput(3);
  if (mask != nullptr) mask = TypeOf(mask) != DataType::Bool ? node.Cast(mask, type) : AdditiveMask(node, mask);
  if (mask != nullptr && node.Opset() >= 24) mask = ExtendMask(node, mask, node.Size(key, 2));
  const auto keepKeys = [&](ComparisonOperation relation, Value bounds) {
    mask = AddMasks(node, mask, AdditiveMask(node, node.Compare(relation, node.Count(node.Size(key, 2)), bounds)));
  };
  Value lengths = node.OptionalInput(6) != nullptr ? node.AlignWith(node.Input(6), query, 0) : nullptr;
  if (lengths != nullptr) keepKeys(Less, lengths);
  // The queries are the last of the keys, if there is a cache of either kind.
  const auto positions = [&](int64_t shift) {
    Value own = node.Unsqueeze(node.Plus(node.Count(node.Size(query, 2)), shift), 1);
    if (past != nullptr) return node.Plus(own, node.Size(past, 2));
    return lengths != nullptr ? node.Plus(own, node.Minus(lengths, node.Size(query, 2))) : own;
  };
  if (const int64_t left = node.GetInt("left_window_size", -1); left >= 0) keepKeys(GreaterOrEqual, positions(-left));
  if (const int64_t right = node.GetInt("right_window_size", -1); right >= 0) keepKeys(LessOrEqual, positions(right));
  if (node.GetFlag("is_causal")) {
    if (past == nullptr && lengths == nullptr && !needsScores) {
      attention.causal = CausalMask::Start;
    } else {
      keepKeys(LessOrEqual, positions(0));
    }
  }
  if (needsScores) node.SetOutput(3, node.Cast(SpellOutScores(node, attention, {query, key, mask}, stageToGive), type));
  Value sink = mask != nullptr ? SinkForBlindQueries(node, type) : nullptr;
  Value result = node.Add(attention, Producers{query, key, value, mask, sink});
  return isFlat ? JoinHeads(node, result) : result;
}

/// The two domains differ only in the order of the inputs, and in what they leave to be worked out.
Value RotaryEmbedding(Node& node, Value cosines, Value sines, Value positions) {
  Value input = node.Input();
  const bool isFlat = RankOf(input) == 3;
  const int64_t rotated = node.GetInt("rotary_embedding_dim", 0);
  const int64_t pairs = SizeAt(cosines, -1);
  const bool isCacheWider = positions != nullptr && rotated > 0 && rotated / 2 < pairs;
  Require(rotated == 0 || isCacheWider || MayBeEqual(rotated / 2, pairs), "rotary_embedding_dim, ", rotated,
          ", doesn't fit the cache, ", cosines->GetTensorInfo());
  int64_t heads = node.GetInt("num_heads", 0);
  if (heads == 0 && rotated == 0 && pairs > 0) heads = SizeAt(input, -1) / (2 * pairs);
  if (isFlat) input = SplitHeads(node, input, heads);
  if (positions != nullptr) {
    if (RankOf(positions) < 2)
      positions = node.Plus(node.Count(node.Size(input, 2)), node.Cast(positions, DataType::Int64));
    if (isCacheWider) {
      // onnxruntime reads it as if its rows were only as long as the part that turns.
      positions = node.Plus(node.Times(node.Unsqueeze(positions, -1), rotated / 2), node.Count(rotated / 2));
      for (Value* cache : {&cosines, &sines}) *cache = node.Reshape(*cache, Shape{-1});
    }
    cosines = node.Gather(cosines, positions);
    sines = node.Gather(sines, positions);
  }
  Value result = Rotate(node, input, cosines, sines, node.GetFlag("interleaved"));
  return isFlat ? JoinHeads(node, result) : result;
}

Value MicrosoftRotaryEmbedding(Node& node) {
  if (node.GetReal("scale", 1) != 1) Node::Refuse("a scale other than 1");
  if (node.GetFlag("is_packed_batching")) Node::Refuse("is_packed_batching");
  return RotaryEmbedding(node, node.Input(2), node.Input(3), node.Input(1));
}

constexpr Lowering kLowerings[] = {
    {"Attention", Attention},
    {"RotaryEmbedding",
     [](Node& node) { return RotaryEmbedding(node, node.Input(1), node.Input(2), node.OptionalInput(3)); }},
    {"com.microsoft.RotaryEmbedding", MicrosoftRotaryEmbedding},
};

}  // namespace

std::span<const Lowering> AttentionLowerings() { return kLowerings; }

}  // namespace weft::onnx
