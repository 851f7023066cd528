#include <cmath>

#include "api_support.h"

namespace weft::api_test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

DebugEvent Event(const std::string& name, Tensor tensor) {
  return {.layerName = name, .tensor = std::move(tensor), .tensorName = name};
}

TEST(NonFiniteFinder, NamesTheFirstLayerAndElement) {
  Network network;
  const Layer* input = network.AddInputLayer(0, {.shape = {2, 2}}, "x");
  const Layer* root = network.AddElementwiseUnaryLayer({UnaryOperation::Sqrt}, {input}, "root");
  network.AddOutputLayer(0, network.AddElementwiseUnaryLayer({UnaryOperation::Log}, {root}, "log"));
  Runtime runtime;
  const NetworkId id = Load(runtime, network, {.debug = true});
  const auto search = [&](const std::vector<float>& values) {
    NonFiniteFinder finder;
    runtime.RegisterDebugCallback(id, std::ref(finder));
    runtime.EnqueueWorkload(id, {{0, Floats({2, 2}, values)}});
    return finder.GetFinding().value_or(Finding{.message = "nothing"}).message;
  };
  EXPECT_EQ(search({1, 2, 3, 4}), "nothing");
  EXPECT_EQ(search({0, 1, -1, 1}), "output 0 of layer 'root' at [1, 0] is NaN");
  EXPECT_EQ(search({1, 0, 1, 1}), "output 0 of layer 'log' at [0, 1] is infinite");
}

std::string Difference(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {}) {
  DifferenceFinder finder({Event("t", expected)}, tolerance);
  finder(Event("t", actual));
  return finder.GetFinding().value_or(Finding{.message = "none"}).message;
}

TEST(DifferenceFinder, HoldsFloatsToTheTolerance) {
  const Tensor expected = Floats({4}, {0, 1000, kInfinity, NAN});
  EXPECT_EQ(Difference(Floats({4}, {0.00005F, 1000.5F, kInfinity, NAN}), expected), "none");
  EXPECT_TRUE(
      Contains(Difference(Floats({4}, {0, 1002, kInfinity, NAN}), expected), "[1] is 1002, but should be 1000"));
  EXPECT_TRUE(Contains(Difference(Floats({4}, {0, 1000, 1, NAN}), expected), "at [2]"));
  EXPECT_TRUE(Contains(Difference(Floats({4}, {NAN, 1000, kInfinity, NAN}), expected), "at [0]"));
  EXPECT_EQ(Difference(Floats({1}, {3}), Floats({1}, {1}), {.absolute = 2, .relative = 0}), "none");
}

TEST(DifferenceFinder, JudgesAnElementNearZeroByTheScaleOfItsTensor) {
  const Tensor expected = Floats({4}, {400, 0, -100, 0});
  EXPECT_EQ(Difference(Floats({4}, {400, 0.19F, -100, 0}), expected), "none");
  EXPECT_TRUE(Contains(Difference(Floats({4}, {400, 0.21F, -100, 0}), expected), "at [1]"));
}

TEST(DifferenceFinder, LetsNoMaskOrOutlierHideADifference) {
  EXPECT_TRUE(Contains(Difference(Floats({3}, {1.01F, -1e4, -3e38F}), Floats({3}, {1, -1e4, -3e38F})), "at [0]"));
  std::vector<float> values(100, 1);
  values.back() = 1e9;
  const Tensor expected = Tensor::CopyOf({.shape = {100}}, values);
  values.front() = 1.01F;
  EXPECT_TRUE(Contains(Difference(Tensor::CopyOf({.shape = {100}}, values), expected), "at [0]"));
}

TEST(DifferenceFinder, HoldsIntegersAndShapesToEquality) {
  const TensorInfo info{.shape = {1}, .type = DataType::Int64};
  EXPECT_NE(Difference(Tensor::CopyOf(info, Ints{INT64_MAX}), Tensor::CopyOf(info, Ints{INT64_MAX - 1})), "none");
  EXPECT_TRUE(Contains(Difference(Floats({1}, {1}), Floats({}, {1})), "is float32 [1], but should be float32 []"));
}

TEST(DifferenceFinder, PairsARepeatedNameInOrder) {
  DifferenceFinder finder({Event("t", Floats({}, {1})), Event("t", Floats({}, {2}))});
  finder(Event("t", Floats({}, {1})));
  finder(Event("other", Floats({}, {5})));
  finder(Event("t", Floats({}, {2})));
  EXPECT_FALSE(finder.GetFinding());
}

TEST(DifferenceFinder, DoesNotPassARunInWhichItComparedNothing) {
  DifferenceFinder finder({Event("misspelt", Floats({}, {1}))});
  finder(Event("t", Floats({}, {1})));
  EXPECT_TRUE(Fails([&] { finder.GetFinding(); }, ErrorCode::InvalidArgument, "no tensor"));
}

}  // namespace
}  // namespace weft::api_test
