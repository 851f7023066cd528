#include <algorithm>

#include "formats/tflite/quantization.h"
#include "graph/quantizing.h"

namespace weft::tflite {

std::vector<Value> LowerLstm(const Node& node, common::Lstm lstm) {
  constexpr size_t kHidden = 18;
  constexpr size_t kCell = 19;
  Require(node.inputs.size() > kCell && node.inputTensors[kHidden] != nullptr && node.inputTensors[kCell] != nullptr,
          "its states are missing");
  for (size_t i = 0; i < lstm.tensors.size(); ++i) lstm.tensors[i] = node.OptionalInput(i + (i + 1 < kHidden ? 1 : 3));
  const auto stepsOf = [&](size_t input, DataType type) {
    weft::Quantization steps = QuantizationOf(*node.inputTensors[input]);
    CheckQuantization(steps, type, NameOf(*node.inputTensors[input]));
    return steps;
  };
  if (TypeOf(*node.inputTensors[kHidden]) == DataType::Int8) lstm.hiddenSteps = stepsOf(kHidden, DataType::Int8);
  if (TypeOf(*node.inputTensors[kCell]) == DataType::Int16) {
    for (const double scale : stepsOf(kCell, DataType::Int16).scales) lstm.LimitCell(scale);
  }
  const std::vector<Value> last =
      common::RunLstm(node, lstm, node.Input(), node.OptionalInput(kHidden), node.OptionalInput(kCell));
  std::vector<Value> results = {last[2]};
  for (const size_t state : {kHidden, kCell}) {
    if (!node.inputTensors[state]->is_variable() || node.OptionalInput(state) == nullptr) continue;
    results.push_back(node.Reshape(last[state - kHidden], node.InputShape(state)));
  }
  return results;
}

namespace {

std::vector<Value> SequenceLstm(const Node& node) {
  const auto& options = node.GetOptions<SequenceLstmOptions>();
  if (options.is_diagonal()) Fail(ErrorCode::Unsupported, "diagonal recurrent weights are not supported");
  return LowerLstm(node, {.activation = static_cast<int64_t>(options.activation()),
                          .cellClip = options.cell_clip(),
                          .projectionClip = options.projection_clip(),
                          .isTimeMajor = options.time_major()});
}

Value ReverseSequence(const Node& node) {
  const auto& options = node.GetOptions<ReverseSequenceOptions>();
  return common::ReverseSequence(node, node.Input(), node.Input(1), options.batch_axis(), options.axis());
}

/// The real and the imaginary part.
std::vector<Value> RealFourier(const Node& node) {
  const Ints lengths = node.InputInts(1, 2);
  Require(lengths[0] > 0 && lengths[1] > 0, "the lengths must be positive, but are ", lengths);
  Value spectrum =
      node.Add(FourierDescriptor{.length = lengths[1], .oneSided = true}, node.Unsqueeze(node.Input(), -1));
  if (lengths[0] > 1 || SizeAt(spectrum, -3) != 1) spectrum = node.Add(FourierDescriptor{-3, lengths[0]}, spectrum);
  const auto part = [&](int64_t index) { return node.Squeeze(node.Slice(spectrum, -1, index, index + 1), -1); };
  return {part(0), part(1)};
}

Value ComplexAbs(const Node& node) {
  const auto square = [&](size_t part) { return node.Unary(UnaryOperation::Square, node.Input(part)); };
  return node.Unary(UnaryOperation::Sqrt, node.Plus(square(0), square(1)));
}

constexpr Lowering kLowerings[] = {
    {"COMPLEX_ABS", ComplexAbs},
    {"IMAG", [](const Node& node) { return node.Input(1); }},
    {"REAL", [](const Node& node) { return node.Input(0); }},
    {"REVERSE_SEQUENCE", ReverseSequence},
    {"RFFT2D", nullptr, RealFourier},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", nullptr, SequenceLstm, Lowering::Sequence},
};

}  // namespace

std::span<const Lowering> SequenceLowerings() { return kLowerings; }

}  // namespace weft::tflite
