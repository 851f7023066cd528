#include "layers/recurrent.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

using enum Recurrence::Slot;

size_t CountOutputs(const Descriptor& descriptor) {
  return descriptor.As<RecurrentDescriptor>().cell == RecurrentCell::Lstm ? 3 : 2;
}

void InferTypes(Operation& operation) {
  Require(IsFloat(operation.InputType()), "the input must hold floats, but is ", operation.Input().info);
  if (operation.Has(Lengths)) RequireIntegers(operation, Lengths);
}

void InferShapes(Operation& operation) {
  const auto& recurrent = operation.As<RecurrentDescriptor>();
  const auto fits = [](const Reals& list) { return list.empty() || list.size() == 3; };
  Require(fits(recurrent.alphas) && fits(recurrent.betas), "alphas and betas must have 3 entries, or none");
  Require(recurrent.clip.value_or(0) >= 0, "the clip can't be negative");
  Require(recurrent.cell == RecurrentCell::Lstm || !(operation.Has(InitialCell) || operation.Has(Peepholes)),
          "only an LSTM has a cell state and peepholes");
  const auto [steps, batch, features, units, gates, directions] = RecurrenceOf(operation);
  const auto times = [&](int64_t count) { return units == kOpen ? kOpen : count * units; };
  const auto require = [&](size_t slot, std::initializer_list<int64_t> shape) {
    if (!operation.Has(slot)) return;
    const TensorInfo expected{.shape = shape, .type = operation.InputType(slot == Lengths ? Lengths : Input)};
    Require(MayBeEqual(operation.Input(slot).info, expected), "the ", SignatureOf(LayerType::Recurrent).At(slot).name,
            " must be ", expected, ", but is ", operation.Input(slot).info);
  };
  require(Input, {steps, batch, features});
  require(Weights, {directions, times(gates), features});
  require(RecurrentWeights, {directions, times(gates), units});
  require(Bias, {directions, times(2 * gates)});
  require(Lengths, {batch});
  require(InitialHidden, {directions, batch, units});
  require(InitialCell, {directions, batch, units});
  require(Peepholes, {directions, times(3)});
  operation.SetShape({steps, directions, batch, units});
  for (size_t i = 1; i < operation.outputs.size(); ++i) operation.SetShape({directions, batch, units}, i);
}

/// The weights of one direction, and what they do to a state in one step.
struct Cell {
  double FromInput(size_t gate, size_t unit, const double* x) const {
    const size_t row = (gate * units) + unit;
    return std::inner_product(x, x + features, weights + (row * features), bias[row]);
  }
  double FromState(size_t gate, size_t unit, const Reals& state) const {
    const size_t row = (gate * units) + unit;
    return std::inner_product(state.begin(), state.end(), recurrentWeights + (row * units),
                              bias[(gates * units) + row]);
  }
  double Squash(size_t function, double x) const {
    const std::optional<double>& clip = descriptor->clip;
    return Activate(activations[function], clip ? Minimum(Maximum(x, -*clip), *clip) : x);
  }

  void Step(const double* x, double* hidden, double* memory) const {
    const Reals state(hidden, hidden + units);
    const auto sum = [&](size_t gate, size_t unit) { return FromInput(gate, unit, x) + FromState(gate, unit, state); };
    if (descriptor->cell == RecurrentCell::Rnn) {
      for (size_t u = 0; u < units; ++u) hidden[u] = Squash(1, sum(0, u));
    } else if (descriptor->cell == RecurrentCell::Lstm) {
      for (size_t u = 0; u < units; ++u) {
        const auto gate = [&](size_t index) {
          return Squash(0, sum(index, u) + (peepholes[(index * units) + u] * memory[u]));
        };
        const double input = gate(0);
        const double forget = descriptor->coupleGates ? 1 - input : gate(2);
        memory[u] = (forget * memory[u]) + (input * Squash(1, sum(3, u)));
        hidden[u] = gate(1) * Activate(activations[2], memory[u]);
      }
    } else {
      const bool isLinear = descriptor->linearBeforeReset;
      Reals reset(units);
      for (size_t u = 0; u < units; ++u) reset[u] = Squash(0, sum(1, u)) * (isLinear ? 1 : state[u]);
      for (size_t u = 0; u < units; ++u) {
        const double update = Squash(0, sum(0, u));
        const double recalled = isLinear ? reset[u] * FromState(2, u, state) : FromState(2, u, reset);
        hidden[u] = ((1 - update) * Squash(1, FromInput(2, u, x) + recalled)) + (update * state[u]);
      }
    }
  }

