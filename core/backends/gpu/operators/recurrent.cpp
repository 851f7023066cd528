// LSTM, GRU and RNN. A workgroup holds the state of one sequence and runs many steps in a dispatch. A cell that is too
// large for one core is sliced among workgroups, and then takes a dispatch for each step.
//
// The lanes of a vector are a unit's gates. A GRU's third is its candidate's recurrent part, and its fourth the
// input's.
#include "layers/recurrent.h"

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"
#include "backends/gpu/operators/rows.h"
#include "base/numbers.h"
#include "codegen/wgsl/maths.h"
#include "codegen/wgsl/program.h"

namespace weft::gpu {
namespace {

using enum Recurrence::Slot;

constexpr std::array kPackedSlots = {Weights, RecurrentWeights, Bias, Peepholes};
/// Three floats for each, and a vector for each thread, fill the workgroup's memory.
constexpr int64_t kMostUnits = 1024;
/// Up to this many units, one core takes a step sooner than a dispatch would start. So do many cores with a batch.
constexpr int64_t kMostUnsliced = 384;
constexpr int64_t kLargeBatch = 16;
constexpr int64_t kUnitsPerSlice = 16;
/// Units times features. Beyond it, the input's products for all steps are a dispatch of their own.
constexpr int64_t kMostInlineWeights = 4096;
/// Bounds the rounds of a thread's loops, since a system stops a dispatch that runs too long.
constexpr int64_t kMostRounds = 16384;

/// Each direction's matrix has a row of vectors for each feature, one for each unit, the bias and the peepholes.
constexpr const char* kWeights = R"(
fn weightAt(direction: u32, row: u32, unit: u32) -> vec4f { return $read(4u * ((direction * $rows + row) * $units + unit)); }
fn weightsAt(direction: u32, row: u32, unit: u32) -> mat4x4f {
  return mat4x4f(weightAt(direction, row, unit), weightAt(direction, row + 1u, unit),
                 weightAt(direction, row + 2u, unit), weightAt(direction, row + 3u, unit));
}
)";

/// A thread takes one unit in four rows of the input.
constexpr const char* kProject = R"(
  let column = item % $columns;
  let first = item / $columns * 4u;
  let starts = min(first + vec4u(0u, 1u, 2u, 3u), vec4u($rows - 1u)) * $features;
  var sums = mat4x4f();
  for (var k = 0u; k < $features; k += 4u) {
    sums += weightsAt(column / $units, k, column % $units) *
            mat4x4f($input(starts.x, k), $input(starts.y, k), $input(starts.z, k), $input(starts.w, k));
  }
  for (var r = 0u; r < 4u && first + r < $rows; r++) { $write(4u * ($offset + (first + r) * $columns + column), sums[r]); }
)";

// Each gives the next hidden state and cell state.
constexpr const char* kLstm = R"((sum: vec4f, before: vec2f, peepholes: vec4f) -> vec2f {
  let gates = $gate(clipped(sum + select(vec4f(), peepholes * before.y, $hasPeepholes)));
  let cell = select(gates.z, 1 - gates.x, $couples) * before.y + gates.x * $candidate(clipped(sum.wwww)).x;
  let open = select(gates.y, $gate(clipped(sum + peepholes * cell)).y, $hasPeepholes);
  return vec2f(open * $output(vec4f(cell)).x, cell);
})";
constexpr const char* kGru = R"((sum: vec4f, before: vec2f, peepholes: vec4f) -> vec2f {
  let gates = $gate(clipped(sum));
  let candidate = $candidate(clipped(vec4f(sum.w + select(1f, gates.y, $isLinear) * sum.z))).x;
  return vec2f((1 - gates.x) * candidate + gates.x * before.x, gates.y * before.x);
})";
constexpr const char* kRnn = R"((sum: vec4f, before: vec2f, peepholes: vec4f) -> vec2f {
  return $candidate(clipped(sum.xxxx)).xx;
})";

