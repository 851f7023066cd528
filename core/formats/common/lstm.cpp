#include "formats/common/lstm.h"

#include <algorithm>
#include <cmath>

namespace weft::common {
namespace {

enum Gate : uint8_t { InputGate, ForgetGate, CellGate, OutputGate };

/// Up to here the steps are spelled out, which runs faster than a Loop.
constexpr int64_t kMostUnrolledSteps = 64;
constexpr int64_t kTanh = 4;

Value Activate(const Composer& c, int64_t activation, Value input) {
  // clang-format off
  switch (activation) {
    case 0: return input;
    case 1: return c.Activate(ActivationFunction::Relu, input);
    case 3: return c.Clamp(input, 0, 6);
    case kTanh: return c.Activate(ActivationFunction::Tanh, input);
    case 6: return c.Activate(ActivationFunction::Sigmoid, input);
    default: Fail(ErrorCode::Unsupported, "the activation ", activation, " is not supported");
  }
  // clang-format on
}

Value Clip(const Composer& c, Value input, double bound) { return bound > 0 ? c.Clamp(input, -bound, bound) : input; }

bool HasInputGate(const Lstm& lstm) { return lstm.tensors[Lstm::Weights] != nullptr; }
bool IsNormalized(const Lstm& lstm) { return lstm.tensors[Lstm::NormScales + size_t{ForgetGate}] != nullptr; }

/// One group's tensors, one after another.
Value JoinGates(const Composer& c, const Lstm& lstm, size_t group,
                std::initializer_list<size_t> order = {InputGate, ForgetGate, CellGate, OutputGate}) {
  Values parts;
  for (const size_t gate : order) {
    if (gate == InputGate && !HasInputGate(lstm)) continue;
    Require(lstm.tensors[group + gate] != nullptr, "a gate lacks its weights or its bias");
    parts.push_back(lstm.tensors[group + gate]);
  }
  return c.Join(parts);
}

/// `state` is the hidden state and the cell state.
Values Step(const Composer& c, const Lstm& lstm, Value recurrentWeights, Value fromInput, const Values& state) {
  const MatMulDescriptor product{.transposeB = true};
  const size_t first = HasInputGate(lstm) ? InputGate : ForgetGate;
  const int64_t units = SizeAt(state[1], 1);
  Value sums = c.Plus(c.Add(product, state[0], recurrentWeights), fromInput);
  const auto sumOf = [&](size_t gate, Value cell) {
    const int64_t start = static_cast<int64_t>(gate - first) * units;
    Value sum = c.Slice(sums, 1, start, start + units);
    Value peephole = gate == CellGate ? nullptr : lstm.tensors[Lstm::Peepholes + std::min<size_t>(gate, 2)];
    if (peephole != nullptr) sum = c.Plus(sum, c.Times(cell, peephole));
    if (!IsNormalized(lstm)) return sum;
    return c.Add(LayerNormalizationDescriptor{.epsilon = 1e-8}, sum, lstm.tensors[Lstm::NormScales + gate],
                 lstm.tensors[Lstm::Biases + gate]);
  };
  const auto open = [&](size_t gate, Value cell) { return c.Activate(ActivationFunction::Sigmoid, sumOf(gate, cell)); };
  Value forget = open(ForgetGate, state[1]);
  Value admit = HasInputGate(lstm) ? open(InputGate, state[1]) : c.Minus(1, forget);
  Value update = c.Times(admit, Activate(c, lstm.activation, sumOf(CellGate, nullptr)));
  Value cell = Clip(c, c.Plus(update, c.Times(forget, state[1])), lstm.cellClip);
  Value hidden = c.Times(open(OutputGate, cell), Activate(c, lstm.activation, cell));
  if (Value projection = lstm.tensors[Lstm::Projection]) {
    hidden = Clip(c, c.Add(product, hidden, projection, lstm.tensors[Lstm::ProjectionBias]), lstm.projectionClip);
  }
  if (!lstm.hiddenSteps.scales.empty()) {
    const double scale = lstm.hiddenSteps.scales[0];
    const auto zero = static_cast<double>(lstm.hiddenSteps.zeroPoints.at(0));
    Value steps = c.Unary(UnaryOperation::Round, c.Times(hidden, 1 / scale));
    hidden = c.Times(c.Clamp(steps, INT8_MIN - zero, INT8_MAX - zero), scale);
  }
  return {hidden, cell};
}

Values RunUnrolled(const Composer& c, const Lstm& lstm, Value fromInput, Values state) {
  Value recurrentWeights = JoinGates(c, lstm, Lstm::RecurrentWeights);
  Values history;
  for (int64_t step = 0; step < SizeAt(fromInput, 0); ++step) {
    state = Step(c, lstm, recurrentWeights, c.Squeeze(c.Slice(fromInput, 0, step, step + 1), 0), state);
    history.push_back(state[0]);
  }
  return {state[0], state[1], Stack(c, history, 0)};
}

Values RunInLoop(const Composer& c, Lstm lstm, Value fromInput, const Values& state) {
  const auto body = std::make_shared<Network>();
  const Composer inner(*body, "step");
  BindingId id = 0;
  const auto addInput = [&](TensorInfo info) { return &body->AddInputLayer(id++, std::move(info))->GetOutputSlot(); };
  Producers arguments = {c.Size(fromInput, 0), nullptr};
  const auto pass = [&](Value outer) {
    arguments.emplace_back(outer);
    return addInput(outer->GetTensorInfo());
  };
  Value step = addInput({.type = DataType::Int64});
  Value goesOn = addInput({.type = DataType::Bool});
  const Values before = {pass(state[0]), pass(state[1])};
  for (Value& tensor : lstm.tensors) {
    if (tensor != nullptr) tensor = tensor->known.HasMemory() ? inner.Constant(tensor->known) : pass(tensor);
  }
  const Values after =
      Step(inner, lstm, JoinGates(inner, lstm, Lstm::RecurrentWeights), inner.Gather(pass(fromInput), step), before);
  id = 0;
  for (Value result : {goesOn, after[0], after[1], after[0]}) body->AddOutputLayer(id++, result);
  Values results = OutputsOf(c.AddLayer(LoopDescriptor{body, 2}, arguments));
  results[2] = c.Reshape(results[2], c.Join({c.Size(fromInput, 0), c.Sizes(state[0])}));
  return results;
}

Values RunPlain(const Composer& c, const Lstm& lstm, Value input, const Values& state) {
  const auto join = [&](size_t group) {
    return c.Unsqueeze(JoinGates(c, lstm, group, {InputGate, OutputGate, ForgetGate, CellGate}), 0);
  };
  Value bias = join(Lstm::Biases);
  bias = c.Add(PadDescriptor{.before = {0, 0}, .after = {0, SizeAt(bias, 1)}}, bias);
  const Values results =
      OutputsOf(c.AddLayer(RecurrentDescriptor{}, {input, join(Lstm::Weights), join(Lstm::RecurrentWeights), bias,
                                                   nullptr, c.Unsqueeze(state[0], 0), c.Unsqueeze(state[1], 0)}));
  return {c.Squeeze(results[1], 0), c.Squeeze(results[2], 0), c.Squeeze(results[0], 1)};
}

}  // namespace

void Lstm::LimitCell(double scale) {
  cellClip = std::min<double>(cellClip > 0 ? cellClip : INFINITY, scale * INT16_MAX);
}

Values RunLstm(const Composer& composer, const Lstm& lstm, Value input, Value hidden, Value cell) {
  const Composer& c = composer;
  Require(RankOf(input) == 3, "the input must have 3 axes, but is ", input->GetTensorInfo());
  Value recurrent = lstm.tensors[Lstm::RecurrentWeights + size_t{ForgetGate}];
  Require(recurrent != nullptr, "the forget gate lacks its weights");
  const Shape& sizes = FixedShape(recurrent, 2);
  if (!lstm.isTimeMajor) input = c.Transpose(input, {1, 0, 2});
  const int64_t steps = SizeAt(input, 0);
  const auto orZeros = [&](Value given, int64_t size) {
    Value shape = c.Join({c.Size(input, 1), size});
    return given != nullptr ? c.Reshape(given, shape) : c.Fill(shape, 0, TypeOf(input));
  };
  const Values state = {orZeros(hidden, sizes[1]), orZeros(cell, sizes[0])};

  // A cell state grows by at most 1 in a step.
  const bool mayClip =
      lstm.cellClip > 0 && (cell != nullptr || steps == kOpen || static_cast<double>(steps) > lstm.cellClip);
  Values results;
  if (!mayClip && HasInputGate(lstm) && !IsNormalized(lstm) && lstm.activation == kTanh &&
      lstm.hiddenSteps.scales.empty() && lstm.tensors[Lstm::Projection] == nullptr &&
      std::count(&lstm.tensors[Lstm::Peepholes], &lstm.tensors[Lstm::Biases], nullptr) == 3) {
    results = RunPlain(c, lstm, input, state);
  } else {
    Value fromInput = c.Add(MatMulDescriptor{.transposeB = true}, input, JoinGates(c, lstm, Lstm::Weights),
                            IsNormalized(lstm) ? nullptr : JoinGates(c, lstm, Lstm::Biases));
    results = steps > 0 && steps <= kMostUnrolledSteps ? RunUnrolled(c, lstm, fromInput, state)
                                                       : RunInLoop(c, lstm, fromInput, state);
  }
  if (!lstm.isTimeMajor) results[2] = c.Transpose(results[2], {1, 0, 2});
  return results;
}

}  // namespace weft::common
