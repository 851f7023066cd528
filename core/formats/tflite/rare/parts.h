// What the rare operators of one file share.
#pragma once

#include "formats/tflite/rare/packed_weights.h"
#include "formats/tflite/rare/variables.h"

namespace weft::tflite {

struct Parts : RareParts {
  static Parts& Of(const Node& node) { return static_cast<Parts&>(*node.file->rare); }

  Value AddPacked(File& file, GraphReader& reader, const Composer& composer, const TensorEntry& tensor) override {
    return weights.Add(file, reader, composer, tensor);
  }
  void BeginMainGraph(File& file, const ParseOptions& options, GraphReader& reader, int64_t graph,
                      Network& network) override {
    variables.Begin(file, options, reader, graph, network);
  }
  void EndMainGraph(Network& network) override { variables.End(network); }

  PackedWeights weights;
  ResourceVariables variables;
  /// Whether the operator that is being read is part of a STABLEHLO_COMPOSITE's decomposition.
  bool isInComposite = false;
};

}  // namespace weft::tflite
