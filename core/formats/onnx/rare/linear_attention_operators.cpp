// The operators of language models that keep a state of fixed size in place of a cache, such as Qwen3.5 and LFM2.
#include <algorithm>

#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/rare/rounds.h"
#include "formats/onnx/scope.h"

namespace weft::onnx {
namespace {

using enum DataType;
using Function = ActivationFunction;

/// For an attribute of which only the default is supported.
void RequireDefault(Node& node, std::string_view name, int64_t fallback) {
  if (const int64_t value = node.GetInt(name, fallback); value != fallback)
    Node::Refuse(Text("a ", name, " of ", value));
}

Value FloatsAt(const Node& node, size_t input, int64_t rank) {
  Value value = node.Input(input);
  Require(IsFloat(TypeOf(value)) && RankOf(value) == rank, "input ", input, " must be floats with ", rank,
          " axes, but is ", value->GetTensorInfo());
  return node.Cast(value, Float32);
}

/// Convolves [batch, history + steps, channels] with weights of [channels, 1, taps].
Value ConvolveEachChannel(Node& node, Value samples, Value steps, int64_t dilation) {
  const bool isSilu = node.GetChoice("activation", "none, silu|swish") == 1;
  const auto activate = [&](Value sums) { return isSilu ? node.Activate(Function::Silu, sums) : sums; };
  Value weights = node.Input(1);
  Value bias = node.OptionalInput(2);
  if (!weights->GetTensorInfo().IsFixed()) {
    Value places =
        node.Plus(node.Unsqueeze(node.Count(steps), 1), node.Times(node.Count(node.Size(weights, 2)), dilation));
    Value terms = node.Times(node.Gather(samples, places, 1), node.Transpose(weights, {1, 2, 0}));
    Value sums = node.Reduce(ReduceOperation::Sum, terms, {2}, false);
    return activate(bias != nullptr ? node.Plus(sums, bias) : sums);
  }
  // A convolution has at least one result, so where there may be no steps it gets one more.
  const int64_t spare = KnownScalar(steps).value_or(0) == 0 ? 1 : 0;
  const ConvolutionDescriptor convolution{
      .dilations = {dilation}, .padBefore = {0}, .padAfter = {spare}, .groups = SizeAt(weights, 0)};
  Value results = activate(node.Add(convolution, samples, node.ChannelsLast(weights, 3), bias));
  return spare != 0 ? node.Slice(results, 1, 0, -1) : results;
}

Value CausalConv(Node& node, bool isChannelsLast) {
  Value weights = node.Input(1);
  const int64_t dilation = node.GetInt("dilation", 1);
  Require(RankOf(weights) == 3 && MayBeEqual(SizeAt(weights, 1), 1) && SizeAt(weights, 2) != 0,
          "the weights must be [channels, 1, taps], but are ", weights->GetTensorInfo());
  Require(dilation >= 1 && dilation <= INT32_MAX, "the dilation can't be ", dilation);
  Require(isChannelsLast ? RankOf(node.Input()) >= 3 : RankOf(node.Input()) == 3, "the input can't be ",
          node.Input()->GetTensorInfo());
  Value channels = node.Size(weights, 0);
  const auto toOurs = [&](Value x) {
    return isChannelsLast ? node.ReshapeTail(x, 2, {channels}) : node.ChannelsLast(x, 3);
  };
  const auto toTheirs = [&](Value x) {
    return isChannelsLast ? node.ReshapeTail(x, 2, {node.Sizes(node.Input(), 2)}) : node.ChannelsFirst(x, 3);
  };
  Value input = toOurs(node.Input());
  Value stateShape =
      node.Join({node.Size(input, 0), node.Times(node.Minus(node.Size(weights, 2), 1), dilation), channels});
  Value past = node.OptionalInput(3) != nullptr ? node.Reshape(toOurs(node.Input(3)), stateShape)
                                                : node.Fill(stateShape, 0, TypeOf(input));
  Value samples = node.Add(ConcatDescriptor{1}, past, input);
  Value steps = node.Size(input, 1);
  Value present = node.Add(SliceDescriptor{.ends = {Node::kEnd}, .axes = {1}}, samples, steps);
  node.SetOutput(1, toTheirs(node.Reshape(present, stateShape)));
  return toTheirs(ConvolveEachChannel(node, samples, steps, dilation));
}

Value MicrosoftCausalConv(Node& node) {
  for (const auto* name :
       {"state_window", "state_length", "state_update_capacity", "input_channels", "input_channel_offset"})
    RequireDefault(node, name, 0);
  RequireDefault(node, "ndim", 1);
  RequireDefault(node, "state_channels_last", -1);
  return CausalConv(node, node.GetFlag("channels_last"));
}

/// All are [batch, steps, heads, rows, columns], so that each step's part broadcasts against the state.
struct Recurrence {
  /// A row for each query that reads the head's state.
  Value queries;
  /// One row each.
  Value keys;
  Value values;
  /// What the state keeps: a column with one number or one for each feature of a key. Null if it keeps all.
  Value retention;
  /// One number. Null unless the state learns only what it doesn't yet know of the value.
  Value rates;
};

/// Gives the last state, then the results and perhaps the states of all steps, with the steps first.
Values Recur(const Node& node, const Recurrence& all, Value state, bool givesStates) {
  Value columns = node.MoveAxis(all.keys, 3, 4);
  Value probes = all.retention != nullptr ? node.Times(all.keys, node.MoveAxis(all.retention, 3, 4)) : all.keys;
  return RepeatMostlyOnce(node, node.Size(all.keys, 1), {state}, [&](const RoundScope& round) {
    const Composer& c = round.c;
    const auto now = [&](Value value) { return c.Gather(round.take(value), round.number, 1); };
    Value before = round.carried[0];
    Value news = now(all.values);
    if (all.rates != nullptr)
      news = c.Times(c.Minus(news, c.Add(MatMulDescriptor{}, now(probes), before)), now(all.rates));
    Value kept = all.retention != nullptr ? c.Times(before, now(all.retention)) : before;
    Value after = c.Plus(kept, c.Times(now(columns), news));
    Values results = {after, c.Add(MatMulDescriptor{}, now(all.queries), after)};
    if (givesStates) results.push_back(after);
    return results;
  });
}

struct HeadCounts {
  int64_t queries;
  int64_t keys;
  /// Values have as many.
  int64_t states;
};

Value LinearAttention(Node& node, HeadCounts heads) {
  node.Ignore("chunk_size");
  const int64_t outputHeads = std::max(heads.queries, heads.states);
  Require(std::min({heads.queries, heads.keys, heads.states}) > 0 && outputHeads <= INT32_MAX &&
              outputHeads % heads.queries == 0 && outputHeads % heads.states == 0 && heads.states % heads.keys == 0,
          "the heads can't be shared evenly: there are ", heads.queries, " of queries, ", heads.keys, " of keys and ",
          heads.states, " of values");
  const size_t rule = node.GetChoice("update_rule", "gated_delta, delta, gated, linear");
  const bool isGated = rule % 2 == 0;
  const bool isDelta = rule < 2;
  Value query = FloatsAt(node, 0, 3);
  Value batch = node.Size(query, 0);
  Value steps = node.Size(query, 1);
  const auto widthOf = [&](size_t input, int64_t count) { return node.Over(node.Size(node.Input(input), 2), count); };
  const auto cut = [&](size_t input, Operand count, Operand rows, Operand columns) {
    return node.Reshape(FloatsAt(node, input, 3), node.Join({batch, steps, count, rows, columns}));
  };
  Value keyWidth = widthOf(0, heads.queries);
  Value valueWidth = widthOf(2, heads.states);
  const auto forEachState = [&](size_t input, int64_t count) {
    if (count >= heads.states) return cut(input, heads.states, count / heads.states, keyWidth);
    return node.Gather(cut(input, count, 1, keyWidth), node.Over(node.Count(heads.states), heads.states / count), 2);
  };
  const Recurrence all{
      .queries = forEachState(0, heads.queries),
      .keys = forEachState(1, heads.keys),
      .values = cut(2, heads.states, 1, valueWidth),
      .retention =
          isGated ? node.Unary(UnaryOperation::Exp, cut(4, heads.states, widthOf(4, heads.states), 1)) : nullptr,
      .rates = isDelta ? cut(5, node.Size(node.Input(5), 2), 1, 1) : nullptr};

  Value past = node.OptionalInput(3);
  Value stateShape = node.Join({batch, heads.states, keyWidth, valueWidth});
  Value state = past != nullptr ? node.Reshape(FloatsAt(node, 3, 4), stateShape) : node.Fill(stateShape, 0, Float32);
  const Values results = Recur(node, all, state, node.WantsOutput(2));
  const auto batchFirst = [&](Value stack, std::initializer_list<Operand> tail) {
    return node.Reshape(node.MoveAxis(stack, 0, 1), node.Join({batch, steps, node.Join(tail)}));
  };
  const DataType stateType = TypeOf(past != nullptr ? past : node.Input());
  node.SetOutput(1, node.Cast(node.Reshape(results[0], stateShape), stateType));
  if (node.WantsOutput(2))
    node.SetOutput(2, node.Cast(batchFirst(results[2], {heads.states, keyWidth, valueWidth}), stateType));
  const double given = node.GetReal("scale", 0);
  Value scale = given != 0 ? node.Scalar(given) : node.Unary(UnaryOperation::Rsqrt, node.Cast(keyWidth, Float32));
  return node.Cast(node.Times(batchFirst(results[1], {node.Times(valueWidth, outputHeads)}), scale),
                   TypeOf(node.Input()));
}

Value StandardLinearAttention(Node& node) {
  const int64_t keys = node.GetInt("kv_num_heads");
  const int64_t values = node.GetInt("v_num_heads", 0);
  return LinearAttention(node, {node.GetInt("q_num_heads"), keys, values != 0 ? values : keys});
}

// Here the keys may have fewer heads than the values, which only their width tells.
Value MicrosoftLinearAttention(Node& node) {
  RequireDefault(node, "state_window", 0);
  HeadCounts heads{node.GetInt("q_num_heads"), node.GetInt("kv_num_heads"), node.GetInt("kv_num_heads")};
  const int64_t keyWidth = heads.queries > 0 ? SizeAt(node.Input(0), 2) / heads.queries : 0;
  if (keyWidth > 0 && SizeAt(node.Input(1), 2) > 0) heads.keys = SizeAt(node.Input(1), 2) / keyWidth;
  return LinearAttention(node, heads);
}

Value LinearAttentionGate(Node& node) {
  if (node.WantsOutput(1)) node.SetOutput(1, node.Activate(Function::Sigmoid, node.Input(3)));
  Value rate = node.Activate(Function::Softplus, node.Plus(FloatsAt(node, 0, 3), FloatsAt(node, 1, 1)));
  return node.Cast(node.Times(rate, FloatsAt(node, 2, 1)), TypeOf(node.Input()));
}

Value GatedRmsNorm(Node& node) {
  Value x = node.Input();
  Value width = node.Size(node.Input(1), 0);
  const LayerNormalizationDescriptor normalization{.epsilon = node.GetReal("epsilon", 1e-5), .subtractMean = false};
  Value groups = node.ReshapeTail(x, -1, {node.Over(node.Size(x, -1), width), width});
  const bool isSilu = node.GetChoice("activation", "silu|swish, sigmoid") == 0;
  return node.Times(node.Reshape(node.Add(normalization, groups, node.Input(1)), node.Sizes(x)),
                    node.Activate(isSilu ? Function::Silu : Function::Sigmoid, node.Input(2)));
}

Value GatedAdd(Node& node) {
  node.RefuseInputsFrom(3);
  return node.Plus(node.Input(0), node.Times(node.Input(1), node.Input(2)));
}

// A token has a position in time, in height and in width, and each pair of features turns by one of the three.
Value MultimodalRotaryEmbedding(Node& node) {
  RequireDefault(node, "is_packed_batching", 0);
  if (node.GetReal("scale", 1) != 1) Node::Refuse("a scale other than 1");
  const Ints sections = node.GetInts("mrope_section");
  const int64_t layout = node.GetInt("mrope_layout", 0);
  const int64_t pairs = SizeAt(node.Input(2), 1);
  Require(sections.size() == 3 && std::ranges::min(sections) >= 0 &&
              CheckedAdd(CheckedAdd(sections[0], sections[1]), sections[2]) == pairs,
          "mrope_section, ", sections, ", must be three sizes that add up to the width of the cache, ",
          node.Input(2)->GetTensorInfo());
  Require(layout == 0 || layout == 1, "mrope_layout must be 0 or 1, but is ", layout);
  node.GetScope().GetModel().expansion.ChargeBytes(static_cast<size_t>(pairs), sizeof(int64_t));
  Ints streams;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const int64_t inRuns = pair < sections[0] ? 0 : pair < sections[0] + sections[1] ? 1 : 2;
    const int64_t inTurns = pair < 3 * sections[static_cast<size_t>(pair % 3)] ? pair % 3 : 0;
    streams.push_back(layout == 0 ? inRuns : inTurns);
  }
  Value positions = node.Gather(node.Transpose(node.Cast(node.Input(1), Int64), {1, 2, 0}), node.List(streams), 2);
  Value places = node.Plus(node.Times(positions, pairs), node.Count(pairs));
  const auto pick = [&](size_t cache) { return node.Gather(node.Reshape(node.Input(cache), Shape{-1}), places); };
  node.inputs = {node.Input(0), pick(2), pick(3)};
  return FindLowering("RotaryEmbedding")->lower(node);
}

constexpr Lowering kLowerings[] = {
    {"CausalConvWithState", [](Node& node) { return CausalConv(node, false); }},
    {"LinearAttention", StandardLinearAttention},
    {"com.microsoft.CausalConvWithState", MicrosoftCausalConv},
    {"com.microsoft.GatedAdd", GatedAdd},
    {"com.microsoft.GatedRMSNorm", GatedRmsNorm},
    {"com.microsoft.LinearAttention", MicrosoftLinearAttention},
    {"com.microsoft.LinearAttentionGate", LinearAttentionGate},
    {"com.microsoft.MRotaryEmbedding", MultimodalRotaryEmbedding},
};

}  // namespace

std::span<const Lowering> LinearAttentionLowerings() { return kLowerings; }

}  // namespace weft::onnx
