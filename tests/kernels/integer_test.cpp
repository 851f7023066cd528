#include <gtest/gtest.h>
#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "graph/quantizing.h"
#include "hosts.h"
#include "trial.h"

namespace weft::testing {
namespace {

Layer* Weights(Trial& trial, const Shape& shape) {
  if (trial.OneIn(2)) return trial.network.AddConstantLayer(Integers(trial, shape, DataType::Int8, -128, 127));
  const int64_t zeroPoint = trial.Between(1, 255);
  return trial.network.AddConstantLayer(Integers(trial, shape, DataType::Int16, -zeroPoint, 255 - zeroPoint));
}

/// Of int16, or of bytes, which need a bias to give int32.
Layer* ProductInput(Trial& trial, const Shape& shape, Producer bias) {
  if (bias.slot == nullptr || trial.OneIn(2)) return trial.Input(Integers(trial, shape, DataType::Int16, -255, 255));
  return trial.Input(trial.OneIn(2) ? Integers(trial, shape, DataType::Int8, -128, 127)
                                    : Integers(trial, shape, DataType::Uint8, 0, 255));
}

DataType AnyNarrowType(Trial& trial) {
  using enum DataType;
  return std::array{Int8, Uint8, Int16, Uint16}.at(static_cast<size_t>(trial.Between(0, 3)));
}

Layer* Quantize(Trial& trial, Layer* layer, DataType type) {
  const Shape shape = trial.Shrunk(trial.ShapeOf(layer));
  const auto maybe = [&](const Tensor& value) {
    return trial.OneIn(2) ? Producer(nullptr) : trial.network.AddConstantLayer(value);
  };
  QuantizeDescriptor quantize{type};
  if (trial.OneIn(3)) quantize = {type, 3, 100};
  return trial.network.AddQuantizeLayer(
      quantize, {layer, maybe(MakeTensor({}, Reals{0.37})), maybe(Integers(trial, shape, type, 0, 100))});
}

/// Checks the sums as they are, or scaled, or requantized, or then also added to another tensor or looked up.
void CheckSums(Trial& trial, Layer* layer, int64_t columns) {
  Network& network = trial.network;
  trial.tolerance = 0;
  const int64_t steps = trial.Between(0, 4);
  if (steps >= 1) layer = network.AddDequantizeLayer({}, {layer, trial.Constant({columns}, 1e-3)});
  if (steps >= 2) layer = Quantize(trial, layer, steps == 4 ? DataType::Uint8 : AnyNarrowType(trial));
  if (steps == 3) {
    Layer* other = trial.Input(Integers(trial, trial.ShapeOf(layer), AnyNarrowType(trial), 0, 127));
    Layer* zeroPoint = trial.Input(Integers(trial, {}, DataType::Int8, -9, 9));
    Layer* a = network.AddDequantizeLayer({}, {layer, trial.Constant({}), zeroPoint});
    Layer* b = network.AddDequantizeLayer({}, {other, trial.Constant({})});
    layer = Quantize(trial, network.AddElementwiseBinaryLayer({BinaryOperation::Add}, {a, b}), AnyNarrowType(trial));
  }
  if (steps == 4) {
    const Tensor table =
        trial.OneIn(2) ? trial.RandomTensor({256}) : Integers(trial, {256}, AnyNarrowType(trial), 0, 127);
    layer = network.AddGatherLayer({}, {network.AddConstantLayer(table), layer});
  }
  trial.Check(layer);
}

Producer Bias(Trial& trial, int64_t columns) {
  if (trial.OneIn(3)) return nullptr;
  return trial.network.AddConstantLayer(Integers(trial, {columns}, DataType::Int32, -100'000, 100'000));
}

TEST(Integer, IntegerConvolutionGivesTheSameBits) {
  ForEachSeed(200, [](Trial& trial) {
    const Ints kernel = {trial.Between(1, 3), trial.Among({1, 1, 2, 3, 13})};
    const int64_t groups = trial.Among({1, 1, 1, 2});
    const int64_t depth = trial.Between(1, 33);
    const int64_t outputs = groups * trial.Between(1, 40);
    const ConvolutionDescriptor convolution{
        .strides = trial.List(2, 1, 2), .dilations = trial.List(2, 1, 2), .padding = Padding::Same, .groups = groups};
    const Producer bias = Bias(trial, outputs);
    Layer* input = ProductInput(trial, {1, trial.Between(1, 4), trial.Between(1, 25), groups * depth}, bias);
    Layer* weights = Weights(trial, {outputs, kernel[0], kernel[1], depth});
    CheckSums(trial, trial.network.AddConvolutionLayer(convolution, {input, weights, bias}), outputs);
  });
}

TEST(Integer, IntegerMatrixProductGivesTheSameBits) {
  ForEachSeed(150, [](Trial& trial) {
    const int64_t depth = trial.Between(1, trial.OneIn(5) ? 900 : 40);
    const int64_t columns = trial.Between(1, 70);
    const bool isTransposed = trial.OneIn(2);
    const Producer bias = Bias(trial, columns);
    Layer* input = ProductInput(trial, {trial.Between(1, 2), trial.Between(1, 13), depth}, bias);
    Layer* weights = Weights(trial, isTransposed ? Shape{columns, depth} : Shape{depth, columns});
    CheckSums(trial, trial.network.AddMatMulLayer({.transposeB = isTransposed}, {input, weights, bias}), columns);
  });
}

TEST(Integer, ProductsThatAreGivenBytesInPlaceOfInt16GiveTheSameBits) {
  ForEachSeed(200, [](Trial& trial) {
    Network& network = trial.network;
    trial.lastTarget = trial.Among({5, 6});
    const int64_t depth = trial.Between(3, 33);
    const int64_t columns = trial.Between(1, 30);
    const Shape shape = {1, trial.Between(1, 4), trial.Between(1, 15), depth};
    const DataType type = trial.OneIn(2) ? DataType::Int8 : DataType::Uint8;
    const int64_t least = type == DataType::Int8 ? -128 : 0;
    const Tensor zero = Integers(trial, {}, type, least, least + 255);
    const bool isZeroLate = trial.OneIn(3);
    Layer* zeroPoint = isZeroLate ? trial.FixedInput(zero) : network.AddConstantLayer(zero);
    // As DynamicQuantizeLinear finds it.
    if (isZeroLate && trial.OneIn(2))
      zeroPoint = network.AddQuantizeLayer({type}, {trial.FixedInput(MakeTensor({}, Read<double>(zero)))});
    Layer* bytes =
        !isZeroLate && trial.OneIn(3)
            ? trial.FixedInput(Integers(trial, shape, type, least, least + 255))
            : network.AddQuantizeLayer({type}, {trial.FixedInput(trial.RandomTensor(shape)),
                                                network.AddConstantLayer(MakeTensor({}, Reals{0.005})), zeroPoint});
    network.InferTensorInfos();
    Producer input = Center(Builder(network, "center"), &bytes->GetOutputSlot(), &zeroPoint->GetOutputSlot());
    if (trial.OneIn(3)) network.AddOutputLayer(1, trial.OneIn(2) ? input : network.AddDequantizeLayer({}, {input}));
    if (!isZeroLate && trial.OneIn(4)) input = network.AddTransposeLayer({{0, 2, 1, 3}}, {input});

    const bool isTransposed = trial.OneIn(2);
    const int64_t side = trial.Between(1, 3);
    Layer* product =
        trial.OneIn(2)
            ? network.AddConvolutionLayer({.strides = trial.List(2, 1, 2), .padding = Padding::Same},
                                          {input, Weights(trial, {columns, side, side, depth}), Bias(trial, columns)})
            : network.AddMatMulLayer(
                  {.transposeB = isTransposed},
                  {input, Weights(trial, isTransposed ? Shape{columns, depth} : Shape{depth, columns}),
                   Bias(trial, columns)});
    trial.tolerance = 0;
    trial.Check(product);
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 0), TargetAt(*trial.lastTarget).dotBytes);
  });
}

