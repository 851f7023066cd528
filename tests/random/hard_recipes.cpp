// Formulas that are easy to get right in real numbers and wrong in floats, on inputs that show it.
#include "recipes.h"

namespace weft::testing {
namespace {

using enum BinaryOperation;

/// With enough pixels and channels for Winograd's method.
Shape WideImage(Draft& draft) {
  const int64_t channels = draft.Among({16, 17, 24});
  if (draft.OneIn(2)) return {1, draft.Between(40, 120), channels};
  return {1, draft.Between(8, 12), draft.Between(8, 12), channels};
}

Value Whole(Draft& draft, const Shape& shape, int64_t least, int64_t most) {
  return draft.Constant(MakeTensor({.shape = shape, .type = draft.style.floats},
                                   draft.List(static_cast<size_t>(Volume(shape)), least, most)));
}

Shape FilterFor(Draft& draft, const Shape& image) {
  Shape filter(image.size(), image.size() == 3 ? draft.Among({3, 3, 5, 11}) : 3);
  filter.front() = draft.Among({16, 20, 24});
  filter.back() = image.back();
  return filter;
}

Value Convolve(Draft& draft, Value image, Value weights) {
  const Ints dilations(draft.RankOf(image) - 2, draft.Among({1, 1, 1, 2}));
  return draft.Add(ConvolutionDescriptor{.dilations = dilations, .padding = Padding::Same}, {image, weights});
}

/// What shows the last bit of a whole number.
Value ReadExactly(Draft& draft, Value x) {
  if (draft.OneIn(3)) return Unary(draft, draft.OneOf({UnaryOperation::Floor, UnaryOperation::Ceil}), x);
  if (draft.OneIn(3)) return draft.Add(CastDescriptor{DataType::Int32}, {x});
  return draft.Add(ComparisonDescriptor{draft.Any<ComparisonOperation>()},
                   {x, draft.Scalar(static_cast<double>(draft.Between(0, 1)), TypeOf(x))});
}

/// As a partial convolution does, to find its holes.
Value CountedMask(Draft& draft) {
  const Shape image = WideImage(draft);
  Value mask = draft.Input(image, Hardship::Mask);
  const bool isConvolution = draft.OneIn(2);
  const Shape filter = isConvolution ? FilterFor(draft, image) : Shape{image.back(), draft.Size()};
  Value weights = Whole(draft, filter, draft.Among({1, 1, -1}), 1);
  Value counts = isConvolution ? Convolve(draft, mask, weights) : draft.Add(MatMulDescriptor{}, {mask, weights});
  const int64_t divisor = draft.Among({1, 41, isConvolution ? Volume(filter, 1) : image.back()});
  return ReadExactly(draft, Binary(draft, Div, counts, draft.Scalar(static_cast<double>(divisor), TypeOf(counts))));
}

Value AveragedMask(Draft& draft) {
  // In float32, each of these times its reciprocal is below 1.
  const int64_t count = draft.Among({41, 47, 55, 61});
  Value mask = draft.Input({draft.SizeOrSymbol(), count, draft.Among({1, 5})}, Hardship::Mask);
  if (draft.OneIn(2)) return ReadExactly(draft, draft.Add(ReduceDescriptor{ReduceOperation::Mean, {1}}, {mask}));
  const PoolingDescriptor average{.function = PoolingFunction::Average, .window = {count}, .padAfter = {2}};
  return ReadExactly(draft, draft.Add(average, {mask}));
}

/// A trained filter on regions of zeros or of a huge fill, and what then tells a zero from nearly zero.
Value FilteredRegions(Draft& draft) {
  const Shape image = WideImage(draft);
  const Shape filter = FilterFor(draft, image);
  Value x = draft.Input(image, draft.OneOf({Hardship::Regions, Hardship::Outliers}));
  Value weights = Weights(draft, filter, Volume(filter, 1));
  if (draft.OneIn(3)) {
    Value energy = Convolve(draft, Unary(draft, UnaryOperation::Square, x), Unary(draft, UnaryOperation::Abs, weights));
    return Unary(draft, UnaryOperation::Sqrt, energy);
  }
  Value sums = Convolve(draft, x, weights);
  return draft.OneIn(2) ? sums : Unary(draft, UnaryOperation::Sign, sums);
}

/// A standard scaler, whose features vary little beside their means.
Value ScaledFeatures(Draft& draft) {
  const int64_t depth = draft.Size();
  const double mean = draft.OneOf({1.0, 1000.0});
  Value x = draft.Input({draft.SizeOrSymbol(), depth}, draft.style.floats,
                        [&](size_t) { return mean + (static_cast<double>(draft.Between(-1, 1)) / 256); });
  x = Binary(draft, Div, Binary(draft, Sub, x, draft.Scalar(mean, TypeOf(x))), draft.Scalar(0.003, TypeOf(x)));
  return draft.Add(MatMulDescriptor{}, {x, Weights(draft, {depth, draft.Size()}, depth, 1)});
}

}  // namespace

Recipes HardRecipes() {
  return {{"counted mask", CountedMask, 2},
          {"averaged mask", AveragedMask},
          {"filtered regions", FilteredRegions, 3},
          {"scaled features", ScaledFeatures}};
}

}  // namespace weft::testing
