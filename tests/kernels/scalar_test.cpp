#include <gtest/gtest.h>

#include <cmath>

#include "base/numbers.h"
#include "base/shape.h"
#include "trial.h"

namespace weft::testing {
namespace {

DataType AnyScalarType(Trial& trial) {
  const auto type = trial.Any<DataType>();
  return type == DataType::Float16 || type == DataType::Uint64 ? DataType::Int64 : type;
}

/// With the values at which conversions and arithmetic wrap or saturate.
Layer* OddInput(Trial& trial, const Shape& shape, DataType type, bool mayHoldZero = true) {
  const Ints integers = {0, 1, -1, 3, -7, 127, -129, 40001, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
  const Reals reals = {0, -0.75, 2.5, -300.9, 5e9, 1e30, -INFINITY, NAN};
  Ints whole = trial.List(static_cast<size_t>(Volume(shape)), 0, std::ssize(integers) - 1);
  Reals floats;
  for (int64_t& value : whole) {
    floats.push_back(reals[static_cast<size_t>(value) % reals.size()]);
    value = integers[static_cast<size_t>(value)] | (mayHoldZero ? 0 : 1);
  }
  const TensorInfo info{.shape = shape, .type = type};
  return trial.Input(IsFloat(type) ? MakeTensor(info, floats) : MakeTensor(info, whole));
}

void ForEachCase(const std::function<Layer*(Trial&, const Shape&, DataType)>& build) {
  ForEachSeed(150, [&](Trial& trial) {
    trial.tolerance = 0;
    Shape shape = trial.List(static_cast<size_t>(trial.Between(0, 3)), 1, 4);
    shape.push_back(trial.OneIn(40) ? 9000 : trial.Between(1, 21));
    trial.Check(build(trial, shape, AnyScalarType(trial)));
  });
}

TEST(Scalar, CastsBetweenAnyTypes) {
  ForEachCase([](Trial& trial, const Shape& shape, DataType type) {
    return trial.network.AddCastLayer({AnyScalarType(trial)}, {OddInput(trial, shape, type)});
  });
}

TEST(Scalar, CastsOfFloatsThatAreSeldomHuge) {
  ForEachCase([](Trial& trial, Shape shape, DataType type) {
    shape.back() += 40;
    const Tensor floats = trial.RandomTensor(shape);
    for (float& value : floats.Elements<float>()) value *= trial.OneIn(30) ? 9e9F : 7e4F;
    return trial.network.AddCastLayer({type}, {trial.Input(floats)});
  });
}

TEST(Scalar, LogicOnItsOwn) {
  ForEachCase([](Trial& trial, const Shape& shape, DataType /*type*/) {
    constexpr std::array kOperations = {BinaryOperation::And, BinaryOperation::Or, BinaryOperation::Xor};
    const auto input = [&] {
      const Tensor flags =
          MakeTensor({.shape = shape, .type = DataType::Bool}, trial.List(static_cast<size_t>(Volume(shape)), 0, 1));
      return trial.Input(flags);
    };
    if (trial.OneIn(4)) return trial.network.AddElementwiseUnaryLayer({UnaryOperation::Not}, {input()});
    return trial.network.AddElementwiseBinaryLayer({kOperations.at(static_cast<size_t>(trial.Between(0, 2)))},
                                                   {input(), input()});
  });
}

TEST(Scalar, ArithmeticAndLogicInAnyType) {
  ForEachCase([](Trial& trial, const Shape& shape, DataType type) {
    using enum BinaryOperation;
    constexpr std::array kOperations = {Add, Sub, Mul, Maximum, Minimum, And, Or, Xor, Div, Modulo, Remainder};
    const int64_t last = type == DataType::Int32 || type == DataType::Int64 ? 10 : 7;
    const int64_t which = trial.Between(0, IsFloat(type) ? 4 : last);
    Layer* a = OddInput(trial, trial.OneIn(3) ? trial.Shrunk(shape) : shape, type);
    Layer* b = OddInput(trial, trial.Shrunk(shape), type, /*mayHoldZero=*/which <= 7);
    Layer* result = trial.network.AddElementwiseBinaryLayer({kOperations.at(static_cast<size_t>(which))}, {a, b});
    if (type != DataType::Bool || trial.OneIn(2)) return result;
    return trial.network.AddElementwiseUnaryLayer({UnaryOperation::Not}, {result});
  });
}

TEST(Scalar, DivisionOfIntegersThatAreSeldomHuge) {
  ForEachCase([](Trial& trial, Shape shape, DataType /*type*/) {
    using enum BinaryOperation;
    const DataType type = trial.OneOf({DataType::Int32, DataType::Int64});
    shape.back() += 30;
    const auto input = [&](const Shape& sizes, bool mayHoldZero) {
      Ints values(static_cast<size_t>(Volume(sizes)));
      for (int64_t& value : values) {
        value = trial.OneIn(4) ? trial.Among({INT32_MIN, INT32_MAX, INT32_MAX - 1, -1, 1}) : trial.Between(-40, 40);
        if (type == DataType::Int64 && trial.OneIn(40)) value += trial.Among({-1, 1, int64_t{1} << 32});
        if (value == 0 && !mayHoldZero) value = 3;
      }
      return trial.Input(MakeTensor({.shape = sizes, .type = type}, values));
    };
    Layer* a = input(trial.OneIn(4) ? trial.Shrunk(shape) : shape, /*mayHoldZero=*/true);
    Layer* b = input(trial.OneIn(3) ? trial.Shrunk(shape) : shape, /*mayHoldZero=*/false);
    return trial.network.AddElementwiseBinaryLayer({trial.OneOf({Div, Modulo, Remainder})}, {a, b});
  });
}

TEST(Scalar, ComparingAndSelectingInAnyType) {
  ForEachCase([](Trial& trial, const Shape& shape, DataType type) {
    Layer* a = OddInput(trial, shape, type);
    Layer* b = OddInput(trial, trial.Shrunk(shape), type);
    Layer* holds = trial.network.AddComparisonLayer({trial.Any<ComparisonOperation>()}, {a, b});
    return trial.OneIn(2) ? holds : trial.network.AddSelectLayer({}, {holds, b, a});
  });
}

TEST(Scalar, SumsAndExtremesOfIntegers) {
  ForEachCase([](Trial& trial, const Shape& shape, DataType type) {
    constexpr std::array kOperations = {ReduceOperation::Sum, ReduceOperation::Max, ReduceOperation::Min};
    trial.allowsOpenDimensions = false;
    ReduceDescriptor reduce{kOperations.at(static_cast<size_t>(trial.Between(0, 2)))};
    for (const int64_t axis : AllAxes(shape.size())) {
      if (trial.OneIn(2)) reduce.axes.push_back(axis);
    }
    return trial.network.AddReduceLayer(reduce, {OddInput(trial, shape, IsFloat(type) ? DataType::Int32 : type)});
  });
}

TEST(Scalar, AProductOfTwoInputsOf16BitIntegers) {
  ForEachSeed(40, [](Trial& trial) {
    trial.tolerance = 0;
    const MatMulDescriptor flags{.transposeB = trial.OneIn(2)};
    const int64_t depth = trial.Between(1, 21);
    Shape right = {depth, trial.Between(1, 21)};
    if (flags.transposeB) std::swap(right[0], right[1]);
    if (trial.OneIn(2)) right.insert(right.begin(), 2);
    Layer* a = trial.Input(trial.RandomTensor({2, trial.Between(1, 9), depth}, 255, DataType::Int16));
    trial.Check(trial.network.AddMatMulLayer(flags, {a, trial.Input(trial.RandomTensor(right, 255, DataType::Int16))}));
  });
}

}  // namespace

}  // namespace weft::testing
