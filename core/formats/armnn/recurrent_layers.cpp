#include "formats/armnn/node.h"
#include "formats/common/lstm.h"

namespace weft::armnn {
namespace {

using common::Lstm;
using Parts = std::array<const ConstTensor*, Lstm::PartCount>;

template <class Entry>
Parts PartsOf(const Entry& entry) {
  const auto& f = Present(entry.fields());
  const auto& t = Present(entry.tensors());
  Require(f.is_coupled() == (t.input_weights() == nullptr) && f.has_peepholes() == (t.forget_peephole() != nullptr) &&
              f.has_projection() == (t.projection() != nullptr) && f.is_normalized() == (t.forget_norm() != nullptr),
          "its tensors don't match its flags");
  return {t.input_weights(),    t.forget_weights(),  t.cell_weights(),     t.output_weights(), t.input_recurrent(),
          t.forget_recurrent(), t.cell_recurrent(),  t.output_recurrent(), t.input_peephole(), t.forget_peephole(),
          t.output_peephole(),  t.input_bias(),      t.forget_bias(),      t.cell_bias(),      t.output_bias(),
          t.projection(),       t.projection_bias(), t.input_norm(),       t.forget_norm(),    t.cell_norm(),
          t.output_norm()};
}

Values Run(const Node& node, Lstm lstm, const Parts& parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] == nullptr) continue;
    Stored tensor = node.Load(parts[i]);
    const ConstTensor* norm =
        i >= Lstm::Biases && i < Lstm::Projection ? parts[i - Lstm::Biases + Lstm::NormScales] : nullptr;
    // Whatever it declares, an integer bias after a normalization has 10 more bits than that one's scales.
    if (norm != nullptr) tensor.info.quantization = {{Present(norm->info()).scale() / 1024}, {0}};
    lstm.tensors[i] = node.ToFloat(tensor);
  }
  const Stored& hidden = node.RawInput(1);
  const Stored& cell = node.RawInput(2);
  const Values state = {node.Input(1), node.Input(2)};
  if (hidden.info.type == DataType::Int8) lstm.hiddenSteps = hidden.info.quantization;
  if (cell.info.type == DataType::Int16) lstm.LimitCell(cell.info.quantization.scales[0]);
  if (node.kind == Kind::UnidirectionalSequenceLstm) return RunLstm(node, lstm, node.Input(), state[0], state[1]);
  Values results = RunLstm(node, lstm, node.Unsqueeze(node.Input(), 0), state[0], state[1]);
  results[2] = results[0];
  return results;
}

}  // namespace

Values LowerRecurrentLayer(const Node& node) {
  if (node.kind == Kind::QLstm) {
    const auto& f = node.Fields<QLstmEntry>();
    return Run(node, {.cellClip = f.cell_clip(), .projectionClip = f.projection_clip()},
               PartsOf(node.Entry<QLstmEntry>()));
  }
  if (node.kind != Kind::Lstm && node.kind != Kind::UnidirectionalSequenceLstm) return {};
  const auto& f = node.Fields<LstmEntry>();
  const Lstm lstm{.activation = f.activation(),
                  .cellClip = f.cell_clip(),
                  .projectionClip = f.projection_clip(),
                  .isTimeMajor = node.kind == Kind::Lstm || f.is_time_major()};
  Values results = Run(node, lstm, PartsOf(node.Entry<LstmEntry>()));
  if (node.kind == Kind::Lstm) {
    // The first output is Arm NN's working memory.
    Value shape = node.Times(node.Sizes(results[1]), node.List({1, f.is_coupled() ? 3 : 4}));
    results.insert(results.begin(), node.Fill(shape, 0, DataType::Float32));
  }
  // Early sequence layers didn't give their states.
  return node.outputInfos.size() == 1 ? Values{results.back()} : results;
}

}  // namespace weft::armnn
