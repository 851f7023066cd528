// The operators with variable tensors, but for the common LSTM. A variable is null unless it is kept between runs. The
// new values of those that are kept follow the operator's own results.
#include "formats/tflite/quantization.h"
#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft::tflite {
namespace {

using common::Values;

bool IsKept(const Node& node, size_t input) {
  return node.OptionalInput(input) != nullptr && node.inputTensors[input]->is_variable();
}

/// The same node with only these of its inputs.
Node Select(const Node& node, const std::vector<size_t>& inputs) {
  Node part = node;
  part.inputs.clear();
  part.inputTensors.clear();
  for (const size_t input : inputs) {
    part.inputs.push_back(node.OptionalInput(input));
    part.inputTensors.push_back(input < node.inputTensors.size() ? node.inputTensors[input] : nullptr);
  }
  return part;
}

/// Runs a lowering for sequences, with time as the first axis, on one step.
template <class Lower>
Values OneStep(Node node, const Lower& lower) {
  Value sequence = node.Unsqueeze(node.Input(), 0);
  node.inputs[0] = sequence;
  Values results = lower(node);
  results[0] = node.Squeeze(results[0], 0);
  return results;
}

/// Its inputs are the sequence, the weights, the recurrent weights, the bias and the state.
Values LowerRnn(const Node& node, int activation, bool isTimeMajor) {
  constexpr size_t kState = 4;
  RecurrentDescriptor rnn{.cell = RecurrentCell::Rnn};
  switch (static_cast<Activation>(activation)) {
    case Activation::ReluMinus1To1:
      rnn.clip = 1;
      [[fallthrough]];
    case Activation::None:
      rnn.candidateActivation = ActivationFunction::Linear;
      break;
    case Activation::Relu6:
      rnn.clip = 6;
      [[fallthrough]];
    case Activation::Relu:
      rnn.candidateActivation = ActivationFunction::Relu;
      break;
    case Activation::Tanh:
      break;
    default:
      Fail(ErrorCode::Unsupported, "the activation ", activation, " is not supported");
  }
  const auto turn = [&](Value value) { return isTimeMajor ? value : node.Transpose(value, {1, 0, 2}); };
  const auto lift = [&](size_t input) { return node.Unsqueeze(node.Input(input), 0); };
  Value bias = node.Add(PadDescriptor{.before = {0, 0}, .after = {0, node.InputShape(3, 1)[0]}}, lift(3));
  Value state = node.OptionalInput(kState) != nullptr ? lift(kState) : nullptr;
  const Values outputs = OutputsOf(node.AddLayer(rnn, {turn(node.Input()), lift(1), lift(2), bias, nullptr, state}));
  Values results = {turn(node.Squeeze(outputs[0], 1))};
  if (IsKept(node, kState)) results.push_back(node.Squeeze(outputs[1], 0));
  return results;
}

Values Rnn(const Node& node) {
  const int activation = RareOptionsOf<rare::RnnOptions>(node).activation();
  return OneStep(node, [&](const Node& step) { return LowerRnn(step, activation, true); });
}

Values SequenceRnn(const Node& node) {
  const auto& options = RareOptionsOf<rare::SequenceRnnOptions>(node);
  return LowerRnn(node, options.activation(), options.time_major());
}

template <class T>
common::Lstm LstmOf(const T& options, bool isTimeMajor) {
  return {.activation = options.activation(),
          .cellClip = options.cell_clip(),
          .projectionClip = options.projection_clip(),
          .isTimeMajor = isTimeMajor};
}

Values Lstm(const Node& node) {
  const auto& options = RareOptionsOf<rare::LstmOptions>(node);
  if (options.kernel() != 0) Fail(ErrorCode::Unsupported, "the basic kernel is not supported");
  return OneStep(node, [&](const Node& step) { return LowerLstm(step, LstmOf(options, true)); });
}

/// Two operators of one direction, each a node whose weights for the sequence start at its input 1.
struct TwoWays {
  /// With weights of its own, a second sequence adds to the first one's features. Without, the backward direction reads
  /// it in place of the first.
  void TakeSecondSequence(const Node& node, size_t input, size_t gates) {
    Value second = node.OptionalInput(input);
    if (second == nullptr) return;
    if (node.OptionalInput(input + gates) == nullptr) {
      ways[1].inputs[0] = second;
      return;
    }
    for (Node& way : ways) {
      way.inputs[0] = node.Add(ConcatDescriptor{-1}, way.Input(), second);
      for (size_t gate = 1; gate <= gates; ++gate) {
        ++input;
        if (way.inputs[gate] != nullptr)
          way.inputs[gate] = node.Add(ConcatDescriptor{-1}, way.inputs[gate], node.Input(input));
      }
    }
  }