/// `state` holds two hidden states that take turns, and then the cell state. A GRU that resets its state before the
/// product has two phases, and the first leaves the reset state there.
constexpr const char* kSteps = R"(
  let sequence = group / $slices;
  let direction = sequence / $batch;
  let firstUnit = group % $slices * $span;
  let lastUnit = min(firstUnit + $span, $units);
  let member = memberOf(thread);
  for (var unit = thread; unit < $units; unit += $threads) {
    let i = sequence * $units + unit;
    var before = vec2f($hidden(i).x, $cell(i).x);
    if ($first > 0u) { before = $readScratch(4u * ($readOffset + i)).xy; }
    state[unit] = before.x;
    state[2u * $room + unit] = before.y;
  }
  let length = $length;
  var now = 0u;
  for (var n = $first; n < $last; n++) {
    let step = select(n, length - 1u - n, n < length && (direction == 1u || $isReverse));
    let row = step * $batch + sequence % $batch;
    for (var phase = 1u; phase <= $phases; phase++) {
      workgroupBarrier();
      for (var base = firstUnit; base < lastUnit; base += $width) {
        let unit = min(base + thread % $width, lastUnit - 1u);
        var sum = vec4f();
        if ($isProjected == 0u) {
          for (var k = 4u * member; k < $features; k += 4u * $size) {
            sum += weightsAt(direction, k, unit) * $input(row * $features, k);
          }
        } else if (member == 0u) {
          sum = $readScratch(4u * ($projectedOffset + (row * $directions + direction) * $units + unit));
        }
        var recalled = vec4f();
        for (var k = 4u * member; k < $units; k += 4u * $size) {
          let weights = weightsAt(direction, $featureRows + k, unit);
          var product = weights * stateAt(now + k);
          if (phase == 2u) { product.z = (weights * stateAt(2u * $room + k)).z; }
          recalled += product;
        }
        if ($isGru) { sum.z = 0; recalled.w = 0; }
        sum = $total(thread, sum + recalled);
        if (thread < $width && base + thread < lastUnit) {
          let before = vec2f(state[now + unit], state[2u * $room + unit]);
          let bias = $featureRows + $room;
          let after = select(before, $next(sum + weightAt(direction, bias, unit), before, weightAt(direction, bias + 1u, unit)), n < length);
          if (phase == 1u) { state[2u * $room + unit] = after.y; }
          if (phase == $phases) {
            state[$room - now + unit] = after.x;
            $writeStep((step * $sequences + sequence) * $units + unit, vec4f(select(0f, after.x, n < length)));
          }
        }
      }
    }
    now = $room - now;
  }
  workgroupBarrier();
  for (var unit = firstUnit + thread; unit < lastUnit; unit += $threads) {
    let i = sequence * $units + unit;
    let after = vec2f(state[now + unit], state[2u * $room + unit]);
    if ($last < $steps) { $writeScratch(4u * ($writeOffset + i), after.xyxy); } else { $writeHidden(i, after.xxxx); $writeCell(i, after.yyyy); }
  }
)";

constexpr const char* kState = R"(
var<workgroup> state: array<f32, 3u * $room>;
fn stateAt(i: u32) -> vec4f { return vec4f(state[i], state[i + 1u], state[i + 2u], state[i + 3u]); }
fn clipped(x: vec4f) -> vec4f { if ($clips) { return m_clamp(x, -$clip, $clip); } return x; }
)";

int64_t CountRows(const Recurrence& sizes) { return RoundUp(sizes.features, 4) + RoundUp(sizes.units, 4) + 2; }

bool IsRead(const Operation& operation, size_t output) {
  return output < operation.outputs.size() && !operation.layer->GetOutputSlot(output).GetConnections().empty();
}

