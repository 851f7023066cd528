#include "layers/transpose.h"
#include "recipes.h"

namespace weft::testing {
namespace {

/// From channels-last to channels-first.
Ints ChannelsFirst(size_t rank) {
  Ints order = AllAxes(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

template <Value (*kApply)(Draft&, Value)>
Value OnImage(Draft& draft) {
  const int64_t rank = draft.Among({3, 4, 4, 4, 4, 5});
  Value x = draft.OneIn(2) ? draft.Floats(3, 5) : draft.Floats(rank, rank);
  if (!draft.style.isChannelsFirst) return kApply(draft, x);
  Value result = kApply(draft, draft.Add(TransposeDescriptor{InvertPermutation(ChannelsFirst(draft.RankOf(x)))}, {x}));
  return draft.Add(TransposeDescriptor{ChannelsFirst(draft.RankOf(result))}, {result});
}

template <class D>
D WithWindow(Draft& draft, D descriptor, size_t axes) {
  if (draft.OneIn(2)) descriptor.strides = draft.OneIn(2) ? Ints(axes, 2) : draft.List(axes, 1, 3);
  if (draft.OneIn(5)) descriptor.dilations = draft.List(axes, 1, 3);
  descriptor.padding = draft.OneIn(2) ? Padding::Explicit : draft.Any<Padding>();
  if (descriptor.padding == Padding::Explicit && !draft.OneIn(3)) {
    descriptor.padBefore = draft.List(axes, 0, draft.Among({1, 2, 4}));
    descriptor.padAfter = draft.List(axes, 0, draft.Among({1, 2, 4}));
  }
  return descriptor;
}

Ints KernelOf(Draft& draft, size_t axes) {
  return draft.OneIn(2) ? Ints(axes, draft.Among({1, 1, 2, 3, 3, 3, 5})) : draft.List(axes, 1, axes == 1 ? 9 : 4);
}

Value MaybePadded(Draft& draft, Value x) {
  if (!draft.OneIn(5)) return x;
  const size_t rank = draft.RankOf(x);
  PadDescriptor pad{.before = draft.List(rank, draft.OneIn(8) ? -1 : 0, 2), .after = draft.List(rank, 0, 2)};
  if (!draft.OneIn(8)) pad.before.front() = pad.after.front() = 0;
  pad.before.back() = pad.after.back() = 0;
  if (draft.OneIn(8)) pad.mode = draft.Any<PadMode>();
  if (draft.OneIn(8)) pad.value = 1;
  return draft.Add(pad, {x});
}

template <class D>
Value Filter(Draft& draft, const D& descriptor, Value x, const Ints& kernel, int64_t outputs) {
  Shape shape = kernel;
  shape.insert(shape.begin(), outputs);
  shape.push_back(draft.ShapeOf(x).back() / descriptor.groups);
  Require(shape.back() > 0, "the channels must be fixed");
  Value weights = Weights(draft, shape, Volume(shape, 1));
  return draft.Add(descriptor, {x, weights, Bias(draft, outputs, x, weights)});
}

Value Pointwise(Draft& draft, Value x, int64_t outputs) {
  return Filter(draft, ConvolutionDescriptor{}, x, Ints(draft.RankOf(x) - 2, 1), outputs);
}

template <class D>
Value Convolve(Draft& draft, Value x) {
  const size_t axes = draft.RankOf(x) - 2;
  if (draft.OneIn(10)) x = draft.Add(SliceDescriptor{{0}, {1}, {-1}}, {x});
  const int64_t channels = std::max<int64_t>(draft.ShapeOf(x).back(), 1);
  D descriptor = WithWindow(draft, D{}, axes);
  descriptor.groups = draft.Among({1, 1, 1, 1, channels, channels, 2, 4});
  if (channels % descriptor.groups != 0) descriptor.groups = 1;
  const int64_t outputs = descriptor.groups == 1 ? draft.Size() : descriptor.groups * draft.Among({1, 1, 1, 2, 3, 8});
  if constexpr (std::same_as<D, TransposeConvolutionDescriptor>) {
    if (!descriptor.strides.empty() && descriptor.padding == Padding::Explicit && draft.OneIn(3))
      descriptor.outputPadding = draft.List(axes, 0, 1);
  }
  x = MaybePadded(draft, ScaleAndShift(draft, x));
  return ScaleAndShift(draft, Filter(draft, descriptor, x, KernelOf(draft, axes), outputs));
}

/// The kind that Winograd's method is for.
Value WideConvolution(Draft& draft, Value x) {
  Require(draft.RankOf(x) <= 4, "too many axes");
  const size_t axes = draft.RankOf(x) - 2;
  const Ints kernel(axes, axes == 1 ? draft.Between(2, 12) : draft.Among({3, 3, 3, 2, 5}));
  const ConvolutionDescriptor convolution{.dilations = draft.List(axes, 1, draft.Among({1, 1, 3})),
                                          .padding = draft.Any<Padding>()};
  return Filter(draft, convolution, Pointwise(draft, x, draft.Among({16, 24, 33})), kernel, draft.Among({16, 20, 32}));
}

Value MixIntoOneChannel(Draft& draft, Value x) { return Pointwise(draft, x, 1); }

Value TilingTransposeConvolution(Draft& draft, Value x) {
  const Ints kernel = draft.List(draft.RankOf(x) - 2, 1, 3);
  TransposeConvolutionDescriptor spread{.strides = kernel, .padding = draft.Any<Padding>()};
  if (draft.OneIn(6)) spread.outputPadding = draft.List(kernel.size(), 0, 1);
  if (draft.OneIn(6)) spread.padAfter = draft.List(kernel.size(), 0, 1);
  return Filter(draft, spread, x, kernel, draft.Between(1, 5));
}

/// Expands, filters each channel and projects, and adds the input, widened with zeros.
Value ResidualBlock(Draft& draft, Value x) {
  const size_t axes = draft.RankOf(x) - 2;
  const int64_t wide = draft.Among({8, 12, 24, 32});
  Value y = Activate(draft, draft.Any<ActivationFunction>(), Pointwise(draft, x, wide));
  y = Filter(draft, ConvolutionDescriptor{.padding = Padding::Same, .groups = wide}, y, Ints(axes, 3), wide);
  const int64_t more = draft.Among({0, 1, 4, 8, 11});
  y = Pointwise(draft, y, draft.ShapeOf(x).back() + more);
  return Roughly(draft, BinaryOperation::Add, y, draft.Add(PadDescriptor{.after = {more}, .axes = {-1}}, {x}));
}

Value Pool(Draft& draft, Value x) {
  const Shape shape = draft.ValueOf(x).info.shape;
  PoolingDescriptor pooling{.function = draft.Any<PoolingFunction>(),
                            .window = Shape(shape.begin() + 1, shape.end() - 1)};
  if (!draft.OneIn(5)) pooling.window = KernelOf(draft, shape.size() - 2);
  if (!draft.OneIn(4)) pooling = WithWindow(draft, pooling, shape.size() - 2);
  pooling.roundUp = draft.OneIn(4);
  pooling.countPadding = draft.OneIn(2);
  return draft.Add(pooling, {MaybePadded(draft, x)});
}

Value Resize(Draft& draft, Value x) {
  ResizeDescriptor resize{.method = draft.Any<ResizeMethod>(),
                          .coordinates = draft.Any<ResizeCoordinates>(),
                          .rounding = draft.Any<ResizeRounding>(),
                          .antialias = draft.OneIn(5),
                          .excludeOutside = draft.OneIn(5)};
  const bool hasSizes = draft.OneIn(2);
  const size_t end = draft.RankOf(x) - (draft.OneIn(8) ? 0 : 1);
  for (size_t axis = draft.OneIn(8) ? 0 : 1; axis < end; ++axis) {
    resize.axes.push_back(static_cast<int64_t>(axis));
    const double scale = draft.OneOf({2.0, 2.0, 1.0, 0.5, 1.5, 3.0});
    if (hasSizes) resize.sizes.push_back(draft.Between(1, 14));
    if (!hasSizes) resize.scales.push_back(scale);
  }
  if (hasSizes && draft.OneIn(8)) resize.aspect = draft.Any<ResizeAspect>();
  for (size_t i = 0; resize.coordinates == ResizeCoordinates::Region && i < 2 * resize.axes.size(); ++i)
    resize.region.push_back((i < resize.axes.size() ? 0.1 : 0.9) + (draft.Real() / 4));
  return draft.Add(resize, {x});
}

/// Quantizers give these layers the same scale on both sides.
Value PickQuantized(Draft& draft, Value x) {
  x = ThroughIntegers(draft, draft.OneIn(2) ? x : draft.Add(ConcatDescriptor{-1}, {x, x, x, x}));
  const Layer& before = x->GetLayer();
  const size_t axes = draft.RankOf(x) - 2;
  const ResizeDescriptor resize{
      .sizes = {draft.Between(1, 14)}, .axes = {draft.AxisOf(x)}, .method = ResizeMethod::Nearest};
  const PoolingDescriptor pooling = WithWindow(draft, PoolingDescriptor{.window = KernelOf(draft, axes)}, axes);
  Value picked = draft.OneIn(3) ? draft.Add(resize, {x}) : draft.Add(pooling, {x});
  picked =
      draft.Add(QuantizeDescriptor{TypeOf(before.GetSource(0))}, {picked, before.GetSource(1), before.GetSource(2)});
  return draft.Add(DequantizeDescriptor{}, {picked, before.GetSource(1), before.GetSource(2)});
}

Value UpsampleAndMix(Draft& draft, Value x) {
  x = Resize(draft, x);
  Producers parts = {x};
  for (int64_t others = draft.Between(0, 2); others > 0; --others) {
    Shape shape = draft.ShapeOf(x);
    shape.back() = draft.Size();
    parts.insert(draft.OneIn(2) ? parts.begin() : parts.end(), draft.Operand(shape));
  }
  return Pointwise(draft, parts.size() > 1 ? draft.Add(ConcatDescriptor{-1}, parts) : x, draft.Size());
}

/// TensorFlow's form of a dilated convolution.
Value ThroughBatches(Draft& draft, Value x) {
  const Shape image = draft.ValueOf(x).info.shape;
  const size_t axes = image.size() - 2;
  const Ints block = draft.List(axes, 1, 3);
  PadDescriptor pad{.before = draft.List(axes, 0, 3), .axes = AllAxes(axes + 1)};
  pad.axes.erase(pad.axes.begin());
  Shape parts = {-1};
  Shape phases = {-1};
  for (size_t i = 0; i < axes; ++i) {
    const int64_t cells = DivideRoundingUp(image[i + 1] + pad.before[i], block[i]) + draft.Between(0, 2);
    pad.after.push_back((cells * block[i]) - image[i + 1] - pad.before[i]);
    parts.insert(parts.end(), {cells, block[i]});
    phases.push_back(cells);
  }
  parts.push_back(image.back());
  phases.push_back(image.back());
  const auto rearrange = [&](Value input, const Shape& before, const Ints& order, const Shape& after) {
    return draft.Add(ReshapeDescriptor{after},
                     {draft.Add(TransposeDescriptor{order}, {draft.Add(ReshapeDescriptor{before}, {input})})});
  };
  const Ints order = SpaceToBatchPermutation(axes);
  const ConvolutionDescriptor convolution{.padding = draft.OneIn(8) ? Padding::Same : Padding::Explicit};
  x = Filter(draft, convolution, rearrange(draft.Add(pad, {x}), parts, order, phases), draft.List(axes, 1, 3),
             draft.Size());
  Shape woven = draft.ValueOf(x).info.shape;
  woven.front() = -1;
  parts = woven;
  parts.insert(parts.begin(), block.begin(), block.end());
  for (size_t i = 0; i < axes; ++i) woven[i + 1] *= block[i];
  const PadDescriptor crop{
      .before = draft.List(axes, -1, 0), .after = draft.List(axes, -2, draft.OneIn(8) ? 1 : 0), .axes = pad.axes};
  return draft.Add(crop, {rearrange(x, parts, InvertPermutation(order), woven)});
}

Value GridSample(Draft& draft, Value x) {
  Shape grid = draft.List(draft.RankOf(x), 1, 5);
  grid.front() = draft.ShapeOf(x).front();
  grid.back() = std::ssize(grid) - 2;
  const GridSampleDescriptor sample{draft.Any<ResizeMethod>(), draft.Any<GridPadding>(), draft.OneIn(2)};
  return draft.Add(sample, {x, draft.Input(grid, draft.style.floats, [&](size_t) { return 1.3 * draft.Real(); })});
}

Value RoiAlign(Draft& draft, Value x) {
  if (draft.RankOf(x) != 4) return x;
  const RoiAlignDescriptor align{.function = draft.Any<PoolingFunction>(),
                                 .height = draft.Between(1, 3),
                                 .width = draft.Between(1, 3),
                                 .samples = draft.Between(0, 2),
                                 .halfPixel = draft.OneIn(2)};
  const int64_t count = draft.Between(1, 5);
  Value boxes = draft.Input({count, 4}, TypeOf(x), [&](size_t) { return 3 + (5 * draft.Real()); });
  return draft.Add(align, {x, boxes, draft.Integers(Ints(static_cast<size_t>(count)))});
}

}  // namespace

Recipes ImageRecipes() {
  return {{"convolution", OnImage<Convolve<ConvolutionDescriptor>>, 20},
          {"transposed convolution", OnImage<Convolve<TransposeConvolutionDescriptor>>, 6},
          {"wide convolution", OnImage<WideConvolution>, 3},
          {"tiling transposed convolution", OnImage<TilingTransposeConvolution>},
          {"mix into one channel", OnImage<MixIntoOneChannel>},
          {"residual block", OnImage<ResidualBlock>, 3},
          {"pooling", OnImage<Pool>, 8},
          {"resize", OnImage<Resize>, 4},
          {"pick quantized", OnImage<PickQuantized>, 2},
          {"upsample and mix", OnImage<UpsampleAndMix>, 3},
          {"through batches", OnImage<ThroughBatches>, 2},
          {"grid sample", OnImage<GridSample>},
          {"roi align", OnImage<RoiAlign>}};
}

}  // namespace weft::testing
