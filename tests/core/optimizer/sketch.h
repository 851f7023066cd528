#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

#include "base/shape.h"
#include "graph/builder.h"
#include "weft/weft.h"

namespace weft::optimizer_test {

/// A network under test. Checking it holds the optimized network to its own layers, evaluated one by one.
class Sketch : private Network, public Builder {
 public:
  using Builder::AddLayer;

  explicit Sketch(unsigned seed = 0) : Builder(*this, "layer"), random_(seed) {}

  /// A negative size is declared open, and runs as the positive one.
  Value Input(const Shape& shape);
  Value Input(const Tensor& value, Shape declared);
  Value Weights(const Shape& shape) { return Constant(RandomTensor(shape)); }
  int64_t Between(int64_t least, int64_t most) { return std::uniform_int_distribution(least, most)(random_); }
  Ints Shuffled(Ints items);

  Value Apply(BinaryOperation operation, Value a, double b) const;
  Value Plus(Value a, Value b) const { return Binary(BinaryOperation::Add, a, b); }
  Value Plus(Value a, double b) const { return Apply(BinaryOperation::Add, a, b); }
  Value Minus(Value a, Value b) const { return Binary(BinaryOperation::Sub, a, b); }
  Value Times(Value a, Value b) const { return Binary(BinaryOperation::Mul, a, b); }
  Value Times(Value a, double b) const { return Apply(BinaryOperation::Mul, a, b); }
  Value Over(Value a, Value b) const { return Binary(BinaryOperation::Div, a, b); }
  Value Over(Value a, double b) const { return Apply(BinaryOperation::Div, a, b); }
  Value Activate(ActivationFunction function, Value input) const {
    return Add(ActivationDescriptor{function}, {input});
  }
  Value Mean(Value input, Ints axes, bool keepDims = true) const;
  Value MatMul(Value a, Value b) const { return Add(MatMulDescriptor{}, {a, b}); }
  Value Convolve(Value image, int64_t outputs, int64_t kernel = 1, const ConvolutionDescriptor& descriptor = {});
  /// A list of one.
  Value Size(Value input, int64_t axis) const;
  Value Join(const Producers& parts, int64_t axis = 0) const { return Add(ConcatDescriptor{axis}, parts); }

  /// Makes the tensors the outputs, and compares them and all that is watched. Returns the types of the optimized
  /// layers, sorted and counted, without inputs, outputs, constants and Debug layers: "2 Convolution, Transpose".
  std::string Check(const std::vector<Value>& outputs, const OptimizerOptions& options = {});
  /// The same, for a test to which the number of views is of no interest.
  std::string CheckWork(const std::vector<Value>& outputs, const OptimizerOptions& options = {});

  /// How many layers of the network that was checked have this descriptor.
  int64_t CountOptimized(const Descriptor& descriptor) const { return std::ranges::count(optimized_, descriptor); }

  /// What a tensor holds for the inputs so far.
  const Tensor& Evaluate(Value tensor);
  /// Clears up after a layer that turned out not to fit.
  void RemoveUnevaluated();

 private:
  Tensor RandomTensor(const Shape& shape);

  std::mt19937 random_;
  BoundTensors inputs_;
  std::map<Value, Tensor> values_;
  std::vector<Descriptor> optimized_;
  bool countsViews_ = true;
};

}  // namespace weft::optimizer_test
