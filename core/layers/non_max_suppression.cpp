#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/numbers.h"
#include "graph/operation.h"
#include "layers/ordering.h"

namespace weft {
namespace {

using Edges = float __attribute__((vector_size(16)));

struct Box {
  Box(const double* values, bool centered) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const double a = values[axis];
      const double b = values[axis + 2];
      low[axis] = centered ? a - (b / 2) : std::min(a, b);
      high[axis] = centered ? a + (b / 2) : std::max(a, b);
    }
    area = Overlap(*this);
    edges = Edges{static_cast<float>(low[0]), static_cast<float>(low[1]), -static_cast<float>(high[0]),
                  -static_cast<float>(high[1])};
  }

  double Overlap(const Box& other) const {
    double shared = 1;
    for (size_t axis = 0; axis < 2; ++axis) {
      shared *= std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0);
    }
    return shared;
  }

  /// Rounded as the threshold is in a file, so that an overlap of exactly that much is kept.
  float IntersectionOverUnion(const Box& other) const {
    const double shared = Overlap(other);
    return shared > 0 ? static_cast<float>(shared / (area + other.area - shared)) : 0;
  }

  /// Most pairs lie apart, which one comparison of vectors tells. Rounding to floats keeps the edges in order.
  [[gnu::always_inline]] bool MayTouch(const Box& other) const {
    const Edges far = -__builtin_shufflevector(edges, edges, 2, 3, 0, 1);
    const auto apart = std::bit_cast<std::array<uint64_t, 2>>(other.edges > far);
    return (apart[0] | apart[1]) == 0;
  }

  Edges edges{};
  std::array<double, 2> low{};
  std::array<double, 2> high{};
  double area = 0;
};

/// A function of its own, since an engine swaps in optimized code only between calls.
[[gnu::noinline]] bool IsHidden(const Box& box, std::span<const Box> kept, float threshold) {
  if (threshold < 0) return !kept.empty();
  for (const Box *other = kept.data(), *end = other + kept.size(); other != end; ++other) {
    if (box.MayTouch(*other) && box.IntersectionOverUnion(*other) > threshold) return true;
  }
  return false;
}

void InferTypes(Operation& operation) {
  RequireSameFloatTypes(operation);
  operation.Output().info = {.shape = {kOpen, 3}, .type = DataType::Int64};
}

void InferShapes(Operation& operation) {
  const Shape& boxes = operation.InputShape(0);
  const Shape& scores = operation.InputShape(1);
  Require(boxes.size() == 3 && scores.size() == 3 && MayBeEqual(boxes[0], scores[0]) &&
              MayBeEqual(boxes[1], scores[2]) && MayBeEqual(boxes[2], 4),
          "the boxes must be [batch, boxes, 4] and the scores [batch, classes, boxes], but they are ",
          operation.Input(0).info, " and ", operation.Input(1).info);
}

void Compute(Operation& operation) {
  const auto& suppression = operation.As<NonMaxSuppressionDescriptor>();
  const Reals boxes = Read<double>(operation.Input(0));
  const Reals allScores = Read<double>(operation.Input(1));
  const Shape& shape = operation.InputShape(1);
  Ints selected;
  const double* scores = allScores.data();
  for (Indexer at({shape[0], shape[1]}); at && shape[2] > 0; ++at, scores += shape[2]) {
    // A heap, since few of the candidates are ever reached. Its top is the highest score, and of those the first.
    std::vector<Ranked> candidates;
    for (size_t i = 0; std::cmp_less(i, shape[2]); ++i) {
      if (scores[i] > suppression.scoreThreshold) candidates.push_back({SortKeyOf(scores[i]), ~i});
    }
    std::ranges::make_heap(candidates, std::less());
    std::vector<Box> kept;
    for (; !candidates.empty() && std::ssize(kept) < suppression.maxPerClass; candidates.pop_back()) {
      std::ranges::pop_heap(candidates, std::less());
      const auto candidate = static_cast<int64_t>(~candidates.back().position);
      const Box box(boxes.data() + (((at[0] * shape[2]) + candidate) * 4), suppression.centered);
      if (IsHidden(box, kept, static_cast<float>(suppression.iouThreshold))) continue;
      kept.push_back(box);
      for (const int64_t index : {at[0], at[1], candidate}) selected.push_back(index);
    }
  }
  operation.Output() = MakeTensor({.shape = {std::ssize(selected) / 3, 3}, .type = DataType::Int64}, selected);
}

int64_t CountOverlaps(const Operation& operation) {
  const Shape& scores = operation.InputShape(1);
  return Volume(scores) * std::clamp<int64_t>(operation.As<NonMaxSuppressionDescriptor>().maxPerClass, 0, scores[2]);
}

}  // namespace

const LayerDefinition kNonMaxSuppressionLayer = {
    .inputs = "boxes, scores, maxPerClass?, iouThreshold?, scoreThreshold?",
    .inferTypes = InferTypes,
    .inferShapes = InferShapes,
    .compute = Compute,
    .allocatesOutputs = true,
    .countExtraWork = CountOverlaps};

}  // namespace weft
