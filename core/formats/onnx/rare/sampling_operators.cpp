// Random choices, made of uniform noise.
#include <bit>

#include "formats/onnx/operators.h"
#include "formats/onnx/random.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;

Value FloatInput(const Node& node) {
  Require(IsFloat(TypeOf(node.Input())), "the input must hold floats, but is ", node.Input()->GetTensorInfo());
  return node.Cast(node.Input(), DataType::Float32);
}

Value Bernoulli(Node& node) {
  Value chances = FloatInput(node);
  Value isOne = node.Compare(Less, node.Add(NoiseOf(node), chances), chances);
  return node.Cast(isOne, node.GetType("dtype", TypeOf(node.Input())));
}

/// A sample is the number of classes whose running total of chances is below its noise, which a binary search finds.
Value Multinomial(Node& node) {
  Value logits = FloatInput(node);
  Require(RankOf(logits) == 2, "the input must have 2 axes, but is ", logits->GetTensorInfo());
  const DataType type = node.GetType("dtype", DataType::Int32);
  Require(type == DataType::Int32 || type == DataType::Int64, "the result must be int32 or int64, but is ", type);
  const int64_t count = node.GetInt("sample_size", 1);
  Require(count > 0, "the sample_size can't be ", count);

  Value chances = node.Cast(node.Add(SoftmaxDescriptor{}, logits), DataType::Float64);
  Value totals = node.Add(CumulativeDescriptor{.axis = 1}, chances);
  Value samples = node.Fill(node.Join({node.Size(logits, 0), node.List({count})}), 0, DataType::Int64);
  Value noise = node.Cast(node.Add(NoiseOf(node), samples), DataType::Float64);
  // Scaled by the last total, so that no rounding leads past the last class that has a chance.
  Value targets = node.Times(noise, node.Gather(totals, node.List({-1}), 1));
  Value last = node.Minus(node.Size(logits, 1), 1);
  const int64_t most = SizeAt(logits, 1) != kOpen ? SizeAt(logits, 1) : kMaxTensorBytes / int64_t{sizeof(double)};
  for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most))); step > 0; step /= 2) {
    Value probes = node.Binary(BinaryOperation::Minimum, node.Plus(samples, step - 1), last);
    Value below = node.Compare(Less, node.Add(GatherNdDescriptor{Indexing::AlongAxis, 1}, totals, probes), targets);
    samples = node.Select(below, node.Plus(samples, step), samples);
  }
  return node.Cast(samples, type);
}

constexpr Lowering kLowerings[] = {
    {"Bernoulli", Bernoulli},
    {"Multinomial", Multinomial},
};

}  // namespace

std::span<const Lowering> SamplingLowerings() { return kLowerings; }

}  // namespace weft::onnx