TEST(Integer, LargeWeightsStayBytesAndGiveTheSameBits) {
  ForEachSeed(30, [](Trial& trial) {
    Network& network = trial.network;
    const bool isConvolution = trial.OneIn(4);
    const bool isTransposed = isConvolution || trial.OneIn(2);
    const int64_t depth = trial.Between(250, 270);
    const int64_t columns = trial.Between(263, 290);
    const Shape shape = isConvolution ? Shape{columns, 3, 3, depth}
                                      : Shape{isTransposed ? columns : depth, isTransposed ? depth : columns};
    const DataType type = trial.OneIn(2) ? DataType::Int8 : DataType::Uint8;
    const int64_t least = type == DataType::Int8 ? -128 : 0;
    Layer* weights = network.AddConstantLayer(Integers(trial, shape, type, least, least + 255));
    Shape perOutput(shape.size(), 1);
    perOutput[isTransposed ? 0 : 1] = columns;
    Layer* zeroPoint =
        network.AddConstantLayer(Integers(trial, trial.OneIn(2) ? Shape{} : perOutput, type, least, least + 255));
    Layer* input = trial.FixedInput(
        Integers(trial, {1, isConvolution ? 2 : 1, trial.Among({1, 7}), depth}, DataType::Int16, -100, 155));
    // The clamp tells that bytes would do.
    if (trial.OneIn(2))
      input = network.AddQuantizeLayer({DataType::Int16, -100, 155}, {network.AddDequantizeLayer({}, {input})});
    const Descriptor descriptor = isConvolution ? Descriptor(ConvolutionDescriptor{.padding = Padding::Same})
                                                : MatMulDescriptor{.transposeB = isTransposed};
    Layer* product = network.AddLayer(descriptor, {input, weights, Bias(trial, columns), nullptr, zeroPoint});
    CheckSums(trial, product, columns);
    EXPECT_EQ(trial.InputTypeOnceOptimized(*product, 1), type);
  });
}

