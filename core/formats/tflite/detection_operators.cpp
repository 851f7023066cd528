#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "formats/common/detection.h"
#include "formats/tflite/node.h"

namespace weft::tflite {
namespace {

/// Flattened, so that the checks of the kind leave out FlexBuffers' code for parsing text.
[[gnu::flatten, gnu::noinline]] double NumberAt(const flexbuffers::Map& options, const char* key,
                                                std::optional<double> fallback = {}) {
  const flexbuffers::Reference value = options[key];
  if (value.GetType() == flexbuffers::FBT_FLOAT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_INT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_UINT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_BOOL) return value.AsBool() ? 1 : 0;
  Require(value.IsNull() && fallback, "the option ", key, " must be a number");
  return fallback.value_or(0);
}

std::vector<Value> DetectionPostProcess(const Node& node) {
  // Real ones take a few hundred bytes. Verifying can take time by the square of the size.
  constexpr size_t kMostBytes = 2048;
  Require(node.customOptions.size() <= kMostBytes, "its options can have at most ", kMostBytes, " bytes");
  // A copy is aligned.
  const auto* first = reinterpret_cast<const uint8_t*>(node.customOptions.data());
  const std::vector<uint8_t> bytes(first, first + node.customOptions.size());
  Require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size()), "its options are damaged");
  const flexbuffers::Map options = flexbuffers::GetRoot(bytes).AsMap();
  common::Detection detection{.maxDetections = TruncateToInteger(NumberAt(options, "max_detections")),
                              .classesPerDetection = TruncateToInteger(NumberAt(options, "max_classes_per_detection")),
                              .detectionsPerClass = TruncateToInteger(NumberAt(options, "detections_per_class", 100)),
                              .classes = TruncateToInteger(NumberAt(options, "num_classes")),
                              .scoreThreshold = static_cast<float>(NumberAt(options, "nms_score_threshold")),
                              .iouThreshold = static_cast<float>(NumberAt(options, "nms_iou_threshold")),
                              .isPerClass = NumberAt(options, "use_regular_nms", 0) != 0};
  for (const char* key : {"y_scale", "x_scale", "h_scale", "w_scale"})
    detection.scales.push_back(NumberAt(options, key));
  return common::Detect(node, detection, node.Input(0), node.Input(1), node.Input(2));
}

double KnownInput(const Node& node, size_t index) {
  const std::optional<double> value = common::KnownScalar(node.Input(index));
  if (!value) Fail(ErrorCode::Unsupported, "input ", index, " must be one number that is known before the model runs");
  return *value;
}

/// The indices, padded with zeros, and their count. The fifth version has the scores between the two.
std::vector<Value> NonMaxSuppression(const Node& node) {
  constexpr size_t kSigma = 5;
  const bool hasScores = node.inputs.size() > kSigma;
  if (hasScores && KnownInput(node, kSigma) != 0) Fail(ErrorCode::Unsupported, "soft suppression is not supported");
  const int64_t most = node.InputInts(2, 1)[0];
  Require(most >= 0, "the number of boxes to keep can't be ", most);
  // Here an overlap of exactly the threshold suppresses.
  const double overlap = std::nextafter(static_cast<float>(KnownInput(node, 3)), -INFINITY);
  Value kept = node.Add(NonMaxSuppressionDescriptor{most, overlap, KnownInput(node, 4)},
                        node.Unsqueeze(node.Input(0), 0), node.Reshape(node.Input(1), Shape{1, 1, -1}));
  kept = node.Gather(kept, 2, 1);
  std::vector<Value> results = {node.Cast(common::FitRows(node, kept, most), DataType::Int32)};
  if (hasScores)
    results.push_back(common::FitRows(node, node.Gather(node.Reshape(node.Input(1), Shape{-1}), kept), most));
  results.push_back(node.Cast(node.Reshape(node.Size(kept, 0), Shape{}), DataType::Int32));
  return results;
}

constexpr Lowering kLowerings[] = {
    {"NON_MAX_SUPPRESSION_V4", nullptr, NonMaxSuppression},
    {"NON_MAX_SUPPRESSION_V5", nullptr, NonMaxSuppression},
    {"TFLite_Detection_PostProcess", nullptr, DetectionPostProcess},
};

}  // namespace

std::span<const Lowering> DetectionLowerings() { return kLowerings; }

}  // namespace weft::tflite
