// MediaPipe's own operators, but for its transposed convolution, which is a common one.
#include <cmath>
#include <cstring>

#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft::tflite {
namespace {

Value Floats(const Node& node, Shape shape, const Reals& values) {
  return node.Constant(MakeTensor({.shape = std::move(shape)}, values));
}

/// MediaPipe itself no longer runs the first versions of the operators on landmarks.
void RequireSecondVersion(const Node& node) {
  const OperatorCode& code = *node.file->Root().operator_codes()->Get(node.Entry().code_index());
  const int version = Verified<rare::OperatorCode>(*node.file, code).version();
  if (version != 2) Fail(ErrorCode::Unsupported, "version ", version, " is not supported, but only version 2");
}

/// The matrix that takes a crop's pixels to the image's. The crop is the box around some landmarks, once they are
/// turned so that the line between two of them has a given angle.
Value LandmarksToMatrix(const Node& node) {
  using enum ReduceOperation;
  RequireSecondVersion(node);
  const CustomOptions options(node);
  const Shape& shape = node.InputShape(0, 3);
  Require(shape[0] == 1 && shape[2] == 3, "the landmarks must be [1, count, 3], but are ", shape);
  Value points = node.Slice(node.Squeeze(node.Input(), 0), 1, 0, 2);
  const auto pick = [&](const Ints& indices) {
    for (const int64_t index : indices) Require(index >= 0 && index < shape[1], "there is no landmark ", index);
    return node.Gather(points, node.Cast(node.List(indices), DataType::Int32));
  };
  const auto landmark = [&](const char* key) { return pick({TruncateToInteger(options.Number(key))}); };
  Value line = node.Minus(landmark("right_rotation_idx"), landmark("left_rotation_idx"));
  Value angle = node.Binary(BinaryOperation::Atan2, node.Slice(line, 1, 1, 2), node.Slice(line, 1, 0, 1));
  angle = node.Minus(angle, options.Number("target_rotation_radians", 0));
  Value turn = node.Plus(node.Times(node.Unary(UnaryOperation::Cos, angle), Floats(node, {2, 2}, {1, 0, 0, 1})),
                         node.Times(node.Unary(UnaryOperation::Sin, angle), Floats(node, {2, 2}, {0, -1, 1, 0})));

  Value upright = node.Add(MatMulDescriptor{}, pick(options.List("subset_idxs")), turn);
  Value low = node.Reduce(Min, upright, {0});
  Value high = node.Reduce(Max, upright, {0});
  const Reals scales = {options.Number("scale_x"), options.Number("scale_y")};
  const Reals pixels = {static_cast<double>(options.Size("output_width")),
                        static_cast<double>(options.Size("output_height"))};
  Value size = node.Times(node.Minus(high, low), Floats(node, {2}, scales));
  Value corner = node.Times(node.Minus(node.Plus(low, high), size), 0.5);
  Value rows = node.Add(ConcatDescriptor{1}, node.Times(turn, node.Over(size, Floats(node, {2}, pixels))),
                        Floats(node, {2, 1}, {0, 0}), node.Reduce(Sum, node.Times(turn, corner), {1}));
  return node.Unsqueeze(node.Join({rows, Floats(node, {2, 4}, {0, 0, 1, 0, 0, 0, 0, 1})}), 0);
}

/// Applies the matrix that is input 1 to points of [count, 2].
Value Transform(const Node& node, Value points) {
  Value rows = node.Slice(node.Reshape(node.Input(1), {4, 4}), 0, 0, 2);
  Value turned = node.Add(MatMulDescriptor{.transposeB = true}, points, node.Slice(rows, 1, 0, 2));
  return node.Plus(turned, node.Reshape(node.Slice(rows, 1, 3, 4), Shape{2}));
}

Value TransformLandmarks(const Node& node) {
  RequireSecondVersion(node);
  const Shape& shape = node.InputShape(0, 3);
  Require(shape[0] == 1 && (shape[2] == 2 || shape[2] == 3), "the landmarks must be [1, count, 2 or 3], but are ",
          shape);
  Value points = node.Squeeze(node.Input(), 0);
  Value moved = Transform(node, node.Slice(points, 1, 0, 2));
  if (shape[2] == 3) moved = node.Add(ConcatDescriptor{1}, moved, node.Slice(points, 1, 2, 3));
  return node.Unsqueeze(moved, 0);
}

/// Blends the image that is input 0 at points of x and y, in pixels. It has zeros around it.
Value Sample(const Node& node, Value points) {
  return node.Add(GridSampleDescriptor{.asIndices = true}, node.Input(), node.Reverse(points, -1));
}

Value TransformTensor(const Node& node) {
  RequireSecondVersion(node);
  const CustomOptions options(node);
  const Shape& image = node.InputShape(0, 4);
  const Shape crop = {options.Size("output_height"), options.Size("output_width")};
  node.file->expansion.ChargeBytes(static_cast<size_t>(crop[0]), static_cast<size_t>(crop[1]) * 2 * sizeof(double));
  Reals centres;
  for (Indexer at(crop); at; ++at) {
    for (const size_t axis : {1, 0}) centres.push_back(static_cast<double>(at[axis]) + 0.5);
  }
  Value points = node.Minus(Transform(node, Floats(node, {Volume(crop), 2}, centres)), 0.5);
  // A point past the outermost centres gives 0, so it is moved to where no pixel reaches.
  Value last = Floats(node, {2}, {static_cast<double>(image[2] - 1), static_cast<double>(image[1] - 1)});
  Value isInside = node.Compare(ComparisonOperation::Equal, node.Clamp(points, 0, last), points);
  return Sample(node, node.Reshape(node.Select(isInside, points, -2), {1, crop[0], crop[1], 2}));
}

Value Resampler(const Node& node) {
  Require(node.InputRank() == 4 && node.InputRank(1) == 4, "the image and the points must have 4 axes");
  return Sample(node, node.Input(1));
}

/// The options of the pooling operators are a C structure.
struct Window {
  static Window Of(const Node& node) {
    // Each cell of the window costs a few layers.
    constexpr int64_t kMostCells = 256;
    Window window{};
    Require(node.customOptions.size() >= sizeof(window), "its options are cut short");
    std::memcpy(&window, node.customOptions.data(), sizeof(window));
    Require(window.padding == kSame || window.padding == kValid, "the padding is neither SAME nor VALID");
    Require(std::min({window.strideWidth, window.strideHeight, window.width, window.height}) > 0,
            "its window and strides must be positive");
    if (window.Cells() > kMostCells) Fail(ErrorCode::Unsupported, "a window can have at most ", kMostCells, " cells");
    node.file->expansion.Charge(static_cast<size_t>(window.Cells()));
    return window;
  }

