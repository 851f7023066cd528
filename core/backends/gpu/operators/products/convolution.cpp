// Convolution and TransposeConvolution as products: a row is an output pixel, the depth is its taps by their channels,
// and each group is a batch.
//
// Every stride-th output of a transposed convolution uses the same few taps. So each remainder of the stride, or
// *phase*, is one more batch: a plain convolution with those taps alone.
#include <algorithm>
#include <array>
#include <numeric>

#include "backends/gpu/operators/products/sides.h"
#include "backends/gpu/operators/window.h"
#include "base/float16.h"
#include "layers/convolution.h"
#include "layers/product_weights.h"
#include "layers/window.h"

namespace weft::gpu {
namespace {

/// The shaders hold one of each for every axis in a vec3u.
constexpr size_t kAxes = 3;
/// So that the product of two remainders fits in 32 bits.
constexpr int64_t kMostSpread = 1 << 16;

// A position before the start of an axis wraps to a huge one, so one comparison tests both ends.
constexpr const char* kCommon = R"(
struct Phase { remainder: vec3u, firstTap: vec3u, taps: vec3u, origin: vec3u }
struct Window { index: u32, origin: vec3u, taps: vec3u }
fn splitIndex(i: u32, sizes: vec3u) -> vec3u {
  let x = i / (sizes.y * sizes.z);
  let rest = i - x * sizes.y * sizes.z;
  let y = rest / sizes.z;
  return vec3u(x, y, rest - y * sizes.z);
}
fn joinIndex(at: vec3u, sizes: vec3u) -> u32 { return (at.x * sizes.y + at.y) * sizes.z + at.z; }
fn volumeOf(sizes: vec3u) -> u32 { return sizes.x * sizes.y * sizes.z; }
)";

constexpr const char* kOnlyPhase =
    "(batch: u32) -> Phase { return Phase(vec3u(), vec3u(), $kernel, vec3u() - $before); }";
/// Tap t reaches the positions whose remainder is that of t * dilation, which repeats with the period.
constexpr const char* kPhase = R"((batch: u32) -> Phase {
  let remainder = splitIndex(batch / $groups, $spread);
  let position = remainder + $before;
  let first = position % $spread / $divisor * $inverse % $period;
  let taps = select(vec3u(), ($kernel + $period - 1u - first) / $period, position % $divisor == vec3u());
  let origin = position / $spread - first * $dilation / $spread;
  return Phase(remainder, first, select(taps, $kernel / $period, $isEven), origin);
})";

constexpr const char* kLocateWindow = R"((batch: u32, line: u32) -> Window {
  let phase = $phase(batch);
  let row = min(line, $rows - 1u);
  let origin = splitIndex(row % volumeOf($centers), $centers) * $stride + phase.origin;
  let pixel = row / volumeOf($centers) * volumeOf($image) + joinIndex(origin, $image);
  return Window((pixel * $groups + batch % $groups) * $channels, origin, phase.taps);
})";
/// A vector is loaded in a branch, since selecting would wait for it. Single elements are too many for that.
constexpr const char* kReadWindow = R"((window: Window, k: u32) -> $vector {
  let offset = splitIndex(k / $channels, window.taps) * $step;
  let isTap = $isWhole | (k < volumeOf(window.taps) * $channels);
  let isInside = isTap & (!$isPadded | all(window.origin + offset < $image));
  let i = window.index + joinIndex(offset, $image) * ($groups * $channels) + k % $channels;
  var value = $padding;
  $load
  return value;
})";
constexpr const char* kLoadVector = "if (isInside) { value = $keep($read(i)); }";
constexpr const char* kLoadElement = "value = select(value, $keep($read(select(0u, i, isInside))), isInside);";
constexpr const char* kUnmark = R"((v: vec4f) -> vec4f {
  let bits = bitcast<vec4u>(v);
  return bitcast<vec4f>(select(bits, vec4u(), bits == vec4u(0x80000000u)));
})";
/// A constant could lose its sign.
constexpr const char* kMark = "bitcast<vec4f>(vec4u(0x80000000u | (k >> 31u)))";

