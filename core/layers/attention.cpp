#include "layers/attention.h"

#include <cmath>
#include <limits>

#include "base/numbers.h"

namespace weft {
namespace {

constexpr size_t kRank = 4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
enum Axis : uint8_t { Batch, Head, Row, Column };

Ints Checked(const Ints& permutation) {
  if (permutation.empty()) return AllAxes(kRank);
  Require(InvertPermutation(permutation).size() == kRank && permutation.back() == Column, "the permutation ",
          permutation, " must have four axes and leave the features last");
  return permutation;
}

Ints PermutationOfInput(const Operation& operation, size_t input) {
  const auto& attention = operation.As<AttentionDescriptor>();
  const Ints* permutations[] = {&attention.queryPermutation, &attention.keyPermutation, &attention.valuePermutation};
  return Checked(*permutations[input]);
}

Shape LogicalShape(const Operation& operation, size_t input) {
  Require(operation.InputShape(input).size() == kRank, "input ", input, " must have four axes, but is ",
          operation.Input(input).info);
  return Permuted(operation.InputShape(input), PermutationOfInput(operation, input));
}

/// The query's shape, broadcast against the other inputs. An open size among those doesn't make a fixed 1 open.
Shape BroadcastQuery(const Operation& operation) {
  Shape query = LogicalShape(operation, 0);
  for (size_t input = 1; input <= 3 && operation.Has(input); ++input) {
    Shape other = input < 3 ? LogicalShape(operation, input) : operation.InputShape(input);
    if (other.size() < kRank) other.insert(other.begin(), kRank - other.size(), 1);
    for (size_t axis = 0; axis <= (input < 3 ? Head : Row); ++axis) {
      if (query[axis] == 1 && other[axis] != kOpen) query[axis] = other[axis];
    }
  }
  return query;
}

void InferTypes(Operation& operation) {
  const DataType type = operation.InputType();
  Require(IsFloat(type), "the query must hold floats, but is ", operation.Input().info);
  const bool hasNarrowCache = type == DataType::Float32 && operation.InputType(1) == DataType::Float16 &&
                              operation.InputType(2) == DataType::Float16;
  for (size_t input = hasNarrowCache ? 3 : 1; input < operation.inputs.size(); ++input) {
    if (!operation.Has(input) || (input >= 3 && operation.InputType(input) == DataType::Float32)) continue;
    Require(operation.InputType(input) == type, "input ", input, " must be ", type, " like the query, but is ",
            operation.InputType(input));
  }
}

void InferShapes(Operation& operation) {
  const auto& attention = operation.As<AttentionDescriptor>();
  const Shape query = BroadcastQuery(operation);
  const Shape key = LogicalShape(operation, 1);
  const Shape value = LogicalShape(operation, 2);
  const auto fits = [](int64_t size, int64_t whole) { return size == 1 || MayBeEqual(size, whole); };
  const int64_t groups = key[Head] == 1 ? value[Head] : key[Head];
  const bool formsGroups = MayBeEqual(query[Head], groups) || (groups > 0 && query[Head] % groups == 0);
  const bool hasEachKey = MayBeEqual(key[Row], value[Row]) || (key[Row] == 1 && operation.Has(3));
  Require(fits(key[Batch], query[Batch]) && fits(value[Batch], query[Batch]) && formsGroups &&
              fits(value[Head], groups) && hasEachKey && MayBeEqual(query[Column], key[Column]),
          "as [batch, heads, sequence, features], the query ", query, ", key ", key, " and value ", value,
          " don't fit together");
  Require(attention.softcap >= 0, "softcap can't be negative, but is ", attention.softcap);
  if (operation.Has(3)) {
    const Shape& mask = operation.InputShape(3);
    const Shape scores = {query[Batch], query[Head], query[Row], value[Row]};
    Require(mask.size() <= kRank && std::equal(mask.rbegin(), mask.rend(), scores.rbegin(), fits), "the mask, ",
            operation.Input(3).info, ", must broadcast to the scores, ", scores);
  }
  if (operation.Has(4)) {
    Require(operation.InputShape(4).size() == 1 && fits(operation.InputShape(4)[0], query[Head]), "the sinks, ",
            operation.Input(4).info, ", must be one for each head, or one for all");
  }
  operation.SetShape(
      Permuted({query[Batch], query[Head], query[Row], value[Column]}, Checked(attention.outputPermutation)));
}

AttentionLayout::Strides LogicalStrides(const Shape& shape, const Ints& permutation) {
  const Ints strides = Permuted(BroadcastStrides(shape, kRank), permutation);
  return {strides[Batch], strides[Head], strides[Row], strides[Column]};
}

/// A cache's spare room is read too, so that its strides hold for the copy.
Reals ReadWithRoom(const Tensor& tensor) {
  return Read<double>(Tensor::ViewOf({.shape = tensor.LaidOutShape(), .type = tensor.info.type}, tensor.Data()));
}

void Compute(Operation& operation) {
  const AttentionLayout layout = AttentionLayoutOf(operation);
  const auto& attention = operation.As<AttentionDescriptor>();
  const Reals queries = Read<double>(operation.Input(0));
  const Reals keys = ReadWithRoom(operation.Input(1));
  const Reals values = ReadWithRoom(operation.Input(2));
  const Reals mask = operation.Has(3) ? Read<double>(operation.Input(3)) : Reals{0};
  const Reals sinks = operation.Has(4) ? Read<double>(operation.Input(4)) : Reals{-kInfinity};
  const bool isDouble = operation.InputType() == DataType::Float64;
  Reals output(operation.Output().info.ElementCount());
  if (output.empty()) return;

  for (Indexer at({layout.batch, layout.heads, layout.queries}); at; ++at) {
    const int64_t group = at[Head] / layout.headsPerGroup;
    const auto offset = [&](const AttentionLayout::Strides& strides, int64_t head, int64_t row, int64_t column) {
      return static_cast<size_t>((at[Batch] * strides.batch) + (head * strides.head) + (row * strides.row) +
                                 (column * strides.column));
    };
    Reals scores;
    const auto maskAt = [&](int64_t key) { return mask[offset(layout.mask, at[Head], at[Row], key)]; };
    const double sink = sinks[static_cast<size_t>(at[Head] * layout.sinkStride)];
    double largest = sink;
    for (int64_t key = 0; key < layout.CountVisibleKeys(at[Row]); ++key) {
      double score = 0;
      for (int64_t i = 0; i < layout.features; ++i) {
        score += queries[offset(layout.query, at[Head], at[Row], i)] * keys[offset(layout.key, group, key, i)];
      }
      score *= layout.scale;
      if (attention.softcap > 0) score = attention.softcap * std::tanh(score / attention.softcap);
      if (maskAt(key) <= kReplacingMask || (maskAt(key) <= kHidingMask && !(score < kInfinity))) score = 0;
      score += maskAt(key);
      // In float32 a mask of -1e9 swamps the score, so a row that is wholly hidden weighs its keys alike.
      if (!isDouble && maskAt(key) <= kHidingMask) score = static_cast<float>(score);
      largest = Maximum(largest, scores.emplace_back(score));
    }
    double sum = std::exp(sink - largest);
    for (double& score : scores) sum += score = std::exp(score - largest);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      const double weight = attention.safeSoftmax && std::isnan(sum) ? 0 : scores[static_cast<size_t>(key)] / sum;
      if (weight == 0 && maskAt(key) <= kHidingMask) continue;
      for (int64_t i = 0; i < layout.valueFeatures; ++i) {
        output[offset(layout.output, at[Head], at[Row], i)] += weight * values[offset(layout.value, group, key, i)];
      }
    }
  }
  Write(operation.Output(), output);
}

int64_t CountMultiplyAdds(const Operation& operation) {
  const AttentionLayout layout = AttentionLayoutOf(operation);
  return Volume(Shape{layout.batch, layout.heads, layout.queries, layout.keys, layout.features + layout.valueFeatures});
}

}  // namespace

