// Resize. Each axis that changes adds a function, which blends a few results of the one for the axis before.
#include "layers/resize.h"

#include <bit>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/strided.h"

namespace weft::gpu {
namespace {

/// A few minutes of sound have millions.
constexpr int64_t kTapsAtOnce = 4096;

// These take the index of the result, and how far into the input the outer functions have come.
constexpr const char* kRepeat = R"((i: u32, start: u32) -> $vector {
  return $next(i, start + i / $inner % $size / $factor * $stride);
})";

constexpr const char* kPick = R"((i: u32, start: u32) -> $vector {
  return $next(i, start + $table(i / $inner % $size * 2u) * $stride);
})";

/// Linear, by a whole factor. A place counts halves of an output from one input before the first.
constexpr const char* kStretch = R"((i: u32, start: u32) -> vec4f {
  let place = 2u * (i / $inner % $size) + $bias;
  let above = place / (2u * $factor);
  let rest = place % (2u * $factor);
  let a = $next(i, start + (max(above, 1u) - 1u) * $stride);
  let b = $next(i, start + min(above, $inputs - 1u) * $stride);
  let weight = f32(rest) / f32(2u * $factor);
  return select(a * (1 - weight) + b * weight, a, (bitcast<vec4u>(a) == bitcast<vec4u>(b)) | vec4(rest == 0u));
})";

/// Rounded weights needn't add up to 1, so equal inputs are passed on as they are. Outside a region all weights are 0.
constexpr const char* kBlend = R"((i: u32, start: u32) -> vec4f {
  let first = i / $inner % $size * $taps;
  var sum = vec4f();
  var last = vec4f();
  var areEqual = vec4(true);
  var weights = 0f;
  for (var tap = 0u; tap < $taps; tap++) {
    let x = $next(i, start + $table(2u * (first + tap)) * $stride);
    let weight = bitcast<f32>($table(2u * (first + tap) + 1u));
    areEqual &= (bitcast<vec4u>(x) == bitcast<vec4u>(last)) | vec4(tap == 0u);
    last = x;
    sum += x * weight;
    weights += weight;
  }
  return select(sum, last, areEqual & vec4(weights != 0));
})";

/// The whole number by which an axis grows, if that says all that a table would, and will at other sizes too. Else 0.
int64_t FindFactor(const Operation& operation, ResizeAxis axis, Size from, Size to) {
  const auto& resize = operation.As<ResizeDescriptor>();
  const bool hasFixedScale = (from.IsFixed() && to.IsFixed()) || (!resize.scales.empty() && !operation.Has(2));
  const int64_t factor = (to / from).Now();
  if (!hasFixedScale || factor == 0 || factor * from.Now() != to.Now()) return 0;
  if (axis.slope) {
    const bool isPlain = resize.coordinates != ResizeCoordinates::AlignCorners && axis.slope->rise == 1;
    return isPlain && axis.slope->run == static_cast<double>(factor) ? factor : 0;
  }
  if (!OnlyCopies(resize)) return 0;
  for (int64_t output = 0; output < axis.size;) {
    ListResizeTaps(operation, axis, output, std::min(output + kTapsAtOnce, axis.size));
    for (const int64_t source : axis.sources) {
      if (source != output++ / factor) return 0;
    }
  }
  return factor;
}

/// A source and a weight for each tap.
std::string AddTable(Kernel& kernel, const Operation& operation, ResizeAxis axis) {
  std::vector<uint32_t> table;
  for (int64_t first = 0; first < axis.size; first += kTapsAtOnce) {
    ListResizeTaps(operation, axis, first, std::min(first + kTapsAtOnce, axis.size));
    for (size_t tap = 0; tap < axis.sources.size(); ++tap) {
      table.push_back(static_cast<uint32_t>(axis.sources[tap]));
      table.push_back(std::bit_cast<uint32_t>(static_cast<float>(axis.weights[tap])));
    }
  }
  return kernel.TableReader(table);
}