constexpr const char* kLocatePhaseWeights = R"((batch: u32, line: u32) -> Window {
  let phase = $phase(batch);
  let column = batch % $groups * $columns + min(line, $columns - 1u);
  return Window(column * volumeOf($kernel), phase.firstTap, phase.taps);
})";
constexpr const char* kReadPhaseWeights = R"((window: Window, k: u32) -> $vector {
  let isTap = $isWhole | (k < volumeOf(window.taps) * $channels);
  let tap = window.origin + splitIndex(k / $channels, window.taps) * $period;
  let i = (window.index + joinIndex(tap, $kernel)) * $channels + k % $channels;
  return select($vector(), $read(select(0u, i, isTap)), isTap);
})";

constexpr const char* kLocateResult = "(batch: u32, row: u32) -> u32 { return (row * $groups + batch) * $columns; }";
constexpr const char* kLocatePhaseResult = R"((batch: u32, row: u32) -> u32 {
  let at = splitIndex(row % volumeOf($centers), $centers) * $spread + $phase(batch).remainder;
  let pixel = row / volumeOf($centers) * volumeOf($result) + joinIndex(at, $result);
  return select(0xffffffffu, (pixel * $groups + batch % $groups) * $columns, all(at < $result));
})";

/// One spatial axis, as one phase sees it. Its tap j at the center m reads m * stride + origin + j * step.
struct Axis {
  Size image = 1;
  Size centers = 1;
  Size result = 1;
  Size kernel = 1;
  Size before = 0;
  Size stride = 1;
  Size step = 1;
  Size dilation = 1;
  /// The rest is for a transposed convolution: its stride, and what that has in common with the dilation.
  Size spread = 1;
  Size common = 1;
  /// Between the taps of a phase.
  Size period = 1;
  /// The tap that reaches the remainder `common`.
  Size inverse = 0;
};

Axis AxisOf(const WindowSizes& window, bool isTransposed) {
  Axis axis{window.input, window.output, window.output, window.kernel, window.before, window.stride, window.dilation};
  if (!isTransposed) return axis;
  const int64_t spread = window.stride.Now();
  const int64_t dilation = window.dilation.Now();
  const int64_t common = std::gcd(spread, dilation);
  int64_t inverse = 0;
  while (inverse * dilation % spread != common % spread) ++inverse;
  return {.image = window.output,
          .centers = DivideRoundingUp(window.input, spread),
          .result = window.input,
          .kernel = window.kernel,
          .before = window.before,
          .step = -dilation / common,
          .dilation = dilation,
          .spread = spread,
          .common = common,
          .period = spread / common,
          .inverse = inverse};
}

class Convolution {
 public:
  Convolution(const Operation& operation, const Sizes& input, const Sizes& weights,
              const std::vector<WindowSizes>& window)
      : operation_(&operation),
        isTransposed_(IsTransposed(operation)),
        groups_(GroupsOf(operation)),
        channels_(weights.back().IsFixed() ? weights.back() : input.back() / groups_),
        isPadded_(isTransposed_),
        product_{.batch = groups_,
                 .rows = input[0],
                 .depth = channels_,
                 .columns = weights[0] / groups_,
                 .groups = groups_} {
    for (size_t index = 0; index < window.size(); ++index) {
      const Axis& axis = axes_.at(index) = AxisOf(window[index], isTransposed_);
      product_.batch = product_.batch * axis.spread;
      product_.rows = product_.rows * axis.centers;
      product_.depth = product_.depth * DivideRoundingUp(axis.kernel, axis.period);
      // Where the sizes are open so is 'same' padding, but a window of 1 has none.
      const auto isNone = [&](Size pad) { return pad.Is(0) || (!pad.IsFixed() && axis.kernel.Is(1)); };
      isPadded_ |= !isNone(window[index].before) || !isNone(window[index].after);
      isPointwise_ &= axis.kernel.Is(1) && axis.stride.Is(1) && !isPadded_;
      isEven_ &= axis.common.Is(1) && axis.kernel.IsMultipleOf(axis.period.Now());
    }
    if (!isEven_) product_.depth = channels_ * Size::Open(product_.depth.Now() / std::max<int64_t>(channels_.Now(), 1));
    const int64_t loads = channels_.IsMultipleOf(4) ? 1 : 4;
    product_.inputCost = isPointwise_ ? loads : loads + 1;
    product_.weightCost = isTransposed_ ? loads + 1 : (product_.depth.IsMultipleOf(4) ? 1 : 4);
  }

  const Product& GetProduct() const { return product_; }

