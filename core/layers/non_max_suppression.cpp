#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "graph/operation.h"
#include "layers/ordering.h"

namespace weft {
namespace {

struct Box {
  Box(const double* values, bool centered) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const double a = values[axis];
      const double b = values[axis + 2];
      low[axis] = centered ? a - (b / 2) : std::min(a, b);
      high[axis] = centered ? a + (b / 2) : std::max(a, b);
    }
  }

  double Overlap(const Box& other) const {
    double area = 1;
    for (size_t axis = 0; axis < 2; ++axis) {
      area *= std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0);
    }
    return area;
  }

  /// Rounded as the threshold is in a file, so that an overlap of exactly that much is kept.
  float IntersectionOverUnion(const Box& other) const {
    const double shared = Overlap(other);
    return shared > 0 ? static_cast<float>(shared / (Overlap(*this) + other.Overlap(other) - shared)) : 0;
  }

  std::array<double, 2> low{};
  std::array<double, 2> high{};
};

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
    Ints candidates;
    for (int64_t i = 0; i < shape[2]; ++i) {
      if (scores[i] > suppression.scoreThreshold) candidates.push_back(i);
    }
    const auto isBefore = [&](size_t a, size_t b) { return scores[candidates[a]] > scores[candidates[b]]; };
    std::vector<Box> kept;
    for (const size_t position : SortedPositions(candidates.size(), candidates.size(), isBefore)) {
      if (std::ssize(kept) >= suppression.maxPerClass) break;
      const Box box(boxes.data() + (((at[0] * shape[2]) + candidates[position]) * 4), suppression.centered);
      const auto hides = [&](const Box& other) {
        return box.IntersectionOverUnion(other) > static_cast<float>(suppression.iouThreshold);
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      for (const int64_t index : {at[0], at[1], candidates[position]}) selected.push_back(index);
    }
  }
  operation.Output() = MakeTensor({.shape = {std::ssize(selected) / 3, 3}, .type = DataType::Int64}, selected);
}

}  // namespace

const LayerDefinition kNonMaxSuppressionLayer = {
    .inputs = "boxes, scores, maxPerClass?, iouThreshold?, scoreThreshold?",
    .inferTypes = InferTypes,
    .inferShapes = InferShapes,
    .compute = Compute,
    .allocatesOutputs = true};

}  // namespace weft