/// All the constants go into the one that stands for the weights.
Tensor Pack(const Operation& operation, size_t slot) {
  if (std::ranges::count(kPackedSlots, slot) == 0) return {};
  if (slot != Weights) return Tensor::Zeros({.shape = {4}});
  const Recurrence sizes = RecurrenceOf(operation);
  const int64_t rows = CountRows(sizes);
  const Tensor packed = Tensor::Zeros({.shape = {sizes.directions, rows, sizes.units, 4}});
  const bool isGru = operation.As<RecurrentDescriptor>().cell == RecurrentCell::Gru;
  for (const Recurrence::Slot from : kPackedSlots) {
    if (!operation.Has(from)) continue;
    const Reals values = Read<double>(operation.Input(from));
    const double* next = values.data();
    const int64_t columns = from == Weights ? sizes.features : from == RecurrentWeights ? sizes.units : 1;
    const int64_t firstRow =
        from == Weights ? 0
                        : rows - (from == Peepholes ? 1 : 2) - (from == RecurrentWeights ? RoundUp(sizes.units, 4) : 0);
    const int64_t gates = from == Peepholes ? 3 : sizes.gates * (from == Bias ? 2 : 1);
    for (int64_t line = 0; line < sizes.directions * gates * sizes.units; ++line) {
      const int64_t gate = line / sizes.units % gates;
      const int64_t lane = isGru && from != RecurrentWeights && gate == 2 ? 3 : gate % sizes.gates;
      const int64_t row = (line / sizes.units / gates * rows) + firstRow;
      float* to = packed.Elements<float>().data() + (4 * ((row * sizes.units) + (line % sizes.units))) + lane;
      for (int64_t k = 0; k < columns; ++k) to[4 * k * sizes.units] += static_cast<float>(*next++);
    }
  }
  return packed;
}

class RecurrentPlan {
 public:
  RecurrentPlan(Planner& planner, const Operation& operation)
      : operation_(&operation),
        sizes_(RecurrenceOf(operation)),
        steps_(planner.SizesOf(operation.Input())[0]),
        batch_(planner.SizesOf(operation.Input())[1]),
        states_(batch_ * sizes_.directions * sizes_.units) {
    const int64_t units = sizes_.units;
    const bool isSmall = units * sizes_.features <= kMostInlineWeights;
    isProjected_ = Size::FixedIf(isSmall || steps_.IsFixed(), !isSmall && sizes_.steps > 1 ? 1 : 0);
    const bool maySlice = !isSmall && units > 2 * kUnitsPerSlice && CountPhases() == 1;
    const bool isSliced = maySlice && (sizes_.steps == 1 || (units > kMostUnsliced && sizes_.batch < kLargeBatch));
    const bool isFixed = !maySlice || (steps_.IsFixed() && (batch_.IsFixed() || units <= kMostUnsliced));
    span_ = Size::FixedIf(isFixed, isSliced ? kUnitsPerSlice : units);

    // Threads that are left over share a unit's products, if each then has a few.
    const int64_t width = PowerOfTwoFor(span_.Now());
    const int64_t reads = weft::DivideRoundingUp(units + (isSmall ? sizes_.features : 0), 4);
    const int64_t threads = maySlice ? kMostThreads : PowerOfTwoFor(reads > 8 ? width * reads / 2 : width);
    teams_ = {.grid = {batch_ * sizes_.directions * DivideRoundingUp(units, span_), static_cast<int>(threads)},
              .size = Size::FixedIf(isFixed, threads / width),
              .pitch = Size::FixedIf(isFixed, width)};
    const int64_t rounds = CountPhases() * ((reads * weft::DivideRoundingUp(units, width) * width / threads) + 24);
    const int64_t stride = isSliced ? 1 : std::max<int64_t>(kMostRounds / rounds, 1);
    const bool isOneDispatch = isFixed && steps_.IsFixed() && sizes_.steps <= stride;
    const Size projected = steps_ * states_ * isProjected_;
    if (!isOneDispatch || !isProjected_.Is(0)) scratch_ = &planner.Scratch((states_ * 2 + projected) * 4);

    if (!isProjected_.Is(0)) {
      const Size items = DivideRoundingUp(steps_ * batch_, 4) * sizes_.directions * units * isProjected_;
      planner.Dispatch(Grid::Each(items), [&](Kernel& kernel) { EmitProjection(kernel); });
    }
    // Even without steps, the last state is the first.
    for (int64_t first = 0; first < std::max<int64_t>(sizes_.steps, 1); first += stride) {
      planner.Dispatch(teams_.grid, [&](Kernel& kernel) {
        EmitSteps(kernel, Size::FixedIf(isOneDispatch, first),
                  Size::FixedIf(isOneDispatch, std::min(first + stride, sizes_.steps)),
                  Size::FixedIf(isOneDispatch, first / stride % 2));
      });
    }
  }