  /// For how many rows an element of the input is read.
  double CountOverlap() const {
    double overlap = 1;
    for (const Axis& axis : axes_)
      overlap *= static_cast<double>(axis.kernel.Now()) / static_cast<double>(axis.stride.Now());
    return overlap;
  }

  ProductCode Define(Kernel& kernel, bool canPadWithZeros) const {
    ProductCode code{.marksPadding = isPadded_ && !canPadWithZeros && IsFloat(operation_->InputType())};
    if (isPointwise_) {
      code.input = DefineAlong(kernel, operation_->Input(),
                               {product_.rows, channels_, channels_ * groups_, 1, StartOfGroup(kernel, channels_)});
    } else {
      kernel.Add(kCommon);
      const std::string phase = DefinePhase(kernel);
      code.input = DefineWindows(kernel, phase, code.marksPadding);
      if (isTransposed_) {
        DefineTransposed(kernel, phase, code);
        return code;
      }
    }
    const Size depth = product_.depth;
    const Matrix weights{product_.columns, depth, depth, 1, StartOfGroup(kernel, product_.columns * depth)};
    code.weights = Dequantize(kernel, *operation_, product_, DefineAlong(kernel, operation_->Input(1), weights));
    code.locateResult = kernel.AddFunction(kLocateResult, {{"groups", groups_}, {"columns", product_.columns}});
    return code;
  }

 private:
  static std::string StartOfGroup(Kernel& kernel, Size stride) {
    return kernel.Fill("i * $stride", {{"stride", stride}});
  }

  std::string Each(Kernel& kernel, Size Axis::* field) const {
    return kernel.Fill("vec3u($x, $y, $z)", {{"x", axes_[0].*field}, {"y", axes_[1].*field}, {"z", axes_[2].*field}});
  }

  std::string DefinePhase(Kernel& kernel) const {
    return kernel.AddFunction(isTransposed_ ? kPhase : kOnlyPhase, {{"groups", groups_},
                                                                    {"isEven", isEven_},
                                                                    {"kernel", Each(kernel, &Axis::kernel)},
                                                                    {"before", Each(kernel, &Axis::before)},
                                                                    {"dilation", Each(kernel, &Axis::dilation)},
                                                                    {"spread", Each(kernel, &Axis::spread)},
                                                                    {"divisor", Each(kernel, &Axis::common)},
                                                                    {"period", Each(kernel, &Axis::period)},
                                                                    {"inverse", Each(kernel, &Axis::inverse)}});
  }

  Side DefineWindows(Kernel& kernel, const std::string& phase, bool marksPadding) const {
    const Tensor& input = operation_->Input();
    const char* vector = VectorOf(input.info.type);
    const Lanes lanes = FourIf(channels_.IsMultipleOf(4));
    const std::string load =
        kernel.Fill(lanes == Lanes::Four ? kLoadVector : kLoadElement,
                    {{"keep", marksPadding ? kernel.AddFunction(kUnmark) : ""}, {"read", kernel.Reader(input, lanes)}});
    const std::string image = Each(kernel, &Axis::image);
    const std::string read =
        kernel.AddFunction(kReadWindow, {{"vector", vector},
                                         {"channels", channels_},
                                         {"groups", groups_},
                                         {"step", Each(kernel, &Axis::step)},
                                         {"image", image},
                                         {"isWhole", product_.depth.IsMultipleOf(4)},
                                         {"isPadded", isPadded_},
                                         {"load", load},
                                         {"padding", marksPadding ? kMark : vector + std::string("()")}});
    return {kernel.AddFunction(kLocateWindow, {{"phase", phase},
                                               {"rows", product_.rows},
                                               {"centers", Each(kernel, &Axis::centers)},
                                               {"stride", Each(kernel, &Axis::stride)},
                                               {"image", image},
                                               {"groups", groups_},
                                               {"channels", channels_}}),
            DefineQuads(kernel, "Window", input.info.type, read, lanes)};
  }

