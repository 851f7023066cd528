#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "base/numbers.h"
#include "graph/operation.h"
#include "layers/ordering.h"

namespace weft {
namespace {

/// The low ones, and the high ones negated.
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
  [[gnu::always_inline]] bool MayTouch(Edges other) const {
    const Edges far = -__builtin_shufflevector(edges, edges, 2, 3, 0, 1);
    const auto apart = std::bit_cast<std::array<uint64_t, 2>>(other > far);
    return (apart[0] | apart[1]) == 0;
  }

  Edges edges{};
  std::array<double, 2> low{};
  std::array<double, 2> high{};
  double area = 0;
};

/// The boxes that are kept, in strips by their first coordinate. Exporters suppress all classes at once by moving each
/// one's boxes apart, so a candidate touches few strips.
class KeptBoxes {
 public:
  KeptBoxes(size_t strips, double extent) : strips_(strips), stripsPerUnit_(static_cast<double>(strips) / extent) {}

  void Add(const Box& box) {
    Strip& strip = strips_[StripAt(box.low[0])];
    longest_ = std::max(longest_, box.high[0] - box.low[0]);
    strip.edges = box.edges < strip.edges ? box.edges : strip.edges;
    strip.boxes.push_back(box);
  }

  /// Not inlined, since an engine swaps in optimized code only between calls.
  [[gnu::noinline]] bool Hide(const Box& box, float threshold) const {
    // The strip before allows for rounding.
    const size_t first = std::max<size_t>(StripAt(box.low[0] - longest_), 1) - 1;
    for (size_t i = first, last = StripAt(box.high[0]); i <= last; ++i) {
      const Strip& strip = strips_[i];
      if (!box.MayTouch(strip.edges)) continue;
      for (const Box *other = strip.boxes.data(), *end = other + strip.boxes.size(); other != end; ++other) {
        if (box.MayTouch(other->edges) && box.IntersectionOverUnion(*other) > threshold) return true;
      }
    }
    return false;
  }

 private:
  struct Strip {
    Edges edges = Edges{} + std::numeric_limits<float>::infinity();
    std::vector<Box> boxes;
  };

  size_t StripAt(double place) const {
    return static_cast<size_t>(
        std::clamp<int64_t>(TruncateToInteger(place * stripsPerUnit_), 0, std::ssize(strips_) - 1));
  }

  std::vector<Strip> strips_;
  double stripsPerUnit_;
  /// Along the first coordinate.
  double longest_ = 0;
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
  const auto threshold = static_cast<float>(suppression.iouThreshold);
  // Below 0, a box hides even those that it doesn't touch.
  const int64_t most = std::min<int64_t>(suppression.maxPerClass, threshold < 0 ? 1 : shape[2]);
  double extent = 0;
  for (const double value : boxes) extent = std::max(extent, value);
  Ints selected;
  const double* scores = allScores.data();
  for (Indexer at({shape[0], shape[1]}); at && shape[2] > 0; ++at, scores += shape[2]) {
    // A heap, since few of the candidates are ever reached. Its top is the highest score, and of those the first.
    std::vector<Ranked> candidates;
    for (size_t i = 0; std::cmp_less(i, shape[2]); ++i) {
      if (scores[i] > suppression.scoreThreshold) candidates.push_back({SortKeyOf(scores[i]), ~i});
    }
    std::ranges::make_heap(candidates, std::less());
    constexpr size_t kBoxesPerStrip = 32;
    KeptBoxes kept((std::min(candidates.size(), static_cast<size_t>(most)) / kBoxesPerStrip) + 1, extent);
    for (int64_t count = 0; !candidates.empty() && count < most; candidates.pop_back()) {
      std::ranges::pop_heap(candidates, std::less());
      const auto candidate = static_cast<int64_t>(~candidates.back().position);
      const Box box(boxes.data() + (((at[0] * shape[2]) + candidate) * 4), suppression.centered);
      if (kept.Hide(box, threshold)) continue;
      kept.Add(box);
      ++count;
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
