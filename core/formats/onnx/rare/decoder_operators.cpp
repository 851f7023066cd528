// Parts of language models that exporters write as one operator.
#include <algorithm>

#include "formats/onnx/rare/defaults.h"
#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/scope.h"

namespace weft::onnx {
namespace {

using enum DataType;
using Function = ActivationFunction;

Value LinearAttentionGate(Node& node) {
  if (node.WantsOutput(1)) node.SetOutput(1, node.Activate(Function::Sigmoid, node.Input(3)));
  Value rate = node.Activate(Function::Softplus, node.Plus(node.Cast(node.Input(), Float32), node.Input(1)));
  return node.Cast(node.Times(rate, node.Input(2)), TypeOf(node.Input()));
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

// Graphs may change the scores and their softmax. Without them it is plain attention.
Value FlexAttention(Node& node) {
  const DataType type = TypeOf(node.Input());
  const DataType precision = node.GetType("softmax_precision", type == Float64 ? Float64 : Float32);
  AttentionDescriptor attention;
  if (node.Has("scale")) attention.scale = node.GetReal("scale");
  if (!node.Has("score_mod") && !node.Has("prob_mod"))
    return node.Add(attention, node.Input(0), node.Input(1), node.Input(2));
  const auto modify = [&](std::string_view name, Value x) {
    if (!node.Has(name)) return x;
    const Values results = Scope(node.GetScope(), node.GetScope().GetBody()).ReadGraph(node.GetGraph(name), {x});
    Require(results.size() == 1, name, " must have one output");
    return results[0];
  };
  Value heads = node.Size(node.Input(), 1);
  const auto forEachQuery = [&](size_t input) {
    Value groups = node.Over(node.Count(heads), node.Over(heads, node.Size(node.Input(input), 1)));
    return node.Gather(node.Cast(node.Input(input), precision), groups, 1);
  };
  Value scale = attention.scale ? node.Scalar(*attention.scale, precision)
                                : node.Unary(UnaryOperation::Rsqrt, node.Cast(node.Size(node.Input(), 3), precision));
  Value scores = node.Add(MatMulDescriptor{.transposeB = true}, node.Cast(node.Input(), precision), forEachQuery(1));
  Value weights = modify("prob_mod", node.Add(SoftmaxDescriptor{}, modify("score_mod", node.Times(scores, scale))));
  return node.Cast(node.Add(MatMulDescriptor{}, weights, forEachQuery(2)), type);
}

constexpr Lowering kLowerings[] = {
    {"ai.onnx.preview.FlexAttention", FlexAttention},
    {"com.microsoft.GatedAdd", GatedAdd},
    {"com.microsoft.GatedRMSNorm", GatedRmsNorm},
    {"com.microsoft.LinearAttentionGate", LinearAttentionGate},
    {"com.microsoft.MRotaryEmbedding", MultimodalRotaryEmbedding},
};

}  // namespace

std::span<const Lowering> DecoderLowerings() { return kLowerings; }

}  // namespace weft::onnx
