// The last step of an SSD detector, as TFLite and Arm NN define it.
#pragma once

#include "formats/common/operators.h"

namespace weft::common {

struct Detection {
  int64_t maxDetections = 0;
  int64_t classesPerDetection = 1;
  int64_t detectionsPerClass = 1;
  int64_t classes = 0;
  float scoreThreshold = 0;
  float iouThreshold = 0;
  /// Suppresses within each class, and not by each box's best score.
  bool isPerClass = false;
  /// What the encodings of y, x, height and width are divided by.
  Reals scales;
};

/// Cuts the first axis to this size, or pads it with zeros.
Value FitRows(const Composer& composer, Value input, int64_t rows);

/// The boxes, classes, scores and count, all float32. Zeros follow the last detection.
Values Detect(const Composer& composer, const Detection& detection, Value encodings, Value scores, Value anchors);

}  // namespace weft::common