 private:
  const RecurrentDescriptor& Descriptor() const { return operation_->As<RecurrentDescriptor>(); }
  int64_t CountPhases() const {
    return Descriptor().cell == RecurrentCell::Gru && !Descriptor().linearBeforeReset ? 2 : 1;
  }

  /// Adds the weights' functions, and returns the input's.
  std::string AddReaders(Kernel& kernel) const {
    kernel.Add(kWeights, {{"read", kernel.Reader(kernel.Packed(*operation_, Weights), Lanes::Four)},
                          {"rows", CountRows(sizes_)},
                          {"units", sizes_.units}});
    const Lanes lanes = FourIf(sizes_.features % 4 == 0);
    return AddRowReader(kernel, kernel.Reader(operation_->Input(), lanes), lanes, sizes_.features);
  }

  void EmitProjection(Kernel& kernel) const {
    kernel.Main(kProject, {{"input", AddReaders(kernel)},
                           {"write", kernel.Writer(*scratch_, Lanes::Four)},
                           {"offset", states_ * 2},
                           {"rows", steps_ * batch_},
                           {"columns", sizes_.directions * sizes_.units},
                           {"units", sizes_.units},
                           {"features", sizes_.features}});
  }

  std::string AddCell(Kernel& kernel) const {
    const RecurrentDescriptor& recurrent = Descriptor();
    wgsl::AddMathsFor(kernel, kState);
    kernel.Add(kState, {{"room", RoundUp(sizes_.units, 4)},
                        {"clips", recurrent.clip.has_value()},
                        {"clip", static_cast<float>(recurrent.clip.value_or(0))}});
    constexpr std::array kCells = {kLstm, kGru, kRnn};
    return kernel.AddFunction(kCells.at(static_cast<size_t>(recurrent.cell)),
                              {{"gate", wgsl::AddActivation(kernel, ActivationOf(recurrent, 0))},
                               {"candidate", wgsl::AddActivation(kernel, ActivationOf(recurrent, 1))},
                               {"output", wgsl::AddActivation(kernel, ActivationOf(recurrent, 2))},
                               {"hasPeepholes", operation_->Has(Peepholes)},
                               {"couples", recurrent.coupleGates},
                               {"isLinear", recurrent.linearBeforeReset}});
  }

  /// An expression. The resolver would count a negative length from the end.
  std::string LengthOf(Kernel& kernel) const {
    if (!operation_->Has(Lengths)) return kernel.Fill("$steps", {{"steps", steps_}});
    return kernel.Fill("$resolve(i32(min(u32($read(sequence % $batch).x), 0x7fffffffu)), $limit)",
                       {{"resolve", kernel.IndexResolver(*operation_)},
                        {"read", kernel.Reader(operation_->Input(Lengths), Lanes::One)},
                        {"batch", batch_},
                        {"limit", steps_ + 1}});
  }

