#include <algorithm>
#include <tuple>

#include "formats/onnx/operators.h"
#include "layers/elementwise.h"
#include "layers/recurrent.h"

namespace weft::onnx {
namespace {

using enum RecurrentCell;

struct KnownActivation {
  std::string_view name;
  ActivationFunction function;
  /// How many of alpha and beta it takes.
  int parameters = 0;
};

constexpr KnownActivation kActivations[] = {
    {"sigmoid", ActivationFunction::Sigmoid},
    {"tanh", ActivationFunction::Tanh},
    {"relu", ActivationFunction::Relu},
    {"softplus", ActivationFunction::Softplus},
    {"leakyrelu", ActivationFunction::LeakyRelu, 1},
    {"elu", ActivationFunction::Elu, 1},
    {"affine", ActivationFunction::Linear, 2},
    {"hardsigmoid", ActivationFunction::HardSigmoid, 2},
};

const KnownActivation& FindActivation(std::string_view name) {
  const auto isSameLetter = [](char given, char lower) { return (given | ('a' - 'A')) == lower; };
  for (const KnownActivation& known : kActivations) {
    if (std::ranges::equal(name, known.name, isSameLetter)) return known;
  }
  Node::Refuse(Text("the activation '", name, "'"));
}

// Each function takes its parameters from the front of the two lists, if it has any.
void ReadActivations(Node& node, RecurrentDescriptor& recurrent) {
  const Names names = node.GetTexts("activations");
  const Reals alphas = node.GetReals("activation_alpha");
  const Reals betas = node.GetReals("activation_beta");
  if (names.empty()) return;
  const size_t first = recurrent.cell == Rnn ? 1 : 0;
  const size_t count = 3 - static_cast<size_t>(recurrent.cell);
  const size_t needed = recurrent.direction == RecurrentDirection::Bidirectional ? 2 * count : count;
  Require(names.size() >= needed, "there must be ", needed, " activations");
  ActivationFunction* functions[] = {&recurrent.gateActivation, &recurrent.candidateActivation,
                                     &recurrent.outputActivation};
  recurrent.alphas = recurrent.betas = Reals(3);
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  for (size_t i = 0; i < needed; ++i) {
    const KnownActivation& known = FindActivation(names[i]);
    ActivationDescriptor activation{known.function};
    if (known.parameters > 0 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (known.parameters > 1 && beta != betas.end()) activation.beta = *beta++;
    const size_t role = first + (i % count);
    const std::tuple given(known.function, AlphaOf(activation), BetaOf(activation));
    auto stored = std::tie(*functions[role], recurrent.alphas[role], recurrent.betas[role]);
    if (i >= count && stored != given) Node::Refuse("a different activation for each direction");
    stored = given;
  }
}

Value Recur(Node& node, RecurrentDescriptor recurrent) {
  node.Ignore("output_sequence");
  recurrent.direction = static_cast<RecurrentDirection>(node.GetChoice("direction", "forward, reverse, bidirectional"));
  if (node.Has("clip")) recurrent.clip = node.GetReal("clip");
  ReadActivations(node, recurrent);
  const int64_t units = SizeAt(node.Input(Recurrence::RecurrentWeights), -1);
  Require(MayBeEqual(node.GetInt("hidden_size", units), units), "hidden_size doesn't fit the weights, which have ",
          units);

  const bool isBatchFirst = node.GetFlag("layout");
  const auto flipped = [&](Value value) {
    return isBatchFirst && value != nullptr ? node.Transpose(value, {1, 0, 2}) : value;
  };
  Producers inputs;
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    const bool hasBatch =
        slot == Recurrence::Input || slot == Recurrence::InitialHidden || slot == Recurrence::InitialCell;
    inputs.emplace_back(hasBatch ? flipped(node.inputs[slot]) : node.inputs[slot]);
  }
  const Values results = OutputsOf(node.AddLayer(recurrent, inputs));
  Value lengths = node.OptionalInput(Recurrence::Lengths);
  for (size_t i = 1; i < results.size(); ++i) {
    Value state = results[i];
    // In onnxruntime a sequence of no steps ends in zeros, and not in its initial state.
    if (lengths != nullptr && node.OptionalInput(Recurrence::InitialHidden + i - 1) != nullptr)
      state = node.Select(node.Unsqueeze(node.Compare(ComparisonOperation::Equal, lengths, 0), 1), 0, state);
    node.SetOutput(i, flipped(state));
  }
  return isBatchFirst ? node.Transpose(results[0], {2, 0, 1, 3}) : results[0];
}

constexpr Lowering kLowerings[] = {
    {"GRU",
     [](Node& node) { return Recur(node, {.cell = Gru, .linearBeforeReset = node.GetFlag("linear_before_reset")}); }},
    {"LSTM", [](Node& node) { return Recur(node, {.cell = Lstm, .coupleGates = node.GetFlag("input_forget")}); }},
    {"RNN", [](Node& node) { return Recur(node, {.cell = Rnn}); }},
};

}  // namespace

std::span<const Lowering> RecurrentLowerings() { return kLowerings; }

}  // namespace weft::onnx