TEST(Integer, MovingTheZeroPointClampsOnlyWhatOverflows) {
  ForEachSeed(60, [](Trial& trial) {
    using enum DataType;
    Network& network = trial.network;
    const DataType from = trial.OneOf({Int8, Uint8});
    const DataType to = trial.OneOf({Int8, Uint8, Int16});
    const int64_t least = from == Int8 ? -128 : 0;
    const int64_t zero = least + trial.Among({0, 128, 131});
    // Give or take one, it puts the least of one type on the least of the other.
    const int64_t newZero = zero - least + (to == Uint8 ? 0 : -128) + trial.Among({0, 0, 1});
    Layer* bytes = trial.Input(Integers(trial, {trial.Among({700, 4099})}, from, least, least + 255));
    Layer* whole = network.AddDequantizeLayer(
        {}, {bytes, nullptr, network.AddConstantLayer(Integers(trial, {}, from, zero, zero))});
    trial.tolerance = 0;
    trial.Check(network.AddQuantizeLayer(
        {to}, {whole, nullptr, network.AddConstantLayer(Integers(trial, {}, to, newZero, newZero))}));
  });
}

TEST(Integer, AShortcutIsWidenedWhereItIsAdded) {
  ForEachSeed(20, [](Trial& trial) {
    Network& network = trial.network;
    const Shape shape = {1, trial.Between(1, 5), trial.Between(1, 15), trial.Between(1, 21)};
    Layer* main =
        network.AddPoolingLayer({.window = {1, 2}, .padAfter = {0, 1}}, {trial.FixedInput(trial.RandomTensor(shape))});
    Layer* integers = trial.FixedInput(Integers(trial, shape, AnyNarrowType(trial), 0, 127));
    Layer* shortcut =
        network.AddDequantizeLayer({}, {integers, trial.Constant(trial.OneIn(2) ? Shape{} : Shape{shape.back()})});
    trial.Check(network.AddElementwiseBinaryLayer({BinaryOperation::Add}, {main, shortcut}));
    EXPECT_EQ(std::ranges::count(trial.profile, LayerType::Dequantize, &LayerProfile::type), 0);
  });
}

TEST(Integer, QuantizingRoundsHalvesToEvenAndSaturates) {
  ForEachSeed(30, [](Trial& trial) {
    Reals values = {std::nan(""), 1e30, -1e30};
    for (int half = -600; half < 600; ++half) values.push_back(half * 0.5);
    trial.tolerance = 0;
    trial.Check(
        Quantize(trial, trial.Input(MakeTensor({.shape = {std::ssize(values)}}, values)), AnyNarrowType(trial)));
  });
}

}  // namespace

}  // namespace weft::testing
