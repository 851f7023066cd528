// LSTM, GRU and RNN cells. The inputs' part of every step is one matrix product. Each step is then a small product
// with the hidden state, and a program or two for the gates.
#include "layers/recurrent.h"

#include <numeric>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "backends/cpu/operators/products.h"

namespace weft::cpu {
namespace {

using codegen::Access;

enum LstmGate : uint8_t { InputGate, OutputGate, ForgetGate, LstmCandidate };
enum GruGate : uint8_t { UpdateGate, ResetGate, GruCandidate };

/// What one step reads.
struct StepInputs {
  const RecurrentDescriptor* descriptor;
  Recurrence sizes;
  /// The input's and the hidden state's products with the weights, biases included: [batch, gates * units] each.
  Address fromInput;
  Address fromHidden;
  Address hidden;
  /// For each sequence, whether it reaches this step. 0 if all do.
  Address isRunning = Address::None;
};

/// Builds a program over [batch, units].
class Formula {
 public:
  Formula(const StepInputs& step, Address result)
      : step_(&step), sink_{.address = result, .stride = step.sizes.units} {}

  int32_t State(Address state) { return sink_.Read({state, Access::Full, step_->sizes.units}); }
  int32_t FromInput(int gate) { return GateOf(step_->fromInput, gate); }
  int32_t FromHidden(int gate) { return GateOf(step_->fromHidden, gate); }
  int32_t Gate(int gate) { return Activate(0, Sum(gate)); }
  int32_t Candidate(int32_t sum) { return Activate(1, sum); }
  int32_t Squash(int32_t cell) { return Activate(2, cell); }
  int32_t Sum(int gate) {
    const int32_t fromInput = FromInput(gate);
    return Add(fromInput, FromHidden(gate));
  }
  int32_t Add(int32_t a, int32_t b) { return sink_.program.Binary(BinaryOperation::Add, a, b); }
  int32_t Complement(int32_t x) { return sink_.program.Binary(BinaryOperation::Sub, sink_.program.Constant(1), x); }
  int32_t Multiply(int32_t a, int32_t b) { return sink_.program.Binary(BinaryOperation::Mul, a, b); }

  /// The value, but `otherwise` for sequences that don't reach this step.
  int32_t WhileRunning(int32_t value, int32_t otherwise) {
    if (step_->isRunning == Address::None) return value;
    return sink_.program.Select(sink_.Read({step_->isRunning, Access::PerRow}), value, otherwise);
  }
  int32_t Zero() { return sink_.program.Constant(0); }

  /// The value that was made last is the result.
  void ScheduleOn(Schedule& schedule) const {
    ScheduleProgram(schedule, sink_, step_->sizes.batch, step_->sizes.units);
  }

 private:
  int32_t GateOf(Address products, int gate) {
    return sink_.Read(
        {Skip(products, gate * step_->sizes.units), Access::Full, step_->sizes.gates * step_->sizes.units});
  }
  int32_t Activate(size_t which, int32_t x) {
    return sink_.program.Activation(ActivationOf(*step_->descriptor, which), x);
  }

