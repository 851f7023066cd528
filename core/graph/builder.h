#pragma once

#include <string>

#include "base/numbers.h"
#include "weft/network.h"

namespace weft {

/// A tensor in a network that is being built.
using Value = OutputSlot*;

std::vector<Value> OutputsOf(const Layer& layer);

/// For readers and passes: adds auxiliary layers and infers each at once, so that the next can depend on its shape.
class Builder {
 public:
  /// The name goes on every layer that is added, so that errors and profiles point at what it came from.
  Builder(Network& network, std::string name) : network_(&network), name_(std::move(name)) {}
  /// For passes: the layers that are added do the work of this one, and get its name and its origin.
  Builder(Network& network, const Layer& rewritten);
  /// For the part of a rewrite that does another layer's work.
  Builder For(const Layer& rewritten) const { return {*network_, rewritten}; }

  Layer& AddLayer(const Descriptor& descriptor, const Producers& inputs) const;
  /// The new layer's first output.
  Value Add(const Descriptor& descriptor, const Producers& inputs) const;

  Value Constant(Tensor value) const;
  Value Scalar(double value, DataType type = DataType::Float32) const;
  /// An int64 tensor of rank 1.
  Value List(const Ints& values) const;

  Value Unary(UnaryOperation operation, Value input) const;
  Value Binary(BinaryOperation operation, Value a, Value b) const;
  Value Reshape(Value input, Shape shape) const;
  Value Transpose(Value input, Ints permutation) const;

 private:
  Network* network_;
  std::string name_;
  std::shared_ptr<LayerOrigin> origin_;
};

}  // namespace weft
