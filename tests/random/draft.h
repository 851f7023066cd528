#pragma once

#include <array>
#include <functional>

#include "base/check.h"
#include "base/numbers.h"
#include "base/shape.h"
#include "graph/builder.h"
#include "interpreter.h"

namespace weft::testing {

/// How many sets of inputs a network has. They differ in their values, and in the sizes of open dimensions.
inline constexpr size_t kCases = 3;

/// What holds for a whole network.
struct Style {
  DataType floats = DataType::Float32;
  /// Results and weights pass through integers, as in a QDQ model.
  bool isQuantized = false;
  /// Layers on images stand between Transposes, as in an ONNX model.
  bool isChannelsFirst = false;
  bool hasOpenDimensions = false;
  /// With enough channels for Winograd's method and the wide tiles.
  bool isLarge = false;
  /// The last case has NaNs among its inputs.
  bool hasNaNs = false;
  /// Most inputs have a Hardship.
  bool isHard = false;
};

/// Inputs on which a rewrite that is only true of real numbers goes wrong.
enum class Hardship : uint8_t {
  /// Regions of 0, of 1, and of both.
  Mask,
  /// Regions of 0, of one other value, and of noise.
  Regions,
  /// Noise around a large number.
  Offset,
  /// Noise, with regions of a huge fill.
  Outliers,
};

/// A network that is being made up. Each layer is computed for every case as it is added, and throws if it doesn't fit.
/// So a recipe only has to be right often enough: one that throws is undone.
///
/// In a shape here, a size below -1 is a symbol for one that differs between the cases.
class Draft : public Dice {
 public:
  using Recipe = Value (*)(Draft&);

  explicit Draft(unsigned seed);

  /// Applies this many recipes to what there is so far.
  void Grow(int64_t count);
  /// Makes an output of each result that nothing reads, and of a few other tensors.
  void AddOutputs();
  /// A subgraph on the arguments, whose outputs `build` lists.
  Subgraph Nest(const std::vector<Value>& arguments,
                const std::function<std::vector<Value>(Draft&, const std::vector<Value>&)>& build);

  Layer& AddLayer(const Descriptor& descriptor, const Producers& sources);
  Value Add(const Descriptor& descriptor, const Producers& inputs) {
    return &AddLayer(descriptor, inputs).GetOutputSlot();
  }
  /// Lets later recipes read the tensor.
  Value Offer(Value tensor);

  Value Input(const Shape& shape, DataType type, const std::function<double(size_t inCase)>& element);
  Value Input(const Shape& shape);
  Value Input(const Shape& shape, Hardship hardship);
  Value Constant(const Tensor& value) { return Add(ConstantDescriptor{value}, {}); }
  /// Random floats. A symbol becomes 1.
  Value Constant(Shape shape, double spread = 1);
  Value Scalar(double value, DataType type) { return Constant(MakeTensor({.type = type}, Reals{value})); }
  Value Integers(const Ints& values, DataType type = DataType::Int64);
  /// Whole numbers that are in range for an axis of this size in every case: an input, or a constant.
  Value Indices(const Shape& shape, int64_t size);
  /// A float tensor of this shape: an earlier one, an input or a constant.
  Value Operand(const Shape& shape);

  /// An earlier result, most often the last. Null if none fits.
  Value Find(const std::function<bool(Value)>& fits);
  /// An earlier result of floats, reshaped if need be, or else a new input.
  Value Floats(int64_t leastRank = 0, int64_t mostRank = 5);
  /// The same of any type.
  Value Anything(int64_t leastRank = 1);

  /// One that tiles and vectors divide badly, or well.
  int64_t Size();
  int64_t SizeOrSymbol();
  Shape ShapeOf(Value tensor);
  /// The least that a size is in any case.
  int64_t Least(int64_t size) const;
  size_t RankOf(Value tensor) const { return ValueOf(tensor).info.shape.size(); }
  /// Counted from either end.
  int64_t AxisOf(Value tensor);
  const Tensor& ValueOf(Value tensor, size_t inCase = 0) const { return tensors_.at(inCase).at(tensor); }

  Style style;
  Network network;
  /// For each case, by binding id.
  std::array<Tensors, kCases> inputs;

 private:
  using Sizes = std::array<int64_t, kCases>;

  int64_t Intern(const Sizes& sizes);
  int64_t Resolve(int64_t size, size_t inCase) const;
  Value AddInput(TensorInfo declared, const std::array<Tensor, kCases>& values);
  bool Try(Recipe recipe);

  std::array<TensorsBySlot, kCases> tensors_;
  std::vector<Value> results_;
  std::vector<Sizes> symbols_;
  int depth_ = 0;
};

inline DataType TypeOf(Value tensor) { return tensor->GetTensorInfo().type; }

}  // namespace weft::testing
