#include <utility>

#include "formats/common/operators.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/windows.h"

namespace weft::onnx {
namespace {

template <class D>
D ReadWindow(Node& node) {
  constexpr Padding kPaddings[] = {Padding::Explicit, Padding::Explicit, Padding::Same, Padding::SameLower};
  const size_t automatic = node.GetChoice("auto_pad", "NOTSET, VALID, SAME_UPPER, SAME_LOWER");
  D window{.strides = node.GetInts("strides"), .dilations = node.GetInts("dilations"), .padding = kPaddings[automatic]};
  const Ints pads = node.GetInts("pads");
  if (automatic == 0) {
    window.padBefore.assign(pads.begin(), pads.begin() + (std::ssize(pads) / 2));
    window.padAfter.assign(pads.begin() + (std::ssize(pads) / 2), pads.end());
  }
  return window;
}

void CheckKernelShape(Node& node, Value weights) {
  const Ints kernel = node.GetInts("kernel_shape");
  bool fits = kernel.empty() || std::ssize(kernel) + 2 == RankOf(weights);
  for (size_t i = 0; fits && i < kernel.size(); ++i)
    fits = MayBeEqual(kernel[i], SizeAt(weights, static_cast<int64_t>(i) + 2));
  Require(fits, "kernel_shape, ", kernel, ", doesn't fit the weights, ", weights->GetTensorInfo());
}

int64_t EntryOr(const Ints& list, size_t index, int64_t fallback) {
  return index < list.size() ? list[index] : fallback;
}

/// With SAME padding and a window shorter than its stride, onnxruntime's output ends where the last window does.
Value DropUnreachedEnds(const Node& node, const TransposeConvolutionDescriptor& convolution, Value weights,
                        Value result) {
  if (convolution.padding == Padding::Explicit || !convolution.outputSize.empty()) return result;
  for (size_t i = 0; i < convolution.strides.size(); ++i) {
    const auto axis = static_cast<int64_t>(i) + 1;
    const int64_t kernel = SizeAt(weights, axis);
    if (kernel == kOpen) continue;
    const int64_t span = CheckedAdd(CheckedMultiply(kernel - 1, EntryOr(convolution.dilations, i, 1)), 1);
    const int64_t reach = CheckedAdd(span, EntryOr(convolution.outputPadding, i, 0));
    if (reach < convolution.strides[i]) result = node.Slice(result, axis, 0, reach - convolution.strides[i]);
  }
  return result;
}

Value ConvTranspose(Node& node) {
  Value weights = node.Input(1);
  const int64_t rank = RankOf(weights);
  CheckKernelShape(node, weights);
  auto convolution = ReadWindow<TransposeConvolutionDescriptor>(node);
  convolution.groups = node.GetInt("group", 1);
  convolution.outputPadding = node.GetInts("output_padding");
  Ints& size = convolution.outputSize = node.GetInts("output_shape");
  if (!size.empty()) {
    if (std::ssize(size) == rank && rank > 2) size.erase(size.begin(), size.begin() + 2);
    if (convolution.padding != Padding::Same) convolution.padding = Padding::SameLower;
    convolution.padBefore = convolution.padAfter = {};
  }
  // From [channels, outputs / groups, ...kernel].
  weights = node.Reshape(weights, node.Join({convolution.groups, -1, node.Sizes(weights, 1)}));
  weights = node.ChannelsLast(weights, rank + 1);
  weights = node.Reshape(weights, node.Join({-1, node.Sizes(weights, 2)}));
  Value result = node.Add(convolution, node.ChannelsLast(node.Input(), rank), weights, node.OptionalInput(2));
  return node.ChannelsFirst(DropUnreachedEnds(node, convolution, weights, result), rank);
}

PoolingDescriptor ReadPooling(Node& node, PoolingFunction function) {
  auto pooling = ReadWindow<PoolingDescriptor>(node);
  pooling.function = function;
  pooling.window = node.GetInts("kernel_shape");
  pooling.roundUp = node.GetFlag("ceil_mode");
  return pooling;
}

Value Pool(const Node& node, const PoolingDescriptor& pooling, Value input) {
  const int64_t rank = std::ssize(pooling.window) + 2;
  return node.ChannelsFirst(node.Add(pooling, node.ChannelsLast(input, rank)), rank);
}

/// The cells that the windows cover along one axis of space, as [windows, taps]. A tap in the padding repeats the
/// nearest one that is not.
Value CellsAlong(const Node& node, const PoolingDescriptor& pooling, size_t i, Value size, Value windows) {
  using enum BinaryOperation;
  const int64_t stride = EntryOr(pooling.strides, i, 1);
  const int64_t dilation = EntryOr(pooling.dilations, i, 1);
  Value cells = node.Plus(node.Unsqueeze(node.Times(node.Count(windows), stride), 1),
                          node.Times(node.Count(pooling.window[i]), dilation));
  Operand before = EntryOr(pooling.padBefore, i, 0);
  if (pooling.padding != Padding::Explicit) {
    Value reach = node.Plus(node.Times(node.Minus(windows, 1), stride), ((pooling.window[i] - 1) * dilation) + 1);
    Value padding = node.Binary(Maximum, node.Minus(reach, size), 0);
    before = node.Over(node.Plus(padding, pooling.padding == Padding::SameLower ? 1 : 0), 2);
  }
  cells = node.Minus(cells, before);
  Value last = node.Minus(size, 1);
  return node.Clamp(cells, node.Binary(Modulo, cells, dilation),
                    node.Minus(last, node.Binary(Modulo, node.Minus(last, cells), dilation)));
}

/// Where the first of each window's largest elements lies in the flattened input.
Value IndicesOfLargest(const Node& node, const PoolingDescriptor& pooling, Value pooled, bool isColumnMajor) {
  Value x = node.Input();
  // [windows, taps], over all the axes so far.
  Value cells = node.Reshape(node.List({0}), Shape{1, 1});
  for (size_t i = 0; i < pooling.window.size(); ++i) {
    Value size = node.Size(x, static_cast<int64_t>(i) + 2);
    Value along = CellsAlong(node, pooling, i, size, node.Size(pooled, static_cast<int64_t>(i) + 2));
    Value outer = node.Add(UnsqueezeDescriptor{{1, 3}}, node.Times(cells, size));
    cells = node.Flatten(node.Plus(outer, node.Unsqueeze(along, 1)), 2);
  }
  Value batch = node.Size(x, 0);
  Value channels = node.Size(x, 1);
  Value area = node.Product(node.Sizes(x, 2));
  Value indices = node.Reshape(cells, Shape{-1});
  // PyTorch adds a second pooling of one tap, only to learn where each plane starts.
  if (Volume(pooling.window) > 1) {
    // With the channels last, whole pixels are gathered and compared at once.
    Value pixels = node.ChannelsLast(x, std::ssize(pooling.window) + 2);
    Value windows = node.Gather(node.Reshape(pixels, node.Join({batch, area, channels})), cells, 1);
    Value taps = node.MoveAxis(common::PositionOfExtreme(node, windows, 2, true, DataType::Int64), 1, 2);
    indices = node.Gather(indices, node.Plus(taps, node.Times(node.Count(node.Size(cells, 0)), node.Size(cells, 1))));
  }
  if (isColumnMajor) {
    Value columns = node.Transpose(node.Reshape(node.Count(area), node.Reverse(node.Sizes(x, 2), 0)), {});
    indices = node.Gather(node.Reshape(columns, Shape{-1}), indices);
  }
  Value planes = node.Times(node.Count(node.Times(batch, channels)), area);
  indices = node.Plus(indices, node.Reshape(planes, node.Join({batch, channels, 1})));
  return node.Reshape(indices, node.Sizes(pooled));
}

Value MaxPool(Node& node) {
  const bool isColumnMajor = node.GetFlag("storage_order");
  const PoolingDescriptor pooling = ReadPooling(node, PoolingFunction::Max);
  Value pooled = Pool(node, pooling, node.Input());
  if (node.WantsOutput(1)) node.SetOutput(1, IndicesOfLargest(node, pooling, pooled, isColumnMajor));
  return pooled;
}

// As in PyTorch and onnxruntime, the indices count in the output, whatever its shape.
Value MaxUnpool(Node& node) {
  Value x = node.Input();
  const Ints window = node.GetInts("kernel_shape");
  const Ints strides = node.GetInts("strides");
  const Ints pads = node.GetInts("pads");
  const size_t axes = window.size();
  Require(RankOf(x) == std::ssize(window) + 2 && (strides.empty() || strides.size() == axes) &&
              (pads.empty() || pads.size() == 2 * axes),
          "kernel_shape, strides and pads don't fit the input, ", x->GetTensorInfo());
  Value shape = node.OptionalInput(2);
  if (shape == nullptr) {
    Values sizes = {node.Sizes(x, 0, 2)};
    for (size_t i = 0; i < axes; ++i) {
      Value steps = node.Minus(node.Size(x, static_cast<int64_t>(i) + 2), 1);
      Value padded = node.Plus(node.Times(steps, EntryOr(strides, i, 1)), window[i]);
      sizes.push_back(node.Minus(node.Minus(padded, EntryOr(pads, i, 0)), EntryOr(pads, axes + i, 0)));
    }
    shape = node.Join(sizes);
  }
  Value indices = node.Reshape(node.Input(1), Shape{-1, 1});
  node.AddLayer(AssertDescriptor{"an index is negative"},
                {node.Compare(ComparisonOperation::GreaterOrEqual, indices, 0)});
  Value zeros = node.Fill(node.Product(shape), 0, TypeOf(x));
  return node.Reshape(node.Add(ScatterDescriptor{}, zeros, indices, node.Reshape(x, Shape{-1})), shape);
}

Value PoolAll(const Node& node, ReduceOperation operation, Value input) {
  const int64_t rank = RankOf(input);
  Ints space;
  for (int64_t axis = 1; axis + 1 < rank; ++axis) space.push_back(axis);
  return space.empty() ? input
                       : node.ChannelsFirst(node.Reduce(operation, node.ChannelsLast(input, rank), space), rank);
}

Value Powers(Node& node) {
  return node.Binary(BinaryOperation::Power, node.Unary(UnaryOperation::Abs, node.Input()), node.GetInt("p", 2));
}

Value Root(Node& node, Value sum) {
  return node.Binary(BinaryOperation::Power, sum, 1 / static_cast<double>(node.GetInt("p", 2)));
}

Value LpPool(Node& node) {
  PoolingDescriptor pooling = ReadPooling(node, PoolingFunction::Average);
  if (pooling.roundUp) Node::Refuse("ceil_mode");
  pooling.countPadding = true;
  return Root(node, node.Times(Pool(node, pooling, Powers(node)), Volume(pooling.window)));
}

// Each column is spread by a transposed convolution whose filters have a single 1.
Value Col2Im(Node& node) {
  auto spread = ReadWindow<TransposeConvolutionDescriptor>(node);
  const DataType type = TypeOf(node.Input());
  Value x = node.Cast(node.Input(), IsFloat(type) ? type : DataType::Float64);
  Value image = node.Input(1);
  Value block = node.Input(2);
  const auto listOr = [&](const Ints& list, int fallback) {
    return list.empty() ? Operand(fallback) : node.List(list);
  };
  const Operand before = listOr(std::exchange(spread.padBefore, {}), 0);
  Value padded = node.Plus(node.Plus(image, before), listOr(std::exchange(spread.padAfter, {}), 0));
  Value room = node.Minus(node.Minus(padded, 1), node.Times(node.Minus(block, 1), listOr(spread.dilations, 1)));
  Value positions = node.Plus(node.Over(room, listOr(spread.strides, 1)), 1);
  Value taps = node.Product(block);
  Value columns = node.MoveAxis(node.Reshape(x, node.Join({-1, taps, positions})), 1, -1);
  Value filters = node.Compare(ComparisonOperation::Equal, node.Unsqueeze(node.Count(taps), 1), node.Count(taps));
  Value sums = node.Squeeze(
      node.Add(spread, columns, node.Reshape(node.Cast(filters, TypeOf(x)), node.Join({1, block, taps}))), -1);
  Value start = node.Minus(node.Times(image, 0), before);
  Value end = node.Minus(node.Minus(image, start), node.Sizes(sums, 1));
  return node.Reshape(node.Add(PadDescriptor{}, node.Cast(sums, type), node.Join({0, start}), node.Join({0, end})),
                      node.Join({node.Size(x, 0), -1, image}));
}

constexpr Lowering kLowerings[] = {
    {"AveragePool", [](Node& node) { return AveragePool(node, node.Input()); }},
    {"Col2Im", Col2Im},
    {"Conv", [](Node& node) { return Convolve(node, node.Input(0), node.Input(1), node.OptionalInput(2)); }},
    {"ConvTranspose", ConvTranspose},
    {"GlobalAveragePool", [](Node& node) { return GlobalAveragePool(node, node.Input()); }},
    {"GlobalLpPool", [](Node& node) { return Root(node, PoolAll(node, ReduceOperation::Sum, Powers(node))); }},
    {"GlobalMaxPool", [](Node& node) { return PoolAll(node, ReduceOperation::Max, node.Input()); }},
    {"LpPool", LpPool},
    {"MaxPool", MaxPool},
    {"MaxUnpool", MaxUnpool},
};

}  // namespace

Value Convolve(Node& node, Value input, Value weights, Value bias) {
  const int64_t rank = RankOf(weights);
  CheckKernelShape(node, weights);
  auto convolution = ReadWindow<ConvolutionDescriptor>(node);
  convolution.groups = node.GetInt("group", 1);
  return node.ChannelsFirst(
      node.Add(convolution, node.ChannelsLast(input, rank), node.ChannelsLast(weights, rank), bias), rank);
}

Value AveragePool(Node& node, Value input) {
  PoolingDescriptor pooling = ReadPooling(node, PoolingFunction::Average);
  pooling.countPadding = node.GetFlag("count_include_pad");
  return Pool(node, pooling, input);
}

Value GlobalAveragePool(Node& node, Value input) { return PoolAll(node, ReduceOperation::Mean, input); }

std::span<const Lowering> WindowLowerings() { return kLowerings; }

}  // namespace weft::onnx
