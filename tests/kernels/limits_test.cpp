// These run in wasm, where size_t has 32 bits and a million layers take little time.
#include <gtest/gtest.h>

#include "base/numbers.h"
#include "base/shape.h"
#include "graph/builder.h"
#include "weft/weft.h"

namespace weft {
namespace {

std::optional<ErrorCode> FailureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.Code();
  }
  return {};
}

/// The failure, if any, of one layer on an input of this shape.
std::optional<ErrorCode> FailureOf(const Descriptor& descriptor, Shape shape, DataType type = DataType::Float32) {
  return FailureOf([&] {
    Network network;
    network.AddLayer(descriptor, {network.AddInputLayer(0, {.shape = shape, .type = type})});
    network.InferTensorInfos();
  });
}

Value Ones(const Builder& builder, const Shape& shape) {
  return builder.Constant(MakeTensor({.shape = shape}, Reals(static_cast<size_t>(Volume(shape)), 1)));
}

/// Whether optimizing computes the tensor.
bool IsFolded(const std::function<Value(const Builder&)>& build) {
  Network network;
  network.AddOutputLayer(0, build(Builder(network, "layer")));
  return Optimize(network, {"CpuRef"}, Runtime().GetDeviceSpec()).graph.GetNumLayers() == 2;
}

constexpr ErrorCode kExceeded = ErrorCode::LimitExceeded;

TEST(Limits, RankAndBytesOfATensor) {
  EXPECT_FALSE(FailureOf(UnsqueezeDescriptor{{0}}, Shape(kMaxRank - 1, 1)));
  EXPECT_EQ(FailureOf(UnsqueezeDescriptor{{0}}, Shape(kMaxRank, 1)), kExceeded);
  EXPECT_EQ(FailureOf(ShapeDescriptor{}, Shape(kMaxRank + 1, 1)), kExceeded);

  EXPECT_FALSE(FailureOf(ShapeDescriptor{}, {kMaxTensorBytes}, DataType::Uint8));
  EXPECT_EQ(FailureOf(ShapeDescriptor{}, {kMaxTensorBytes + 1}, DataType::Uint8), kExceeded);
  EXPECT_EQ(FailureOf(CastDescriptor{DataType::Int16}, {kMaxTensorBytes}, DataType::Uint8), kExceeded);
  // The first two have 0 elements in 32 bits and in 64.
  for (const Shape& shape : {Shape{1 << 16, 1 << 16}, Shape(4, 1 << 16), Shape{0, 1 << 16, 1 << 16},
                             Shape{1 << 16, kOpen, 1 << 16}, Shape{INT64_MAX, INT64_MAX}}) {
    EXPECT_EQ(FailureOf(ShapeDescriptor{}, shape), kExceeded);
  }
}

TEST(Limits, LayersSlotsAndFields) {
  Network network;
  Layer* list = network.AddInputLayer(0, {.shape = {kMaxFieldLength + 1}, .type = DataType::Int64});
  EXPECT_EQ(FailureOf([&] { Builder(network, "").Add(SqueezeDescriptor{}, {list, list}); }), kExceeded);

  Layer* concat = network.AddConcatLayer();
  EXPECT_FALSE(FailureOf([&] { concat->GetInputSlot(kMaxSlots - 1); }));
  EXPECT_EQ(FailureOf([&] { concat->GetInputSlot(kMaxSlots); }), kExceeded);
  EXPECT_FALSE(FailureOf([&] { network.AddSplitLayer({.count = kMaxSlots}); }));
  EXPECT_EQ(FailureOf([&] { network.AddSplitLayer({.count = kMaxSlots + 1}); }), kExceeded);

  while (network.GetNumLayers() < kMaxLayers) network.AddOutputLayer(0);
  EXPECT_EQ(FailureOf([&] { network.AddOutputLayer(0); }), kExceeded);
}