  const StepInputs* step_;
  Sink sink_;
};

void ScheduleLstm(Schedule& schedule, const StepInputs& step, Address cell, Address result) {
  Formula c(step, cell);
  const int32_t before = c.State(cell);
  c.WhileRunning(
      c.Add(c.Multiply(c.Gate(ForgetGate), before), c.Multiply(c.Gate(InputGate), c.Candidate(c.Sum(LstmCandidate)))),
      before);
  c.ScheduleOn(schedule);
  Formula h(step, result);
  h.Multiply(h.Gate(OutputGate), h.Squash(h.State(cell)));
  h.ScheduleOn(schedule);
}

void ScheduleGru(Schedule& schedule, const StepInputs& step, Address result) {
  Formula h(step, result);
  int32_t fromHidden = h.FromHidden(GruCandidate);
  if (step.descriptor->linearBeforeReset) fromHidden = h.Multiply(h.Gate(ResetGate), fromHidden);
  const int32_t candidate = h.Candidate(h.Add(h.FromInput(GruCandidate), fromHidden));
  // Not as one product with the difference, in which a huge candidate would swamp a state that the gate keeps.
  const int32_t gate = h.Gate(UpdateGate);
  const int32_t kept = h.Multiply(gate, h.State(step.hidden));
  h.Add(kept, h.Multiply(h.Complement(gate), candidate));
  h.ScheduleOn(schedule);
}

/// A sequence that is not running keeps its hidden state, and gives zeros.
void ScheduleStandstill(Schedule& schedule, const StepInputs& step, Address result) {
  Formula state(step, step.hidden);
  const int32_t next = state.State(result);
  state.WhileRunning(next, state.State(step.hidden));
  state.ScheduleOn(schedule);
  Formula output(step, result);
  const int32_t given = output.State(result);
  output.WhileRunning(given, output.Zero());
  output.ScheduleOn(schedule);
}

/// Gives [steps, batch] floats, which are 1 where a sequence reaches a step.
Address ScheduleRunning(Schedule& schedule, const Tensor& lengths, const Recurrence& sizes) {
  std::vector<float> times(static_cast<size_t>(sizes.steps));
  std::iota(times.begin(), times.end(), 0);
  Sink sink{.address = schedule.Scratch(sizes.steps * sizes.batch), .stride = sizes.batch};
  const int32_t time = sink.Read({schedule.Table(std::as_bytes(std::span(times))), Access::PerRow});
  sink.program.Compare(ComparisonOperation::Less, time,
                       sink.Read({AddressOf(lengths), Access::PerColumn, 0, DataType::Int32}));
  ScheduleProgram(schedule, sink, sizes.steps, sizes.batch);
  return sink.address;
}

class RecurrentHead final : public Head {
 public:
  explicit RecurrentHead(const Operation& operation)
      : operation_(operation), descriptor_(operation.layer->GetDescriptor().As<RecurrentDescriptor>()) {
    const Recurrence sizes = RecurrenceOf(operation);
    const int64_t rows = sizes.gates * sizes.units;
    // Such a GRU multiplies by its candidate's weights only after the reset gate.
    lateRows_ = descriptor_.cell == RecurrentCell::Gru && !descriptor_.linearBeforeReset ? sizes.units : 0;
    const auto pack = [&](size_t slot, int64_t firstRow, int64_t count, int64_t depth) {
      return Pack(operation.Input(slot), {depth, count, 1, depth}, {firstRow * depth});
    };
    for (int64_t first = 0; first < sizes.directions * rows; first += rows) {
      directions_.push_back({pack(Recurrence::Weights, first, rows, sizes.features),
                             pack(Recurrence::RecurrentWeights, first, rows - lateRows_, sizes.units),
                             pack(Recurrence::RecurrentWeights, first + rows - lateRows_, lateRows_, sizes.units)});
    }
    copiedConstants = {&operation.Input(Recurrence::Weights), &operation.Input(Recurrence::RecurrentWeights)};
  }

  void Plan(Schedule& schedule, Outlet& /*outlet*/) const override {
    const Recurrence sizes = RecurrenceOf(operation_);
    const int64_t stepFloats = sizes.batch * sizes.gates * sizes.units;
    const Address fromInputs = schedule.Scratch(sizes.steps * stepFloats);
    const Address fromHidden = schedule.Scratch(stepFloats);
    const Address isRunning = operation_.Has(Recurrence::Lengths)
                                  ? ScheduleRunning(schedule, operation_.Input(Recurrence::Lengths), sizes)
                                  : Address::None;
    for (int64_t direction = 0; direction < sizes.directions && !schedule.IsMeasuring(); ++direction) {
      PlanDirection(schedule, sizes, direction, fromInputs, fromHidden, isRunning);
    }
  }

  Guard GetGuard() const override {
    if (!operation_.Has(Recurrence::Lengths)) return {};
    return {Guard::Kind::Lengths, &operation_.Input(Recurrence::Lengths), operation_.InputShape().front()};
  }

 private:
  struct Weights {
    Tensor input;
    Tensor hidden;
    Tensor late;
  };