/// `sizes` are the input's, and become the result's.
std::string AddAxes(Kernel& kernel, const Operation& operation, std::span<const ResizeAxis> axes, const Tensor& input,
                    Sizes& sizes, Lanes lanes) {
  const auto& resize = operation.As<ResizeDescriptor>();
  const char* vector = VectorOf(operation.InputType());
  const Sizes result = kernel.SizesOf(operation.Output());
  Strided unchanged{sizes, StridesOf(sizes)};
  std::string next = kernel.AddFunction("(i: u32, start: u32) -> $vector { return $read(start); }",
                                        {{"vector", vector}, {"read", kernel.Reader(input, lanes)}});
  for (const ResizeAxis& axis : axes) {
    const Size inputs = sizes[axis.axis];
    const int64_t factor = FindFactor(operation, axis, inputs, result[axis.axis]);
    const auto slope = axis.slope.value_or(ResizeSlope<double>{});
    const auto bias = static_cast<int64_t>(2 * (slope.shift + ((slope.offset + 1) * static_cast<double>(factor))));
    const bool hasFixedTaps = !resize.antialias || (sizes[axis.axis].IsFixed() && result[axis.axis].IsFixed());
    unchanged.sizes[axis.axis] = sizes[axis.axis] = result[axis.axis];
    const char* copy = factor > 0 ? kRepeat : kPick;
    const char* blend = factor > 0 ? kStretch : kBlend;
    next = kernel.AddFunction(OnlyCopies(resize) ? copy : blend,
                              {{"vector", vector},
                               {"next", next},
                               {"inner", Volume(sizes, axis.axis + 1)},
                               {"size", sizes[axis.axis]},
                               {"stride", std::exchange(unchanged.strides[axis.axis], 0)},
                               {"factor", factor},
                               {"inputs", inputs},
                               {"bias", factor > 0 ? bias : 0},
                               {"taps", Size::FixedIf(hasFixedTaps, static_cast<int64_t>(axis.tapsPerOutput))},
                               {"table", factor > 0 ? "" : AddTable(kernel, operation, axis)}});
  }
  return kernel.AddFunction("(i: u32) -> $vector { return $next(i, $start); }",
                            {{"vector", vector}, {"next", next}, {"start", unchanged.Simplified().IndexOf(kernel)}});
}

Lanes LanesFor(const Sizes& sizes, const ResizeAxis& innermost) {
  return FourIf(Volume(sizes, innermost.axis + 1).IsMultipleOf(4));
}

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const std::vector<ResizeAxis> axes = ResizeAxesOf(operation, /*listsTaps=*/false);
  Sizes sizes = kernel.SizesOf(operation.Input());
  if (lanes == Lanes::Four && !axes.empty() && LanesFor(sizes, axes.front()) != lanes) return {};
  if (axes.empty()) return kernel.Reader(operation.Input(), lanes);
  return AddAxes(kernel, operation, axes, operation.Input(), sizes, lanes);
}

/// A widened filter may have any number of taps, so each axis is a dispatch, and the taps add up and don't multiply.
void PlanByAxis(Planner& planner, const Operation& operation) {
  const std::vector<ResizeAxis> axes = ResizeAxesOf(operation, /*listsTaps=*/false);
  const Sizes result = planner.SizesOf(operation.Output());
  Sizes sizes = planner.SizesOf(operation.Input());
  const Tensor* from = &operation.Input();
  size_t done = 0;
  do {
    const std::span own = std::span(axes).subspan(done, axes.empty() ? 0 : 1);
    const Sizes before = sizes;
    for (const ResizeAxis& axis : own) sizes[axis.axis] = result[axis.axis];
    const Lanes lanes = own.empty() ? Lanes::One : LanesFor(sizes, own.front());
    const Tensor* to = ++done < axes.size() ? &planner.Scratch(Volume(sizes)) : &operation.Output();
    planner.Dispatch(Grid::Each(Volume(sizes) / CountOf(lanes)), [&](Kernel& kernel) {
      Sizes changing = before;
      kernel.Main("$write(item * $lanes, $resize(item * $lanes));",
                  {{"resize", AddAxes(kernel, operation, own, *from, changing, lanes)},
                   {"write", kernel.Writer(*to, lanes)},
                   {"lanes", CountOf(lanes)}});
    });
    from = to;
  } while (done < axes.size());
}

bool IsAntialiased(const Operation& operation) {
  const auto& resize = operation.As<ResizeDescriptor>();
  return resize.antialias && resize.method != ResizeMethod::Nearest && IsFloat(operation.InputType());
}

bool Supports(const Operation& operation) {
  return IsFloat(operation.InputType()) ||
         (OnlyCopies(operation.As<ResizeDescriptor>()) && IsReadExactly(*operation.layer->GetSource(0)));
}

/// Most often two axes change.
double CountTaps(const Operation& operation) {
  const auto& resize = operation.As<ResizeDescriptor>();
  if (OnlyCopies(resize)) return 1;
  return resize.method == ResizeMethod::Cubic ? 16 : 4;
}

double CountReads(const Operation& operation, size_t /*slot*/) {
  // With open sizes, take it that an image is doubled.
  const bool areFixed = operation.Input().info.IsFixed() && operation.Output().info.IsFixed();
  const double growth = areFixed ? GuessVolume(operation.OutputShape()) / GuessVolume(operation.InputShape()) : 4;
  return CountTaps(operation) * (IsAntialiased(operation) ? std::max(growth, 1.0) : growth);
}

}  // namespace

extern const Operator kAntialiasedResizeOperator = {
    .supports = IsAntialiased, .plan = PlanByAxis, .countReads = CountReads, .extraBindings = 2};
extern const Operator kResizeOperator = {
    .supports = Supports,
    .define = Define,
    .countReads = CountReads,
    .countSteps = [](const Operation& operation) { return 2 * CountTaps(operation); },
    .extraBindings = 1};

}  // namespace weft::gpu