AttentionLayout AttentionLayoutOf(const Operation& operation) {
  const auto& attention = operation.As<AttentionDescriptor>();
  const Shape query = BroadcastQuery(operation);
  const Shape value = LogicalShape(operation, 2);
  const int64_t groups = std::max<int64_t>({LogicalShape(operation, 1)[Head], value[Head], 1});
  const auto stridesOf = [&](size_t input) {
    return LogicalStrides(operation.Input(input).LaidOutShape(), PermutationOfInput(operation, input));
  };
  int64_t reach = value[Row];
  if (attention.causal != CausalMask::None) reach = attention.causal == CausalMask::End ? value[Row] - query[Row] : 0;
  return {.batch = query[Batch],
          .heads = query[Head],
          .headsPerGroup = std::max<int64_t>(query[Head] / groups, 1),
          .queries = query[Row],
          .keys = value[Row],
          .features = query[Column],
          .valueFeatures = value[Column],
          .scale = attention.scale.value_or(1 / std::sqrt(static_cast<double>(query[Column]))),
          .reach = reach,
          .query = stridesOf(0),
          .key = stridesOf(1),
          .value = stridesOf(2),
          .mask = LogicalStrides(operation.Has(3) ? operation.InputShape(3) : Shape{}, AllAxes(kRank)),
          .output = LogicalStrides(operation.OutputShape(), InvertPermutation(Checked(attention.outputPermutation))),
          .sinkStride = operation.Has(4) && operation.InputShape(4)[0] != 1 ? 1 : 0};
}

const LayerDefinition kAttentionLayer = {.inputs = "query, key, value, mask?, sinks?",
                                         .inferTypes = InferTypes,
                                         .inferShapes = InferShapes,
                                         .compute = Compute,
                                         .countMultiplyAdds = CountMultiplyAdds};

}  // namespace weft