  void PlanDirection(Schedule& schedule, const Recurrence& sizes, int64_t direction, Address fromInputs,
                     Address fromHidden, Address isRunning) const {
    const Weights& weights = directions_[static_cast<size_t>(direction)];
    const int64_t rows = sizes.gates * sizes.units;
    const int64_t stateFloats = sizes.batch * sizes.units;
    const auto multiply = [&](const Matrix& matrix, const Tensor& panels, int64_t firstBias, int64_t columns,
                              Address to) {
      const bool hasBias = operation_.Has(Recurrence::Bias);
      const Address bias = hasBias
                               ? Skip(AddressOf(operation_.Input(Recurrence::Bias)), (2 * direction * rows) + firstBias)
                               : Address::None;
      ScheduleProduct(schedule, matrix,
                      {.address = AddressOf(panels), .columns = columns, .depth = matrix.depth, .bias = bias},
                      {.address = to, .stride = rows, .isStrideFixed = true});
    };
    const auto stateOutput = [&](size_t output) {
      return Skip(AddressOf(operation_.Output(output)), direction * stateFloats);
    };
    const auto copyState = [&](Address from, Address to) {
      ScheduleCopy(schedule, from, to, {.sizes = {stateFloats}, .strides = {{1}, {1}}}, /*isFixed=*/false);
    };
    const auto initialize = [&](size_t output, size_t slot) {
      if (!operation_.Has(slot)) return ScheduleFill(schedule, 0, stateOutput(output), stateFloats);
      copyState(Skip(AddressOf(operation_.Input(slot)), direction * stateFloats), stateOutput(output));
    };
    const bool isFixed = IsFixed(operation_, Recurrence::Input);
    const auto asMatrix = [&](Address state) { return Matrix{state, sizes.batch, sizes.units, sizes.units, isFixed}; };

    multiply({AddressOf(operation_.Input()), sizes.steps * sizes.batch, sizes.features, sizes.features, isFixed},
             weights.input, 0, rows, fromInputs);
    initialize(1, Recurrence::InitialHidden);
    if (descriptor_.cell == RecurrentCell::Lstm) initialize(2, Recurrence::InitialCell);

    StepInputs step{.descriptor = &descriptor_, .sizes = sizes, .fromHidden = fromHidden, .hidden = stateOutput(1)};
    const bool isReversed = direction == 1 || descriptor_.direction == RecurrentDirection::Reverse;
    for (int64_t i = 0; i < sizes.steps; ++i) {
      const int64_t time = isReversed ? sizes.steps - 1 - i : i;
      const Address result =
          Skip(AddressOf(operation_.Output()), ((time * sizes.directions) + direction) * stateFloats);
      if (isRunning != Address::None) step.isRunning = Skip(isRunning, time * sizes.batch);
      step.fromInput = Skip(fromInputs, time * sizes.batch * rows);
      multiply(asMatrix(step.hidden), weights.hidden, rows, rows - lateRows_, fromHidden);
      if (lateRows_ > 0) {
        Formula reset(step, result);
        reset.Multiply(reset.Gate(ResetGate), reset.State(step.hidden));
        reset.ScheduleOn(schedule);
        multiply(asMatrix(result), weights.late, (2 * rows) - lateRows_, lateRows_, Skip(fromHidden, rows - lateRows_));
      }
      if (descriptor_.cell == RecurrentCell::Lstm) {
        ScheduleLstm(schedule, step, stateOutput(2), result);
      } else if (descriptor_.cell == RecurrentCell::Gru) {
        ScheduleGru(schedule, step, result);
      } else {
        Formula h(step, result);
        h.Candidate(h.Sum(0));
        h.ScheduleOn(schedule);
      }
      if (isRunning != Address::None) {
        ScheduleStandstill(schedule, step, result);
      } else {
        step.hidden = result;
      }
    }
    if (step.hidden != stateOutput(1)) copyState(step.hidden, stateOutput(1));
  }

  const Operation& operation_;
  const RecurrentDescriptor& descriptor_;
  int64_t lateRows_;
  std::vector<Weights> directions_;
};

}  // namespace

std::unique_ptr<Head> CreateRecurrent(const Operation& operation) { return std::make_unique<RecurrentHead>(operation); }

}  // namespace weft::cpu
