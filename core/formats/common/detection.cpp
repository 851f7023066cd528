#include "formats/common/detection.h"

#include <algorithm>
#include <cmath>

namespace weft::common {
namespace {

/// From offsets against anchors of (y, x, height, width) to [1, boxes, 4] corners.
Value Decode(const Composer& c, Value encodings, Value anchors, const Reals& scales) {
  const auto half = [&](Value boxes, int64_t start) { return c.Slice(boxes, -1, start, start + 2); };
  Value divisors = c.Constant(MakeTensor({.shape = {4}}, scales));
  const auto offsets = [&](int64_t start) { return c.Over(half(encodings, start), half(divisors, start)); };
  Value center = c.Plus(c.Times(offsets(0), half(anchors, 2)), half(anchors, 0));
  Value reach = c.Times(c.Unary(UnaryOperation::Exp, offsets(2)), c.Times(half(anchors, 2), 0.5));
  return c.Add(ConcatDescriptor{-1}, c.Minus(center, reach), c.Plus(center, reach));
}

}  // namespace

Value FitRows(const Composer& composer, Value input, int64_t rows) {
  Shape shape = input->GetTensorInfo().shape;
  shape[static_cast<size_t>(PositionOf(input, 0))] = rows;
  Value padded = composer.Add(PadDescriptor{.before = {0}, .after = {rows}, .axes = {0}}, input);
  return composer.Reshape(composer.Slice(padded, 0, 0, rows), shape);
}

Values Detect(const Composer& composer, const Detection& detection, Value encodings, Value scores, Value anchors) {
  const Composer& c = composer;
  const Shape& shape = FixedShape(scores, 3);
  const int64_t most = detection.maxDetections;
  Require(
      shape[0] == 1 && (detection.classes == shape[2] || detection.classes == shape[2] - 1) && detection.classes > 0,
      "the scores must be [1, boxes, classes] for ", detection.classes, " classes, but are ", shape);
  Require(most > 0 && detection.classesPerDetection > 0, "it must allow at least one detection, of one class");
  const int64_t rows = CheckedMultiply(most, detection.classesPerDetection);
  Value boxes = Decode(c, encodings, anchors, detection.scales);
  // A first class beyond their number is the background.
  scores = c.Slice(scores, 2, shape[2] - detection.classes, shape[2]);

  Value ranked = detection.isPerClass ? c.Transpose(scores, {0, 2, 1})
                                      : c.Reshape(c.Reduce(ReduceOperation::Max, scores, {2}), Shape{1, 1, shape[1]});
  const int64_t limit = detection.isPerClass ? detection.detectionsPerClass : most;
  // Here a score of exactly the threshold is kept.
  const float threshold = std::nextafter(detection.scoreThreshold, -INFINITY);
  Value kept = c.Add(NonMaxSuppressionDescriptor{limit, detection.iouThreshold, threshold}, boxes, ranked);
  Value count = c.Binary(BinaryOperation::Minimum, c.Size(kept, 0), most);

  // The best scores and their classes, and below the boxes, with a row for each detection.
  Values best;
  int64_t columns = 1;
  if (detection.isPerClass) {
    const PadDescriptor spare{.before = {0}, .after = {most}, .axes = {0}};
    PadDescriptor lowest = spare;
    lowest.value = -INFINITY;
    best = OutputsOf(c.AddLayer(TopKDescriptor{most}, {c.Add(lowest, c.Add(GatherNdDescriptor{}, ranked, kept))}));
    kept = c.Gather(c.Add(spare, kept), best[1]);
    best[1] = c.Gather(kept, 1, 1);
  } else {
    kept = FitRows(c, kept, most);
  }
  Value chosen = c.Gather(kept, 2, 1);
  if (!detection.isPerClass) {
    columns = std::min(detection.classesPerDetection, detection.classes);
    best = OutputsOf(c.AddLayer(TopKDescriptor{columns}, {c.Gather(scores, chosen, 1)}));
  }

  Value isFound = c.Reshape(c.Compare(ComparisonOperation::Less, c.Count(most), count), Shape{most, 1, 1});
  const auto finish = [&](Value values, const Shape& result) {
    const int64_t width = Volume(result, 2);
    values = c.Select(isFound, c.Reshape(c.Cast(values, DataType::Float32), Shape{most, -1, width}), 0);
    values = c.Add(BroadcastDescriptor{{most, columns, width}}, values);
    const int64_t spare = detection.classesPerDetection - columns;
    const Ints after = detection.isPerClass ? Ints{rows - most, 0, 0} : Ints{0, spare, 0};
    return c.Reshape(c.Add(PadDescriptor{.before = {0, 0, 0}, .after = after}, values), result);
  };
  return {finish(c.Gather(boxes, chosen, 1), {1, rows, 4}), finish(best[1], {1, rows}), finish(best[0], {1, rows}),
          c.Cast(count, DataType::Float32)};
}

}  // namespace weft::common
