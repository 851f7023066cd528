#pragma once

#include <string_view>
#include <vector>

#include "base/move.h"
#include "weft/descriptor.h"

namespace weft {

struct Operation;

/// All that the runtime knows about a type of layer. Each file in core/layers defines one.
struct LayerDefinition {
  /// The slots' names: "input, weights, bias?" has an optional third, and "inputs..." is any number from one up.
  /// An optional input that is named after a field of the descriptor supplies that field.
  std::string_view inputs = "input";
  /// For layers that have other than one output.
  size_t (*countOutputs)(const Descriptor&) = nullptr;

  /// Checks the input types. Each output starts with the first input's type. By default all inputs must have one type.
  void (*inferTypes)(Operation&) = nullptr;
  /// Checks the input shapes and sets the output shapes. Called with open dimensions while optimizing, and again with
  /// real ones before a run. Left out if an input's rank is unknown, unless `acceptsUnknownRank`.
  void (*inferShapes)(Operation&) = nullptr;
  bool acceptsUnknownRank = false;

  /// The reference kernel. A layer has this, or `listMoves`, or is a view, or is run by the executor itself.
  void (*compute)(Operation&) = nullptr;
  std::vector<Move> (*listMoves)(const Operation&) = nullptr;
  /// The output is the first input's memory under another shape.
  bool isView = false;

  /// The output shapes depend on the input's values, so `compute` sets them and allocates the outputs.
  bool allocatesOutputs = false;
  /// Must run every time, even on constant inputs.
  bool hasEffects = false;

  int64_t (*countMultiplyAdds)(const Operation&) = nullptr;
  /// For a layer that has none of those, and can still take far more steps than its tensors have elements.
  int64_t (*countExtraWork)(const Operation&) = nullptr;
};

#define WEFT_DECLARE(Name) extern const LayerDefinition k##Name##Layer;
WEFT_LAYERS(WEFT_DECLARE)
#undef WEFT_DECLARE

const LayerDefinition& DefinitionOf(LayerType type);

/// A definition's list of inputs, parsed.
struct Signature {
  struct Input {
    std::string_view name;
    bool isOptional = false;
    /// The index of the field that it supplies, if any.
    std::optional<size_t> field;
  };

  std::vector<Input> inputs;
  /// The last input repeats.
  bool isVariadic = false;

  const Input& At(size_t slot) const { return inputs[std::min(slot, inputs.size() - 1)]; }
};

const Signature& SignatureOf(LayerType type);

}  // namespace weft