  const RecurrentDescriptor* descriptor;
  std::array<ActivationDescriptor, 3> activations;
  size_t features;
  size_t units;
  size_t gates;
  const double* weights;
  const double* recurrentWeights;
  const double* bias;
  const double* peepholes;
};

void Compute(Operation& operation) {
  const auto& recurrent = operation.As<RecurrentDescriptor>();
  const auto [steps, batch, features, units, gates, directions] = RecurrenceOf(operation);
  const auto read = [&](size_t slot, int64_t perDirection = 0, double fill = 0) {
    return operation.Has(slot) ? Read<double>(operation.Input(slot))
                               : Reals(static_cast<size_t>(directions * perDirection), fill);
  };
  const Reals input = read(Input);
  const Reals weights = read(Weights);
  const Reals recurrentWeights = read(RecurrentWeights);
  const Reals bias = read(Bias, 2 * gates * units);
  const Reals peepholes = read(Peepholes, 3 * units);
  const Reals lengths = read(Lengths, batch, static_cast<double>(steps));
  Reals hidden = read(InitialHidden, batch * units);
  Reals memory = read(InitialCell, batch * units);
  Reals output(operation.Output().info.ElementCount());

  for (Indexer at({directions, batch}); at; ++at) {
    const Cell cell{.descriptor = &recurrent,
                    .activations = {ActivationOf(recurrent, 0), ActivationOf(recurrent, 1), ActivationOf(recurrent, 2)},
                    .features = static_cast<size_t>(features),
                    .units = static_cast<size_t>(units),
                    .gates = static_cast<size_t>(gates),
                    .weights = weights.data() + (at[0] * gates * units * features),
                    .recurrentWeights = recurrentWeights.data() + (at[0] * gates * units * units),
                    .bias = bias.data() + (at[0] * 2 * gates * units),
                    .peepholes = peepholes.data() + (at[0] * 3 * units)};
    const int64_t length = TruncateToInteger(lengths[static_cast<size_t>(at[1])]);
    RequireLength(length, steps);
    const bool isReversed = at[0] == 1 || recurrent.direction == RecurrentDirection::Reverse;
    const int64_t state = ((at[0] * batch) + at[1]) * units;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t step = isReversed ? length - 1 - i : i;
      cell.Step(input.data() + (((step * batch) + at[1]) * features), hidden.data() + state, memory.data() + state);
      std::copy_n(hidden.data() + state, units, output.data() + (step * directions * batch * units) + state);
    }
  }
  Write(operation.Output(0), output);
  Write(operation.Output(1), hidden);
  if (recurrent.cell == RecurrentCell::Lstm) Write(operation.Output(2), memory);
}

int64_t CountMultiplyAdds(const Operation& operation) {
  const Recurrence sizes = RecurrenceOf(operation);
  return Volume(operation.OutputShape()) * sizes.gates * (sizes.features + sizes.units);
}

}  // namespace

Recurrence RecurrenceOf(const Operation& operation) {
  const auto& recurrent = operation.As<RecurrentDescriptor>();
  const auto size = [&](size_t slot, size_t axis) {
    return operation.InputShape(slot).size() == 3 ? operation.InputShape(slot)[axis] : kOpen;
  };
  constexpr std::array<int64_t, 3> kGates = {4, 3, 1};
  return {.steps = size(Input, 0),
          .batch = size(Input, 1),
          .features = MergeSizes(size(Weights, 2), size(Input, 2)),
          .units = size(RecurrentWeights, 2),
          .gates = kGates.at(static_cast<size_t>(recurrent.cell)),
          .directions = recurrent.direction == RecurrentDirection::Bidirectional ? 2 : 1};
}

ActivationDescriptor ActivationOf(const RecurrentDescriptor& recurrent, size_t index) {
  const std::array functions = {recurrent.gateActivation, recurrent.candidateActivation, recurrent.outputActivation};
  ActivationDescriptor activation{.function = functions[index]};
  if (!recurrent.alphas.empty()) activation.alpha = recurrent.alphas[index];
  if (!recurrent.betas.empty()) activation.beta = recurrent.betas[index];
  return activation;
}

void RequireLength(int64_t length, int64_t steps) {
  if (length < 0 || length > steps) {
    Fail(ErrorCode::InvalidInput, "the length ", length, " is out of range for ", steps, " steps");
  }
}

const LayerDefinition kRecurrentLayer = {
    .inputs = "input, weights, recurrentWeights, bias?, lengths?, initialHidden?, initialCell?, peepholes?",
    .countOutputs = CountOutputs,
    .inferTypes = InferTypes,
    .inferShapes = InferShapes,
    .acceptsUnknownRank = true,
    .compute = Compute,
    .countMultiplyAdds = CountMultiplyAdds};

}  // namespace weft
