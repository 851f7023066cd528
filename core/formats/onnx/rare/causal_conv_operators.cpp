// A depthwise convolution over time that carries its last samples from run to run, as in LFM2 and Qwen3.5.
#include "formats/onnx/rare/defaults.h"
#include "formats/onnx/rare/rare_operators.h"

namespace weft::onnx {
namespace {

/// Convolves [batch, history + steps, channels] with weights of [channels, 1, taps].
Value ConvolveEachChannel(Node& node, Value samples, Value steps, int64_t dilation) {
  const bool isSilu = node.GetChoice("activation", "none, silu|swish") == 1;
  const auto activate = [&](Value sums) { return isSilu ? node.Activate(ActivationFunction::Silu, sums) : sums; };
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

constexpr Lowering kLowerings[] = {
    {"CausalConvWithState", [](Node& node) { return CausalConv(node, false); }},
    {"com.microsoft.CausalConvWithState", MicrosoftCausalConv},
};

}  // namespace

std::span<const Lowering> CausalConvLowerings() { return kLowerings; }

}  // namespace weft::onnx
