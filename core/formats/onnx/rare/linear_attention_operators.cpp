// Attention with a state of fixed size in place of a cache, as in Qwen3.5.
#include <algorithm>
#include <array>

#include "formats/onnx/rare/defaults.h"
#include "formats/onnx/rare/linear_recurrence.h"
#include "formats/onnx/rare/rare_operators.h"

namespace weft::onnx {
namespace {

using enum DataType;
using Function = ActivationFunction;

Value FloatsAt(const Node& node, size_t input, int64_t rank) {
  Value value = node.Input(input);
  Require(IsFloat(TypeOf(value)) && RankOf(value) == rank, "input ", input, " must be floats with ", rank,
          " axes, but is ", value->GetTensorInfo());
  return node.Cast(value, Float32);
}

struct UpdateRule {
  explicit UpdateRule(Node& node) {
    const size_t choice = node.GetChoice("update_rule", "gated_delta, delta, gated, linear");
    isGated = choice % 2 == 0;
    isDelta = choice < 2;
  }

  bool isGated;
  bool isDelta;
};

/// Gives them the type of the queries too.
Value ScaleResults(Node& node, Value results, Value keyWidth) {
  const double given = node.GetReal("scale", 0);
  Value scale = given != 0 ? node.Scalar(given) : node.Unary(UnaryOperation::Rsqrt, node.Cast(keyWidth, Float32));
  return node.Cast(node.Times(results, scale), TypeOf(node.Input()));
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
  const UpdateRule rule(node);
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
  Value past = node.OptionalInput(3);
  Value stateShape = node.Join({batch, heads.states, keyWidth, valueWidth});
  const Recurrence all{
      .state = past != nullptr ? node.Reshape(FloatsAt(node, 3, 4), stateShape) : node.Fill(stateShape, 0, Float32),
      .queries = forEachState(0, heads.queries),
      .keys = forEachState(1, heads.keys),
      .values = cut(2, heads.states, 1, valueWidth),
      .decays = rule.isGated ? cut(4, heads.states, widthOf(4, heads.states), 1) : nullptr,
      .rates = rule.isDelta ? cut(5, node.Size(node.Input(5), 2), 1, 1) : nullptr};
  const Values results = Recur(node, all, node.WantsOutput(2));
  const auto batchFirst = [&](Value stack, std::initializer_list<Operand> tail) {
    return node.Reshape(node.MoveAxis(stack, 0, 1), node.Join({batch, steps, node.Join(tail)}));
  };
  const DataType stateType = TypeOf(past != nullptr ? past : node.Input());
  node.SetOutput(1, node.Cast(node.Reshape(results[0], stateShape), stateType));
  if (node.WantsOutput(2))
    node.SetOutput(2, node.Cast(batchFirst(results[2], {heads.states, keyWidth, valueWidth}), stateType));
  return ScaleResults(node, batchFirst(results[1], {node.Times(valueWidth, outputHeads)}), keyWidth);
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

/// Packed into one tensor or not, as [batch, steps, heads, features].
std::array<Value, 3> HeadsOfDeltaNet(const Node& node, Value batch, Value steps, Value state) {
  const auto cut = [&](Value x, Value heads, Value width) {
    return node.Reshape(x, node.Join({batch, steps, heads, width}));
  };
  if (node.OptionalInput(1) != nullptr) {
    const auto at = [&](size_t i) {
      return cut(node.Input(i), node.Size(node.Input(i), -2), node.Size(node.Input(i), -1));
    };
    return {at(0), at(1), at(2)};
  }
  Require(state != nullptr, "queries, keys and values in one tensor need an initial state");
  Value valueWidth = node.Times(node.Size(state, 1), node.Size(state, 2));
  Value keyWidth = node.Over(node.Minus(node.Size(node.Input(), -1), valueWidth), 2);
  Value keyHeads = node.Over(keyWidth, node.Size(state, 3));
  const Values parts =
      OutputsOf(node.AddLayer(SplitDescriptor{-1, 3}, {node.Input(), node.Join({keyWidth, keyWidth, valueWidth})}));
  return {cut(parts[0], keyHeads, node.Size(state, 3)), cut(parts[1], keyHeads, node.Size(state, 3)),
          cut(parts[2], node.Size(state, 1), node.Size(state, 2))};
}

constexpr std::string_view kGateActivations = "none, softplus|qwen, sigmoid|kda";

/// From [batch, steps, heads, rows, 1], with the activation that the node asks for.
Value DecaysOfDeltaNet(Node& node, Value given) {
  const size_t choice = node.GetChoice("gate_activation", kGateActivations);
  if (choice == 0) return given;
  const auto perHead = [&](size_t input) {
    return node.Reshape(node.Input(input), node.Join({node.Size(given, 2), -1, 1}));
  };
  Value rate = node.Unary(UnaryOperation::Exp, perHead(7));
  Value biased = node.Plus(given, perHead(8));
  if (choice == 1) return node.Times(node.Activate(Function::Softplus, biased), node.Unary(UnaryOperation::Neg, rate));
  return node.Times(node.Activate(Function::Sigmoid, node.Times(biased, rate)), node.GetReal("gate_lower_bound", -5));
}

// LinearAttention with the layers before it, and with each head's state transposed.
Value GatedDeltaNet(Node& node) {
  RequireDefault(node, "state_update_capacity", 0);
  node.Ignore("chunk_size, gate_lower_bound, beta_activation");
  if (node.OptionalInput(3) != nullptr) Node::Refuse("cu_seqlens");
  const UpdateRule rule(node);
  Value past = node.OptionalInput(6) != nullptr ? FloatsAt(node, 6, 4) : nullptr;
  // The tokens have one axis, or one for the batch and one for the steps.
  Value tokens = node.Sizes(node.Input(), 0, node.OptionalInput(1) != nullptr ? -2 : -1);
  Require(SizeAt(tokens, 0) == 2 || (SizeAt(tokens, 0) == 1 && past != nullptr), "nothing gives the size of the batch");
  Value batch = node.Size(SizeAt(tokens, 0) == 2 ? node.Input() : past, 0);
  Value steps = SizeAt(tokens, 0) == 2 ? node.Size(node.Input(), 1) : node.Over(tokens, batch);
  const auto [queries, keys, values] = HeadsOfDeltaNet(node, batch, steps, past);
  Value heads = node.Size(values, 2);
  // As in onnxruntime.
  const double epsilon = node.GetChoice("gate_activation", kGateActivations) == 2 ? 1e-6 : 1e-12;
  const bool normalizes = node.GetFlag("qk_l2_norm");
  const auto forEachState = [&](Value x) {
    x = node.Cast(x, Float32);
    if (normalizes) {
      Value squares = node.Reduce(ReduceOperation::Sum, node.Unary(UnaryOperation::Square, x), {-1});
      x = node.Over(x, node.Unary(UnaryOperation::Sqrt, node.Plus(squares, epsilon)));
    }
    return node.Unsqueeze(node.Gather(x, node.Over(node.Count(heads), node.Over(heads, node.Size(x, 2))), 2), 3);
  };
  const auto gate = [&](size_t input) {
    Value rows = node.Product(node.Sizes(node.Input(input), SizeAt(tokens, 0) + 1));
    return node.Reshape(node.Cast(node.Input(input), Float32), node.Join({batch, steps, heads, rows, 1}));
  };
  Value stateShape = node.Join({batch, heads, node.Size(keys, 3), node.Size(values, 3)});
  Recurrence all{.state = past != nullptr ? node.Reshape(node.MoveAxis(past, 2, 3), stateShape)
                                          : node.Fill(stateShape, 0, Float32),
                 .queries = forEachState(queries),
                 .keys = forEachState(keys),
                 .values = node.Unsqueeze(node.Cast(values, Float32), 3),
                 .decays = rule.isGated ? DecaysOfDeltaNet(node, gate(4)) : nullptr,
                 .rates = rule.isDelta ? gate(5) : nullptr};
  if (rule.isDelta && node.GetChoice("beta_activation", "none, sigmoid") == 1)
    all.rates = node.Activate(Function::Sigmoid, all.rates);
  const Values results = Recur(node, all, false);
  node.SetOutput(1, node.MoveAxis(node.Reshape(results[0], stateShape), 2, 3));
  return ScaleResults(node, node.Reshape(node.MoveAxis(results[1], 0, 1), node.Join({tokens, node.Sizes(values, 2)})),
                      node.Size(keys, 3));
}

constexpr Lowering kLowerings[] = {
    {"LinearAttention", StandardLinearAttention},
    {"com.microsoft.GatedDeltaNet", GatedDeltaNet},
    {"com.microsoft.LinearAttention", MicrosoftLinearAttention},
};

}  // namespace

std::span<const Lowering> LinearAttentionLowerings() { return kLowerings; }

}  // namespace weft::onnx