  template <class Lower>
  Values Run(bool isTimeMajor, bool merges, const Lower& lower) {
    const Node& node = ways[0];
    const int64_t time = isTimeMajor ? 0 : 1;
    ways[1].inputs[0] = node.Reverse(ways[1].Input(), time);
    const Values forward = lower(ways[0]);
    const Values backward = lower(ways[1]);
    Values results = {forward[0], node.Reverse(backward[0], time)};
    if (merges) results = {node.Add(ConcatDescriptor{-1}, results[0], results[1])};
    for (const Values* way : {&forward, &backward}) results.insert(results.end(), way->begin() + 1, way->end());
    return results;
  }

  std::array<Node, 2> ways;
};

Values TwoWayRnn(const Node& node) {
  const auto& options = RareOptionsOf<rare::TwoWayRnnOptions>(node);
  TwoWays both{{Select(node, {0, 1, 2, 3, 4}), Select(node, {0, 5, 6, 7, 8})}};
  both.TakeSecondSequence(node, 9, 1);
  return both.Run(options.time_major(), options.merge_outputs(),
                  [&](const Node& way) { return LowerRnn(way, options.activation(), options.time_major()); });
}

/// The sequence is followed by each direction's weights, by each one's two states, and by the second sequence.
Values TwoWayLstm(const Node& node) {
  constexpr size_t kWeights = 17;
  constexpr size_t kStates = 1 + (2 * kWeights);
  const auto& options = RareOptionsOf<rare::TwoWayLstmOptions>(node);
  const auto direction = [&](size_t way) {
    std::vector<size_t> inputs = {0};
    for (size_t i = 1; i <= kWeights; ++i) inputs.push_back((way * kWeights) + i);
    for (const size_t i : {0, 1}) inputs.push_back(kStates + (2 * way) + i);
    return Select(node, inputs);
  };
  TwoWays both{{direction(0), direction(1)}};
  both.TakeSecondSequence(node, kStates + 4, 4);
  return both.Run(options.time_major(), options.merge_outputs(),
                  [&](const Node& way) { return LowerLstm(way, LstmOf(options, options.time_major())); });
}

/// Each filter weighs the input's features, and then its own last few results. `rank` filters add up to one output.
Values Svdf(const Node& node) {
  constexpr size_t kState = 4;
  const auto& options = RareOptionsOf<rare::SvdfOptions>(node);
  const Shape& inTime = node.InputShape(2, 2);
  Require(options.rank() > 0 && inTime[0] % options.rank() == 0 && node.InputRank() == 2,
          "the input must be a matrix, and the rank must divide the number of filters");
  Value state = node.Reshape(node.Input(kState), {-1, inTime[0], inTime[1]});
  Value latest = node.Add(MatMulDescriptor{.transposeB = true}, MatchWeights(node, node.Input(), -1), node.Input(1));
  const TensorEntry& stored = *node.inputTensors[kState];
  const DataType type = InfoOf(stored).type;
  if (!IsFloat(type)) {
    const TensorInfo integers{.type = type, .quantization = QuantizationOf(stored)};
    latest = common::Convert(node, QuantizeDescriptor{type}, latest, integers, NameOf(stored));
    latest = common::Convert(node, DequantizeDescriptor{}, latest, integers, NameOf(stored));
  }
  state = node.Add(ConcatDescriptor{2}, node.Slice(state, 2, 1, Node::kEnd), node.Unsqueeze(latest, 2));
  Value terms =
      node.Reshape(node.Times(state, node.Input(2)), {-1, inTime[0] / options.rank(), options.rank() * inTime[1]});
  Value sums = node.Reduce(ReduceOperation::Sum, terms, {2}, false);
  if (Value bias = node.Bias(3)) sums = node.Plus(sums, bias);
  // On integers, LiteRT leaves the activation to the output's range.
  Values results = {IsFloat(type) ? node.Activate(static_cast<Activation>(options.activation()), sums) : sums};
  if (IsKept(node, kState)) results.push_back(node.Reshape(state, node.InputShape(kState)));
  return results;
}

constexpr Lowering kLowerings[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", nullptr, TwoWayLstm, Lowering::Sequence},
    {"BIDIRECTIONAL_SEQUENCE_RNN", nullptr, TwoWayRnn, Lowering::Sequence},
    {"LSTM", nullptr, Lstm, Lowering::Step},
    {"RNN", nullptr, Rnn, Lowering::Step},
    {"SVDF", nullptr, Svdf, Lowering::Step},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", nullptr, SequenceRnn, Lowering::Sequence},
};

}  // namespace

std::span<const Lowering> RecurrentLowerings() { return kLowerings; }

}  // namespace weft::tflite
