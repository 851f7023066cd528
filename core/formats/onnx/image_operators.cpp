#include <algorithm>

#include "formats/common/operators.h"
#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum ResizeMethod;

constexpr ResizeMethod kMethods[] = {Nearest, Linear, Cubic};

/// An image is resized channels-last, like the layers around it.
Value AddResize(const Node& node, ResizeDescriptor resize, Value input, Value sizes, Value scales, Value region) {
  const bool isImage = input->GetTensorInfo().shape.size() == 4;
  if (isImage) {
    constexpr int64_t kPositions[] = {0, 3, 1, 2};
    if (resize.axes.empty()) resize.axes = AllAxes(4);
    for (int64_t& axis : resize.axes) axis = kPositions[ResolveAxis(axis, 4)];
    input = node.ChannelsLast(input, 4);
  }
  Value result = node.Add(resize, {input, sizes, scales, region});
  return isImage ? node.ChannelsFirst(result, 4) : result;
}

bool MayShrink(Value scales) {
  return !scales->known.HasMemory() || std::ranges::any_of(Read<double>(scales->known), [](double x) { return x < 1; });
}

Value Upsample(Node& node) {
  ResizeDescriptor resize{.method = kMethods[node.GetChoice("mode", "nearest, linear|bilinear")],
                          .coordinates = ResizeCoordinates::Asymmetric,
                          .rounding = ResizeRounding::Floor};
  if (node.Opset() < 9) {
    resize.scales = node.Opset() < 7 ? Reals{1, 1, node.GetReal("height_scale"), node.GetReal("width_scale")}
                                     : node.GetReals("scales");
  }
  Value x = node.Input();
  Value scales = node.OptionalInput(1);
  if (scales != nullptr && resize.method == Nearest && MayShrink(scales)) {
    // Opset 10 rounds up along the axes that shrink, and down along the others.
    ResizeDescriptor shrink = resize;
    shrink.rounding = ResizeRounding::Ceil;
    x = AddResize(node, shrink, x, nullptr, node.Binary(BinaryOperation::Minimum, scales, 1), nullptr);
    scales = node.Binary(BinaryOperation::Maximum, scales, 1);
  }
  return AddResize(node, resize, x, nullptr, scales, nullptr);
}

Value Resize(Node& node) {
  if (node.Opset() < 11) return Upsample(node);
  using enum ResizeRounding;
  constexpr ResizeRounding kRoundings[] = {HalfDown, HalfUp, Floor, Ceil};
  const ResizeDescriptor resize{
      .axes = node.GetInts("axes"),
      .method = kMethods[node.GetChoice("mode", "nearest, linear, cubic")],
      .coordinates = static_cast<ResizeCoordinates>(
          node.GetChoice("coordinate_transformation_mode",
                         "half_pixel, asymmetric, align_corners, half_pixel_symmetric, pytorch_half_pixel, "
                         "tf_half_pixel_for_nn, tf_crop_and_resize")),
      .rounding = kRoundings[node.GetChoice("nearest_mode", "round_prefer_floor, round_prefer_ceil, floor, ceil")],
      .aspect =
          static_cast<ResizeAspect>(node.GetChoice("keep_aspect_ratio_policy", "stretch, not_larger, not_smaller")),
      .cubicCoefficient = node.GetReal("cubic_coeff_a", -0.75),
      .antialias = node.GetFlag("antialias"),
      .excludeOutside = node.GetFlag("exclude_outside")};
  Value region = resize.coordinates == ResizeCoordinates::Region ? node.Input(1) : nullptr;
  const auto resized = [&](Value input) {
    return AddResize(node, resize, input, node.NonEmptyInput(3), node.NonEmptyInput(2), region);
  };
  Value result = resized(node.Input());
  const double outside = node.GetReal("extrapolation_value", 0);
  if (region == nullptr) return result;
  return node.Select(node.Cast(resized(node.Fill(node.Sizes(node.Input()), 1, DataType::Float32)), DataType::Bool),
                     result, outside);
}

