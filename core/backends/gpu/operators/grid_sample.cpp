// GridSample. Each axis adds a function, which blends a few results of the one for the next axis in.
#include <cmath>

#include "backends/gpu/operator.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

/// Moves a position that lies outside the image to the one that stands in for it.
constexpr const char* kPad = R"((position: f32, size: f32) -> f32 {
  let period = max(2 * (size - 1 + 2 * $margin), 1);
  let shifted = position + $margin;
  let reflected = select(position, abs(shifted - period * round(shifted / period)) - $margin, $reflects);
  return select(clamp(reflected, 0, size - 1), position, $hasZeros);
})";

constexpr const char* kAxis = R"((point: u32, pixel: u32, channel: u32) -> vec4f {
  let coordinate = $grid(point * $axes + $slot);
  var sum = vec4f();
  let isPlace = select(!m_isNan(coordinate).x, m_isFinite(coordinate).x, $reflects);
  let size = f32($size);
  var center = select(0.5 * (coordinate.x * (size - 1 + 2 * $margin) + (size - 1)), coordinate.x, $asIndices);
  if ($taps < 4u) { center = $pad(center, size); }
  if ($taps == 1u) { center = round(center); }
  for (var tap = 0u; tap < $taps; tap++) {
    let position = floor(center) + f32(tap) - f32($taps / 4u);
    let x = abs(position - center);
    let cubic = select(-0.75 * (x - 1) * (x - 2) * (x - 2), (1.25 * x - 2.25) * x * x + 1, x <= 1);
    let weight = select(1 - x, cubic, $taps == 4u);
    let source = $pad(position, size);
    if (isPlace & (source >= 0) & (size > source) & (weight != 0) & (2 > x)) {
      sum += weight * $next(point, pixel * $size + u32(round(source)), channel);
    }
  }
  return sum;
})";

int64_t CountTapsPerAxis(const Operation& operation) {
  const ResizeMethod method = operation.As<GridSampleDescriptor>().method;
  if (method == ResizeMethod::Nearest) return 1;
  return method == ResizeMethod::Linear ? 2 : 4;
}

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& sample = operation.As<GridSampleDescriptor>();
  const Sizes sizes = kernel.SizesOf(operation.Input());
  if (!sizes.back().IsMultipleOf(CountOf(lanes))) return {};
  const size_t axes = sizes.size() - 2;
  const float margin = sample.alignCorners ? 0 : 0.5F;
  const bool reflects = sample.padding == GridPadding::Reflect;
  const std::string pad = kernel.AddFunction(
      kPad, {{"hasZeros", sample.padding == GridPadding::Zeros}, {"reflects", reflects}, {"margin", margin}});
  std::string next = kernel.AddFunction(
      "(point: u32, pixel: u32, channel: u32) -> vec4f { return $read(pixel * $channels + channel); }",
      {{"read", kernel.Reader(operation.Input(), lanes)}, {"channels", sizes.back()}});
  wgsl::AddMathsFor(kernel, kAxis);
  for (size_t slot = 0; slot < axes; ++slot) {
    next = kernel.AddFunction(kAxis, {{"grid", kernel.Reader(operation.Input(1), Lanes::One)},
                                      {"axes", axes},
                                      {"slot", sample.asIndices ? axes - 1 - slot : slot},
                                      {"asIndices", sample.asIndices},
                                      {"size", sizes[axes - slot]},
                                      {"margin", margin},
                                      {"reflects", reflects},
                                      {"taps", CountTapsPerAxis(operation)},
                                      {"pad", pad},
                                      {"next", next}});
  }
  return kernel.AddFunction(
      "(i: u32) -> vec4f { let point = i / $channels; return $next(point, point / $points, i % $channels); }",
      {{"next", next},
       {"channels", sizes.back()},
       {"points", Volume(kernel.SizesOf(operation.Output()), 1, axes + 1)}});
}

double CountTaps(const Operation& operation) {
  return std::pow(CountTapsPerAxis(operation), operation.InputShape().size() - 2);
}

}  // namespace

extern const Operator kGridSampleOperator = {
    .supports = [](const Operation& operation) { return IsFloat(operation.InputType()); },
    .define = Define,
    .countReads = [](const Operation& operation,
                     size_t slot) { return CountTaps(operation) * CountRepeats(operation, slot); },
    .countSteps = [](const Operation& operation) { return 4 * CountTaps(operation); }};

}  // namespace weft::gpu
