// A model as it is held between its arrival and its reading: its structure in one piece, and each weight apart.
#pragma once

#include <string>

#include "formats/common/weight_file.h"

namespace weft::common {

struct ModelFiles {
  /// The model's own file, less the weights that its format lets us set apart.
  GrowingBytes structure;
  /// Those weights, by their offsets in that file.
  WeightFile own;
  /// By their locations, as the model writes them.
  std::map<std::string, WeightFile> external;
};

/// Tells a format's weights from its structure, seeing each byte of the file once and in order.
class Splitter {
 public:
  struct Stretch {
    int64_t size = 0;
    bool isStructure = true;
  };
  static constexpr int64_t kRestOfFile = INT64_MAX;

  virtual ~Splitter() = default;
  /// Says what comes next in the file, once the stretch before has arrived in full.
  virtual Stretch Next(ModelFiles& files) = 0;
  /// Throws if the file may not end here. Otherwise it says what is wanted of external files.
  virtual void End(ModelFiles& files) = 0;
};

}  // namespace weft::common