  int64_t Cells() const { return int64_t{width} * height; }

  static constexpr int32_t kSame = 1;
  static constexpr int32_t kValid = 2;
  int32_t padding, strideWidth, strideHeight, width, height, activation;
};

/// The second result is each largest value's first place in its window, plus 0.1.
std::vector<Value> PoolWithPlaces(const Node& node) {
  const Window window = Window::Of(node);
  const Shape& shape = node.InputShape(0, 4);
  const PoolingDescriptor pooling{
      .window = {window.height, window.width},
      .strides = {window.strideHeight, window.strideWidth},
      .padding = window.padding == Window::kSame ? weft::Padding::Same : weft::Padding::Explicit};
  Value largest = node.Add(pooling, node.Input());
  PadDescriptor pad{.axes = {1, 2}, .value = -INFINITY};
  Ints spans;
  for (const size_t axis : {0, 1}) {
    spans.push_back(((SizeAt(largest, pad.axes[axis]) - 1) * pooling.strides[axis]) + 1);
    const int64_t missing = std::max<int64_t>(spans[axis] + pooling.window[axis] - 1 - shape[axis + 1], 0);
    pad.before.push_back(missing / 2);
    pad.after.push_back(missing - (missing / 2));
  }
  Value padded = node.Add(pad, node.Input());
  Value places = node.Scalar(static_cast<double>(window.Cells()) - 0.9);
  for (int64_t place = window.Cells() - 2; place >= 0; --place) {
    const int64_t y = place / window.width;
    const int64_t x = place % window.width;
    Value cells = node.Add(SliceDescriptor{{y, x}, {y + spans[0], x + spans[1]}, pad.axes, pooling.strides}, padded);
    places =
        node.Select(node.Compare(ComparisonOperation::Equal, cells, largest), static_cast<double>(place) + 0.1, places);
  }
  Require(window.activation >= 0 && window.activation <= static_cast<int>(Activation::Relu6), "the activation ",
          window.activation, " is no clamp");
  return {node.Activate(static_cast<Activation>(window.activation), largest),
          node.Add(BroadcastDescriptor{common::FixedShape(largest)}, places)};
}

Value Unpool(const Node& node) {
  const Window window = Window::Of(node);
  if (window.strideHeight != window.height || window.strideWidth != window.width ||
      !IsFloat(common::TypeOf(node.Input(1))))
    Fail(ErrorCode::Unsupported, "its strides must be the sizes of its window, and its indices floats");
  const Shape& shape = node.InputShape(0, 4);
  Require(node.InputShape(1) == shape, "its values and indices must have one shape");
  // Each cell of the window is a tensor of the input's shape, so that the arithmetic has nothing to broadcast.
  Value places = node.Unary(UnaryOperation::Floor, node.Input(1));
  common::Values rows;
  for (int64_t y = 0; y < window.height; ++y) {
    Producers cells;
    for (int64_t x = 0; x < window.width; ++x) {
      Value isHere = node.Compare(ComparisonOperation::Equal, places, (y * window.width) + x);
      cells.emplace_back(node.Select(isHere, node.Input(), 0));
    }
    rows.push_back(node.Add(ConcatDescriptor{3}, cells));
  }
  return node.Reshape(node.Add(ConcatDescriptor{2}, Producers(rows.begin(), rows.end())),
                      {shape[0], shape[1] * window.height, shape[2] * window.width, shape[3]});
}

constexpr Lowering kLowerings[] = {
    {"Landmarks2TransformMatrix", LandmarksToMatrix},
    {"MaxPoolingWithArgmax2D", nullptr, PoolWithPlaces},
    {"MaxUnpooling2D", Unpool},
    {"Resampler", Resampler},
    {"TransformLandmarks", TransformLandmarks},
    {"TransformTensorBilinear", TransformTensor},
};

}  // namespace

std::span<const Lowering> MediaPipeLowerings() { return kLowerings; }

}  // namespace weft::tflite
