#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/numbers.h"

#include "trial.h"

namespace weft::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Tiny() { return HasGpuFloats() ? 1e-30 : 1e-40; }

/// Both signs of magnitudes from 1e-6 up, with NaN, and with the zeros and infinities if asked.
Tensor Sweep(double largest, bool hasEnds) {
  Reals values = {std::nan("")};
  if (hasEnds)
    values.insert(values.end(), {0.0, -0.0, kInfinity, -kInfinity, Tiny(), 1, -1, 0.5, 1.5, 2.5, 88.7, 88.8});
  for (int step = 0; 1e-6 * std::pow(1.01, step) < largest; ++step) {
    for (const double sign : {1, -1}) values.push_back(sign * 1e-6 * std::pow(1.01, step));
  }
  return MakeTensor({.shape = {std::ssize(values)}}, values);
}

template <class Enum>
void ForEachEnumerator(const std::function<void(Trial&, Enum)>& body) {
  const std::vector<std::string> names = EnumerationOf(Enum{}).Names();
  for (size_t value = 0; value < names.size(); ++value) {
    SCOPED_TRACE(names[value]);
    Trial trial(0);
    trial.tolerance = 2e-6;
    body(trial, static_cast<Enum>(value));
  }
}

TEST(Elementwise, EveryActivationFromTinyToHugeInputs) {
  ForEachEnumerator<ActivationFunction>([](Trial& trial, ActivationFunction function) {
    trial.Check(trial.network.AddActivationLayer({.function = function, .max = 6}, {trial.Input(Sweep(1e30, false))}));
  });
}

TEST(Elementwise, EveryUnaryOperationOnFloats) {
  ForEachEnumerator<UnaryOperation>([](Trial& trial, UnaryOperation operation) {
    if (operation == UnaryOperation::Not) return;
    trial.Check(trial.network.AddElementwiseUnaryLayer({operation}, {trial.Input(Sweep(3e38, true))}));
  });
}

TEST(Elementwise, EveryBinaryOperationOnFloatsWithNanOnEitherSide) {
  ForEachEnumerator<BinaryOperation>([](Trial& trial, BinaryOperation operation) {
    if (operation >= BinaryOperation::And && operation != BinaryOperation::Atan2) return;
    Layer* other = trial.Input(MakeTensor({.shape = {3, 1}}, Reals{-1.5, std::nan(""), 3}));
    trial.Check(trial.network.AddElementwiseBinaryLayer({operation}, {trial.Input(Sweep(100, false)), other}));
  });
}

TEST(Elementwise, PowersRemaindersAndAnglesOfOddValuesWhereWholeResultsAreExact) {
  const Reals values = {std::nan(""), 0,    -0.0, 1,      -1,   2,     -2,       3,         -3,        10,
                        0.5,          -0.5, 7,    Tiny(), 3e38, -1e20, 16777215, kInfinity, -kInfinity};
  for (const BinaryOperation operation :
       {BinaryOperation::Power, BinaryOperation::Remainder, BinaryOperation::Modulo, BinaryOperation::Atan2}) {
    Trial trial(0);
    trial.tolerance = operation == BinaryOperation::Atan2 ? 1e-6 : 0;
    if (operation == BinaryOperation::Power && HasGpuFloats()) trial.tolerance = 1e-5;
    Layer* a = trial.Input(MakeTensor({.shape = {std::ssize(values), 1}}, values));
    trial.Check(trial.network.AddElementwiseBinaryLayer(
        {operation}, {a, trial.Input(MakeTensor({.shape = {std::ssize(values)}}, values))}));
  }
}

TEST(Elementwise, QuotientsRootsAndPowersThatAreWholeAreExact) {
  using enum BinaryOperation;
  const auto check = [](const Descriptor& descriptor, double (*a)(int), double (*b)(int) = nullptr) {
    Trial trial(0);
    trial.tolerance = 0;
    Producers inputs;
    for (const auto element : {a, b}) {
      if (element == nullptr) continue;
      Reals values(4000);
      for (int i = 0; double& value : values) value = element(i++);
      inputs.emplace_back(trial.Input(MakeTensor({.shape = {std::ssize(values)}}, values)));
    }
    trial.Check(trial.network.AddLayer(descriptor, inputs));
  };
  check(
      ElementwiseBinaryDescriptor{Div}, [](int i) { return (i + 1.0) * (i % 97 - 40); }, [](int i) { return i + 1.0; });
  check(ElementwiseUnaryDescriptor{UnaryOperation::Sqrt}, [](int i) { return 1.0 * i * i; });
  check(ElementwiseBinaryDescriptor{Power}, [](int i) { return (i % 21) - 10.0; }, [](int i) { return i % 8 * 1.0; });
  check(
      ElementwiseBinaryDescriptor{Power}, [](int i) { return 1.0 * (i % 25) * (i % 25); },
      [](int i) { return i % 6 * 0.5; });
}