  void DefineTransposed(Kernel& kernel, const std::string& phase, ProductCode& code) const {
    const Tensor& weights = operation_->Input(1);
    const Lanes lanes = FourIf(channels_.IsMultipleOf(4));
    const std::string reader = kernel.Reader(weights, lanes);
    const auto add = [&](const char* text) {
      return kernel.AddFunction(text, {{"vector", VectorOf(weights.info.type)},
                                       {"phase", phase},
                                       {"groups", groups_},
                                       {"channels", channels_},
                                       {"columns", product_.columns},
                                       {"isWhole", product_.depth.IsMultipleOf(4)},
                                       {"kernel", Each(kernel, &Axis::kernel)},
                                       {"period", Each(kernel, &Axis::period)},
                                       {"centers", Each(kernel, &Axis::centers)},
                                       {"spread", Each(kernel, &Axis::spread)},
                                       {"result", Each(kernel, &Axis::result)},
                                       {"read", reader}});
    };
    code.weights = {add(kLocatePhaseWeights),
                    DefineQuads(kernel, "Window", weights.info.type, add(kReadPhaseWeights), lanes)};
    code.locateResult = add(kLocatePhaseResult);
    code.depth = add("(batch: u32) -> u32 { return volumeOf($phase(batch).taps) * $channels; }");
  }

  const Operation* operation_;
  bool isTransposed_;
  int64_t groups_;
  /// Of one group.
  Size channels_;
  bool isPadded_;
  bool isPointwise_ = true;
  /// Whether all phases have equally many taps.
  bool isEven_ = true;
  /// Those that the layer lacks come last.
  std::array<Axis, kAxes> axes_;
  Product product_;
};

bool Supports(const Operation& operation) {
  const auto* transposed = operation.descriptor.If<TransposeConvolutionDescriptor>();
  const auto isSmall = [](int64_t stride) { return stride < kMostSpread; };
  return operation.InputShape().size() <= kAxes + 2 && CanMultiply(operation) &&
         (transposed == nullptr || std::ranges::all_of(transposed->strides, isSmall));
}

bool HoldsOnlyFinite(const Tensor& tensor) {
  if (tensor.info.type == DataType::Float16) return AreFinite(tensor.Elements<const uint16_t>());
  if (tensor.info.type != DataType::Float32) return true;
  // Adding 1 to an exponent of all ones carries into the sign.
  uint32_t carries = 0;
  for (const uint32_t bits : tensor.Elements<const uint32_t>()) carries |= (bits & 0x7f800000) + 0x00800000;
  return carries < 0x80000000;
}

/// For floats, whether padding can be zeros: 0 times a weight that is not finite would be NaN.
bool AllowsShortcut(const Operation& operation) {
  if (!IsFloat(operation.InputType())) return MultipliesBytes(operation);
  const auto isUnpadded = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.before == 0 && axis.after == 0;
  };
  if (!IsTransposed(operation) && std::ranges::all_of(WindowOf(operation), isUnpadded)) return true;
  const auto isFinite = [&](size_t slot) {
    return IsConstant(operation, slot) && HoldsOnlyFinite(operation.Input(slot));
  };
  return isFinite(1) && (!operation.Has(kWeightScale) || isFinite(kWeightScale));
}

void Plan(Planner& planner, const Operation& operation) {
  const Convolution convolution(operation, planner.SizesOf(operation.Input(0)), planner.SizesOf(operation.Input(1)),
                                WindowSizesOf(operation));
  PlanProduct(planner, operation, convolution.GetProduct(),
              [&](Kernel& kernel, int) { return convolution.Define(kernel, planner.AllowsShortcut(operation)); });
}

double CountReads(const Operation& operation, size_t slot) {
  const Sizes input = GuessSizes(operation.Input(0));
  const Sizes weights = GuessSizes(operation.Input(1));
  const Sizes output = GuessSizes(operation.Output());
  const bool isTransposed = IsTransposed(operation);
  std::vector<WindowSizes> window = WindowSizesOf(operation);
  for (size_t axis = 0; axis < window.size(); ++axis) {
    window[axis].input = (isTransposed ? output : input)[axis + 1];
    window[axis].output = (isTransposed ? input : output)[axis + 1];
    window[axis].kernel = weights[axis + 1];
  }
  const Convolution convolution(operation, input, weights, window);
  return CountProductReads(convolution.GetProduct(), slot) * (slot == 0 ? convolution.CountOverlap() : 1);
}

}  // namespace

extern const Operator kConvolutionOperator = {
    .supports = Supports, .plan = Plan, .countReads = CountReads, .allowsShortcut = AllowsShortcut};

}  // namespace weft::gpu
