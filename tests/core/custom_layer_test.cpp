#include "api_support.h"

namespace weft::api_test {
namespace {

/// Keeps the elements above the attribute `threshold`, so its output's size depends on the values.
CustomOperator Filter() {
  return {.infer = [](const auto&, const Attributes&) { return std::vector<TensorInfo>{{.shape = {kOpen}}}; },
          .compute =
              [](const auto& inputs, const Attributes& attributes) {
                std::vector<float> kept = ElementsOf(inputs.at(0).value());
                std::erase_if(kept, [&](float value) { return value <= std::get<double>(attributes.at("threshold")); });
                return std::vector{Floats({std::ssize(kept)}, kept)};
              }};
}

Network NegatedFilter(const CustomOperator& implementation) {
  Network network;
  const CustomDescriptor filter{.name = "Filter",
                                .attributes = {{"threshold", 1.5}},
                                .implementation = std::make_shared<CustomOperator>(implementation)};
  const Layer* kept = network.AddCustomLayer(filter, {network.AddInputLayer(0, {.shape = {3}})}, "filter");
  network.AddOutputLayer(0, network.AddElementwiseUnaryLayer({UnaryOperation::Neg}, {kept}));
  return network;
}

TEST(CustomLayer, FeedsLaterLayersWithSizesThatChange) {
  const ParseOptions options{.customOperators = {{"Filter", std::make_shared<CustomOperator>(Filter())}}};
  Runtime runtime;
  const NetworkId id = Load(runtime, ParseModel(Serialize(NegatedFilter(Filter())), options));
  const auto run = [&](const std::vector<float>& values) {
    return ElementsOf(runtime.EnqueueWorkload(id, {{0, Floats({3}, values)}}).at(0));
  };
  EXPECT_EQ(run({1, 2, 3}), (std::vector<float>{-2, -3}));
  EXPECT_EQ(run({0, 0, 0}), std::vector<float>{});
  EXPECT_EQ(run({4, 5, 6}), (std::vector<float>{-4, -5, -6}));
}

TEST(CustomLayer, HoldsTheKernelToTheShapeFunction) {
  CustomOperator liar = Filter();
  liar.infer = [](const auto& inputs, const Attributes&) { return std::vector{inputs.at(0).value()}; };
  Runtime runtime;
  const NetworkId id = Load(runtime, NegatedFilter(liar));
  const auto run = [&] { runtime.EnqueueWorkload(id, {{0, Floats({3}, {1, 2, 3})}}); };
  EXPECT_TRUE(Fails(run, ErrorCode::InvalidInput, "must be float32 [3], but the kernel of 'Filter' gave float32 [2]"));
}

TEST(CustomLayer, NeedsItsImplementation) {
  Runtime runtime;
  EXPECT_TRUE(Fails([&] { Load(runtime, NegatedFilter({})); }, ErrorCode::Unsupported, "'Filter' was not supplied"));
}

}  // namespace
}  // namespace weft::api_test