  /// Between dispatches, the states take turns in the first two parts of the scratch tensor.
  void EmitSteps(Kernel& kernel, Size first, Size last, Size turn) const {
    const Operation& operation = *operation_;
    const auto reader = [&](size_t slot) {
      return AddReaderOrNothing(kernel, operation.Has(slot) ? &operation.Input(slot) : nullptr, Lanes::One);
    };
    const auto writer = [&](size_t slot) {
      return AddWriterOrNothing(kernel, IsRead(operation, slot) ? &operation.Output(slot) : nullptr, Lanes::One);
    };
    teams_.Declare(kernel, "vec4f");
    kernel.Main(kSteps, {{"input", AddReaders(kernel)},
                         {"next", AddCell(kernel)},
                         {"total", teams_.AddTotal(kernel, "vec4f", AddJoin(kernel, "vec4f", "a + b"))},
                         {"hidden", reader(InitialHidden)},
                         {"cell", reader(InitialCell)},
                         {"length", LengthOf(kernel)},
                         {"writeStep", writer(0)},
                         {"writeHidden", writer(1)},
                         {"writeCell", writer(2)},
                         {"readScratch", AddReaderOrNothing(kernel, scratch_, Lanes::Four)},
                         {"writeScratch", AddWriterOrNothing(kernel, scratch_, Lanes::Four)},
                         {"readOffset", states_ * turn},
                         {"writeOffset", states_ * (1 - turn)},
                         {"projectedOffset", states_ * 2},
                         {"isProjected", isProjected_},
                         {"first", first},
                         {"last", last},
                         {"steps", steps_},
                         {"batch", batch_},
                         {"directions", sizes_.directions},
                         {"sequences", batch_ * sizes_.directions},
                         {"features", sizes_.features},
                         {"featureRows", RoundUp(sizes_.features, 4)},
                         {"units", sizes_.units},
                         {"room", RoundUp(sizes_.units, 4)},
                         {"span", span_},
                         {"slices", DivideRoundingUp(sizes_.units, span_)},
                         {"threads", teams_.grid.threads},
                         {"width", teams_.pitch},
                         {"size", teams_.size},
                         {"phases", CountPhases()},
                         {"isGru", Descriptor().cell == RecurrentCell::Gru},
                         {"isReverse", Descriptor().direction == RecurrentDirection::Reverse}});
  }

  const Operation* operation_;
  Recurrence sizes_;
  Size steps_;
  Size batch_;
  /// The units of all sequences.
  Size states_;
  /// 1 or 0.
  Size isProjected_ = 0;
  /// The units of one workgroup.
  Size span_ = 0;
  Teams teams_;
  const Tensor* scratch_ = nullptr;
};

bool Supports(const Operation& operation) {
  const auto isPacked = [&](size_t slot) { return !operation.Has(slot) || IsConstant(operation, slot); };
  return std::ranges::all_of(kPackedSlots, isPacked) && RecurrenceOf(operation).units <= kMostUnits;
}

/// Lengths need the buffer for faults.
int CountOtherBindings(const Operation& operation) {
  int count = operation.Has(Lengths) ? 1 : 0;
  for (size_t output = 0; output < operation.outputs.size(); ++output) count -= IsRead(operation, output) ? 0 : 1;
  return count;
}

int64_t CountPackedBytes(const Operation& operation, size_t slot) {
  if (std::ranges::count(kPackedSlots, slot) == 0) return static_cast<int64_t>(operation.Input(slot).info.ByteCount());
  const Recurrence sizes = RecurrenceOf(operation);
  return slot == Weights ? 16 * sizes.directions * CountRows(sizes) * sizes.units : 0;
}

double CountReads(const Operation& operation, size_t slot) {
  const Recurrence sizes = RecurrenceOf(operation);
  return static_cast<double>(slot == Input ? sizes.directions * sizes.units
                                           : weft::DivideRoundingUp(sizes.units, kUnitsPerSlice));
}

}  // namespace

extern const Operator kRecurrentOperator = {
    .supports = Supports,
    .acceptsUnknownRank = true,
    .plan = [](Planner& planner, const Operation& operation) { const RecurrentPlan plan(planner, operation); },
    .pack = Pack,
    .countReads = CountReads,
    .takesChain = false,
    .extraBindings = 1,
    .countOtherBindings = CountOtherBindings,
    .countPackedBytes = CountPackedBytes};

}  // namespace weft::gpu
