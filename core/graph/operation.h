#pragma once

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "graph/layer_definition.h"
#include "weft/layer.h"

namespace weft {

/// Stands for an integer of a descriptor that an input supplies and that is not known yet. For reals it is NaN.
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min() + 12345;

bool IsKnown(const Ints& values);

/// A layer together with tensors: what shape inference and kernels work on.
struct Operation {
  /// With the tensors of the layer's own slots, which hold what is known before any run.
  explicit Operation(const Layer& source);

  template <class D>
  const D& As() const {
    return descriptor.As<D>();
  }
  const LayerDefinition& Definition() const { return DefinitionOf(descriptor.Type()); }

  bool Has(size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Tensor& Input(size_t index = 0) const { return *inputs[index]; }
  const Shape& InputShape(size_t index = 0) const { return inputs[index]->info.shape; }
  DataType InputType(size_t index = 0) const { return inputs[index]->info.type; }
  Tensor& Output(size_t index = 0) const { return *outputs[index]; }
  const Shape& OutputShape(size_t index = 0) const { return outputs[index]->info.shape; }
  void SetShape(Shape shape, size_t output = 0) const;

  /// Fills the fields that inputs supply, then sets the outputs' infos.
  void Infer();
  /// Roughly how many steps Compute takes: one for each byte and each multiply-add. The inputs' shapes must be fixed.
  int64_t EstimateWork() const;
  /// Runs the reference kernel. The outputs must have memory, unless the layer allocates them.
  void Compute();
  /// The same, into new memory.
  void Evaluate();

  const Layer* layer;
  /// The layer's, with the fields that inputs supply filled in.
  Descriptor descriptor;
  /// Null where an optional slot is not connected.
  std::vector<const Tensor*> inputs;
  std::vector<Tensor*> outputs;
  /// How far a Random layer has come in the stream of its seed.
  uint64_t numbersDrawn = 0;
};

/// Throws unless the rank and the sizes that are known are within the limits for a tensor.
void CheckLimits(const TensorInfo& info);

/// For LayerDefinition::inferTypes. Inputs that supply fields are left out.
void RequireSameTypes(Operation& operation);
void RequireSameFloatTypes(Operation& operation);

/// "layer 'conv1' (Convolution)", for messages.
std::string Describe(const Layer& layer);
/// Throws the error again with the layer's name in front.
[[noreturn]] void Blame(const Layer& layer, const Error& error);
/// The same during a run, where a network that was found valid can fail only because of its inputs.
[[noreturn]] void BlameInputs(const Layer& layer, const Error& error);

}  // namespace weft
