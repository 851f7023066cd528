#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

Value Indices(const Sketch& s, const Ints& values, Shape shape) { return s.Reshape(s.List(values), std::move(shape)); }

TEST(SliceConstantIndices, SlicesForAGatherOfRuns) {
  const auto check = [](const Ints& indices, const Shape& shape, const Shape& input) {
    Sketch s;
    return s.CheckWork({s.Add(GatherDescriptor{1}, {s.Input(input), Indices(s, indices, shape)})});
  };
  EXPECT_EQ(check({-2}, {}, {-2, 5, -3}), "Slice");
  EXPECT_EQ(check({0}, {1}, {2, 1, 3}), "");
  EXPECT_EQ(check({0, 1, 2, 2, 3, 4}, {2, 3}, {2, 5, 3}), "Concat, 2 Slice");
  EXPECT_EQ(check({4, 0, 2}, {3}, {2, 5, 3}), "Gather");
  EXPECT_EQ(check({1}, {}, {2, -5, 3}), "Gather");
}

TEST(SliceConstantIndices, JoinsForAScatterToABox) {
  const auto check = [](const Ints& indices) {
    Sketch s;
    return s.CheckWork(
        {s.Add(ScatterDescriptor{}, {s.Input({3, 4, 2}), Indices(s, indices, {4, 2}), s.Input({4, 2})})});
  };
  EXPECT_EQ(check({1, 0, 1, 1, 1, 2, 1, 3}), "Concat, 2 Slice");
  EXPECT_EQ(check({0, 2, 0, 3, 1, 2, 1, 3}), "2 Concat, 3 Slice");
  EXPECT_EQ(check({0, 2, 1, 2, 0, 3, 1, 3}), "Scatter");
}

TEST(SliceConstantIndices, CopiesACacheOnceThatIsUpdatedInParts) {
  Sketch s;
  Value cache = s.Input({3, 4});
  for (int64_t row = 0; row < 3; ++row) {
    Value state = s.Activate(ActivationFunction::Tanh, s.Add(SliceDescriptor{{row}, {row + 1}}, {cache}));
    cache = s.Add(ScatterDescriptor{}, {cache, Indices(s, {row}, {1, 1}), state});
  }
  EXPECT_EQ(s.CheckWork({cache}), "3 Activation, Concat, 3 Slice");
}

}  // namespace
}  // namespace weft::optimizer_test