Value DepthToSpace(Node& node) {
  const int64_t block = node.GetInt("blocksize");
  const bool isDepthFirst = node.GetChoice("mode", "DCR, CRD") == 1;
  return node.ChannelsFirst(common::DepthToSpace(node, node.ChannelsLast(node.Input(), 4), block, isDepthFirst), 4);
}

Value SpaceToDepth(Node& node) {
  const int64_t block = node.GetInt("blocksize");
  return node.ChannelsFirst(common::SpaceToDepth(node, node.ChannelsLast(node.Input(), 4), block), 4);
}

Value GridSample(Node& node) {
  constexpr ResizeMethod kModes[] = {Linear, Nearest, Cubic};
  const GridSampleDescriptor sample{
      kModes[node.GetChoice("mode", "linear|bilinear, nearest, cubic|bicubic")],
      static_cast<GridPadding>(node.GetChoice("padding_mode", "zeros, border, reflection")),
      node.GetFlag("align_corners")};
  const int64_t rank = RankOf(node.Input());
  return node.ChannelsFirst(node.Add(sample, node.ChannelsLast(node.Input(), rank), node.Input(1)), rank);
}

// The sum, over the axes, of a column of the matrix times the coordinates along that axis.
Value AffineGrid(Node& node) {
  const int64_t axes = SizeAt(node.Input(1), 0) - 2;
  Require(axes == 2 || axes == 3, "the size must have 4 or 5 entries");
  const bool alignsCorners = node.GetFlag("align_corners");
  Value theta = node.Input();
  for (int64_t i = 0; i < axes; ++i) theta = node.Unsqueeze(theta, 1);
  Value grid = node.Gather(theta, axes, -1);
  for (int64_t i = 0; i < axes; ++i) {
    Value count = node.Gather(node.Input(1), -1 - i);
    Value last = node.Minus(count, 1);
    Value steps = node.Minus(node.Times(node.Count(count), 2), last);
    Value span = alignsCorners ? node.Binary(BinaryOperation::Maximum, last, 1) : count;
    Value coordinates = node.Over(node.Cast(steps, TypeOf(theta)), node.Cast(span, TypeOf(theta)));
    grid = node.Plus(grid, node.Times(node.Gather(theta, i, -1), node.AlignWith(coordinates, grid, axes - i)));
  }
  return grid;
}

Value RoiAlign(Node& node) {
  const RoiAlignDescriptor align{
      .function = node.GetChoice("mode", "avg, max") == 0 ? PoolingFunction::Average : PoolingFunction::Max,
      .height = node.GetInt("output_height", 1),
      .width = node.GetInt("output_width", 1),
      .samples = std::max<int64_t>(node.GetInt("sampling_ratio", 0), 0),
      .scale = node.GetReal("spatial_scale", 1),
      .halfPixel =
          node.Opset() >= 16 && node.GetChoice("coordinate_transformation_mode", "half_pixel, output_half_pixel") == 0};
  return node.ChannelsFirst(node.Add(align, node.ChannelsLast(node.Input(), 4), node.Input(1), node.Input(2)), 4);
}

Value NonMaxSuppression(Node& node) {
  const NonMaxSuppressionDescriptor suppression{
      .maxPerClass = 0, .iouThreshold = 0, .centered = node.GetFlag("center_point_box")};
  return node.Add(suppression,
                  {node.Input(0), node.Input(1), node.NonEmptyInput(2), node.NonEmptyInput(3), node.NonEmptyInput(4)});
}

constexpr Lowering kLowerings[] = {
    {"AffineGrid", AffineGrid},
    {"DepthToSpace", DepthToSpace},
    {"GridSample", GridSample},
    {"NonMaxSuppression", NonMaxSuppression},
    {"Resize", Resize},
    {"RoiAlign", RoiAlign},
    {"SpaceToDepth", SpaceToDepth},
    {"Upsample", Upsample},
};

}  // namespace

std::span<const Lowering> ImageLowerings() { return kLowerings; }

}  // namespace weft::onnx