TEST(Limits, Nesting) {
  const auto nested = [](int depth) {
    Subgraph inner;
    for (int i = 0; i <= depth; ++i) {
      const auto network = std::make_shared<Network>();
      network->AddInputLayer(0, {.type = DataType::Int64});
      Layer* condition = network->AddInputLayer(1, {.type = DataType::Bool});
      network->AddOutputLayer(0, condition);
      if (inner) network->AddLoopLayer({inner}, {nullptr, condition});
      inner = network;
    }
    return FailureOf([&] { inner->Clone().InferTensorInfos(); });
  };
  EXPECT_FALSE(nested(kMaxSubgraphDepth));
  EXPECT_EQ(nested(kMaxSubgraphDepth + 1), kExceeded);
}

TEST(Limits, WindowsAndPads) {
  const auto pooling = [](int64_t window, int64_t stride, int64_t dilation) {
    return PoolingDescriptor{
        .window = {window}, .strides = {stride}, .dilations = {dilation}, .padding = Padding::Same};
  };
  EXPECT_FALSE(FailureOf(pooling(kMaxWindowValue, kMaxWindowValue, 1), {1, 4, 1}));
  EXPECT_EQ(FailureOf(pooling(1, kMaxWindowValue + 1, 1), {1, 4, 1}), ErrorCode::InvalidNetwork);
  EXPECT_EQ(FailureOf(pooling(2, 1, kMaxWindowValue), {1, 4, 1}), ErrorCode::InvalidNetwork);

  EXPECT_FALSE(FailureOf(PadDescriptor{.after = {2 * kMaxPadRepeats}, .mode = PadMode::Reflect}, {2}));
  EXPECT_EQ(FailureOf(PadDescriptor{.after = {(2 * kMaxPadRepeats) + 1}, .mode = PadMode::Reflect}, {2}), kExceeded);
}

TEST(Limits, FoldingAResultThatIsMuchLargerThanItsInputs) {
  const auto spread = [](int64_t count) {
    return [=](const Builder& builder) { return builder.Add(BroadcastDescriptor{{count}}, {builder.Scalar(1)}); };
  };
  EXPECT_TRUE(IsFolded(spread(kFreeFoldingBytes / 4)));
  EXPECT_FALSE(IsFolded(spread(kFreeFoldingBytes / 2)));
  EXPECT_FALSE(IsFolded([&](const Builder& builder) {
    Value value = spread(kFreeFoldingBytes / 4)(builder);
    for (int i = 0; i < 9; ++i) value = builder.Add(ConcatDescriptor{}, {value, value});
    return value;
  }));
}

TEST(Limits, FoldingSmallTensorsThatTakeMuchWork) {
  const auto isFolded = [](const Descriptor& descriptor, const std::vector<Shape>& shapes) {
    return IsFolded([&](const Builder& builder) {
      Producers inputs;
      for (const Shape& shape : shapes) inputs.emplace_back(Ones(builder, shape));
      return builder.Add(descriptor, inputs);
    });
  };
  constexpr int64_t kLong = 1 << 16;
  constexpr int64_t kPrime = kLong + 1;
  EXPECT_TRUE(isFolded(FourierDescriptor{.length = kLong}, {{1, 1}}));
  EXPECT_FALSE(isFolded(FourierDescriptor{.length = kPrime}, {{1, 1}}));
  EXPECT_FALSE(isFolded(ConvolutionDescriptor{.padding = Padding::Same}, {{1, kLong, 1}, {1, kLong, 1}}));
  EXPECT_FALSE(isFolded(PoolingDescriptor{.window = {kLong}, .padding = Padding::Same}, {{1, kLong, 1}}));
  EXPECT_FALSE(isFolded(NormalizationDescriptor{.size = kLong}, {{kLong}}));
  EXPECT_FALSE(isFolded(ResizeDescriptor{.sizes = {1, kLong}}, {{kLong, 1}}));
  EXPECT_FALSE(isFolded(NonMaxSuppressionDescriptor{}, {{1, kLong, 4}, {1, 1, kLong}}));
  EXPECT_FALSE(isFolded(UniqueDescriptor{}, {{1 << 28, 0}}));
  Shape grid(kMaxRank, 1);
  grid.back() = kMaxRank - 2;
  grid[1] = 1 << 10;
  EXPECT_FALSE(isFolded(GridSampleDescriptor{ResizeMethod::Cubic}, {Shape(kMaxRank, 1), grid}));
}

}  // namespace
}  // namespace weft