TEST(Elementwise, ComparisonsAndSelectingByThem) {
  ForEachSeed(80, [](Trial& trial) {
    Network& network = trial.network;
    const Shape shape = {trial.Between(1, 4), trial.Between(1, 40)};
    const auto input = [&](const Shape& size) {
      const Tensor value = trial.RandomTensor(size, 2);
      for (float& x : value.Elements<float>()) x = trial.OneIn(10) ? std::nanf("") : std::round(x);
      return trial.Input(value);
    };
    Layer* x = input(shape);
    Layer* layer = network.AddComparisonLayer({trial.Any<ComparisonOperation>()}, {x, input(trial.Shrunk(shape))});
    const int64_t use = trial.Between(0, 3);
    if (use == 1) layer = network.AddCastLayer({}, {layer});
    if (use == 2)
      layer = trial.Input(
          MakeTensor({.shape = {shape[1]}, .type = DataType::Bool}, trial.List(static_cast<size_t>(shape[1]), 0, 1)));
    if (use >= 2) layer = network.AddSelectLayer({}, {layer, x, trial.InputOrConstant(trial.Shrunk(shape))});
    trial.Check(layer);
  });
}

TEST(Elementwise, AChainFromBytesToBytes) {
  ForEachSeed(30, [](Trial& trial) {
    trial.tolerance = 0;
    const auto anyByte = [&] { return trial.OneIn(2) ? DataType::Int8 : DataType::Uint8; };
    const Shape shape = {trial.Between(1, 3), trial.Between(3000, 7000)};
    Layer* bytes = trial.Input(
        MakeTensor({.shape = shape, .type = anyByte()}, trial.List(static_cast<size_t>(shape[0] * shape[1]), 0, 255)));
    Layer* floats = trial.network.AddCastLayer({DataType::Float32}, {bytes});
    // One operand may change from run to run, and one that isn't the same everywhere rules a table out.
    Layer* other = trial.Input(trial.OneIn(4) ? trial.Shrunk(shape) : Shape{1});
    Layer* larger = trial.network.AddElementwiseBinaryLayer({BinaryOperation::Maximum}, {floats, other});
    trial.Check(trial.network.AddQuantizeLayer({.type = anyByte()}, {larger}));
  });
}

TEST(Elementwise, ChainsWithAnyBroadcasts) {
  ForEachSeed(250, [](Trial& trial) {
    Shape shape = trial.List(static_cast<size_t>(trial.Between(0, 3)), trial.OneIn(20) ? 0 : 1, 5);
    shape.push_back(trial.OneIn(30) && shape.size() < 2 ? 20000 : trial.Between(1, 45));
    Layer* layer = trial.Input(shape);
    for (int64_t rounds = trial.Between(1, 4); rounds > 0; --rounds) layer = trial.AddRandomChain(layer);
    trial.Check(layer);
  });
}

TEST(Elementwise, ABranchThatClosesAgainIsOneLoop) {
  Trial trial(0);
  Network& network = trial.network;
  Layer* x = network.AddElementwiseBinaryLayer({BinaryOperation::Sub}, {trial.Input({5, 7}), trial.Input({7})});
  Layer* gate = network.AddElementwiseUnaryLayer({UnaryOperation::Exp}, {x});
  trial.Check(network.AddElementwiseBinaryLayer({BinaryOperation::Mul}, {x, gate}));
  EXPECT_EQ(trial.profile.size(), 1U);
}

TEST(Elementwise, PoolingAndReducingKeepANan) {
  for (const Descriptor& descriptor : {Descriptor(PoolingDescriptor{.window = {3}}), Descriptor(SoftmaxDescriptor{}),
                                       Descriptor(ReduceDescriptor{ReduceOperation::Max, {1}}),
                                       Descriptor(ReduceDescriptor{ReduceOperation::Min, {2}})}) {
    ForEachSeed(10, [&](Trial& trial) {
      const Tensor input = trial.RandomTensor({1, 11, 19});
      input.Elements<float>()[static_cast<size_t>(trial.Between(0, 208))] = std::nanf("");
      trial.Check(trial.network.AddLayer(descriptor, {trial.Input(input)}));
    });
  }
}

}  // namespace

}  // namespace weft::testing
