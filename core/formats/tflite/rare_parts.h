// What the module of rare operators adds to the reading of a TFLite file, other than lowerings.
#pragma once

#include "formats/common/composer.h"
#include "weft/formats.h"

namespace weft::tflite {

class File;
class GraphReader;
struct TensorEntry;

/// Each file has one of its own.
class RareParts {
 public:
  virtual ~RareParts() = default;

  /// Adds a constant of which IsPacked holds. It comes out in 8 bits, or as float32 if its scales are for blocks.
  virtual Value AddPacked(File& file, GraphReader& reader, const common::Composer& composer,
                          const TensorEntry& tensor) = 0;
  /// Gives the resource variables their first values, once the inputs are defined. Those that change become inputs.
  virtual void BeginMainGraph(File& file, const ParseOptions& options, GraphReader& reader, int64_t graph,
                              Network& network) = 0;
  /// Adds an output for each of those inputs.
  virtual void EndMainGraph(Network& network) = 0;
};

}  // namespace weft::tflite
