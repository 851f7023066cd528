// Depthwise convolution, transposed or not, and pooling. As formulas, they run inside the pointwise convolution that
// reads them.
#include <algorithm>
#include <limits>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/window.h"
#include "base/numbers.h"
#include "base/shape.h"
#include "codegen/wgsl/maths.h"
#include "layers/convolution.h"
#include "layers/product_weights.h"
#include "layers/quantize.h"
#include "layers/window.h"

namespace weft::gpu {
namespace {

constexpr const char* kDepthwise = R"((i: u32) -> $vector {
  let channel = i % $outputs;
  let center = i / $outputs;
  var sum = $start;
  $taps
  return sum;
})";

constexpr const char* kPooling = R"((i: u32) -> $vector {
  let channel = i % $channels;
  let center = i / $channels;
  var result = $vector($start);
  var cells = 0u;
  $taps
  return $finish;
})";

double CountTaps(const Operation& operation) {
  double taps = 1;
  for (const WindowAxis& axis : WindowOf(operation))
    taps *= static_cast<double>(DivideRoundingUp(axis.kernel, IsTransposed(operation) ? axis.stride : 1));
  return taps;
}

double CountWindowReads(const Operation& operation, size_t slot) {
  const double pixels = CountRepeats(operation, slot);
  return slot == 0 ? CountTaps(operation) * pixels : pixels;
}

bool IsDepthwise(const Operation& operation) {
  for (const size_t slot : {size_t{1}, kWeightScale, kWeightZeroPoint}) {
    if (operation.Has(slot) && !IsConstant(operation, slot)) return false;
  }
  const auto isDilated = [](const WindowAxis& axis) { return axis.dilation > 1; };
  return !(IsTransposed(operation) && std::ranges::any_of(WindowOf(operation), isDilated)) && GroupsOf(operation) > 1 &&
         operation.InputShape(1).back() == 1 && operation.Output().info.type != DataType::Float16;
}

/// As [taps, outputs], so that neighbouring channels are neighbours. They are too few to be worth keeping narrow.
Tensor PackTaps(const Operation& operation, size_t slot) {
  if (slot != 1) return {};
  const Reals weights = ReadWeights(operation);
  const auto outputs = static_cast<size_t>(operation.InputShape(1).front());
  const size_t taps = weights.size() / outputs;
  Reals packed(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) packed[(i % taps * outputs) + (i / taps)] = weights[i];
  return MakeTensor({.shape = {std::ssize(packed)}, .type = operation.Output().info.type}, packed);
}

std::string DefineDepthwise(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const int64_t channels = GroupsOf(operation);
  const int64_t outputs = operation.InputShape(1).front();
  const int64_t multiplier = outputs / channels;
  const bool readsFour = lanes == Lanes::Four && multiplier == 1;
  if (lanes == Lanes::Four && (readsFour ? channels : multiplier) % 4 != 0) return {};
  const std::string vector = VectorOf(operation.Output().info.type);
  const std::string tap = kernel.Fill(
      "let value = $input(pixel * $channels + channel / $multiplier);"
      "sum = select(sum, sum + value * $weights(tap * $outputs + channel), isInside);",
      {{"input", kernel.Reader(operation.Input(), FourIf(readsFour))},
       {"weights", kernel.Reader(kernel.Packed(operation, 1), lanes)},
       {"channels", channels},
       {"multiplier", multiplier},
       {"outputs", outputs}});
  return kernel.AddFunction(
      kDepthwise, {{"vector", vector},
                   {"outputs", outputs},
                   {"start", operation.Has(2) ? kernel.Reader(operation.Input(2), lanes) + "(channel)" : vector + "()"},
                   {"taps", ForEachTap(kernel, WindowSizesOf(operation), tap, IsTransposed(operation))}});
}

bool CanPool(const Operation& operation) {
  const DataType type = operation.InputType();
  return type == DataType::Float32 || (!IsFloat(type) && SizeOf(type) <= 2) || type == DataType::Int32;
}

/// What an average that counts padded cells divides by. A window that is rounded up may reach past the padding too.
std::string CountPaddedCells(Kernel& kernel, const std::vector<WindowSizes>& window) {
  std::string cells = "1u";
  for (size_t n = 0; const WindowSizes& axis : window) {
    cells += kernel.Fill(" * min($kernel, ($end - at$n * $stride) / $dilation)",
                         {{"n", std::to_string(n++)},
                          {"kernel", axis.kernel},
                          {"end", axis.before + axis.input + axis.after + axis.dilation - 1},
                          {"stride", axis.stride},
                          {"dilation", axis.dilation}});
  }
  return cells;
}

std::string DefinePooling(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& pooling = operation.As<PoolingDescriptor>();
  const Size channels = kernel.SizesOf(operation.Input()).back();
  if (lanes == Lanes::Four && !channels.IsMultipleOf(4)) return {};
  const std::vector<WindowSizes> window = WindowSizesOf(operation);
  const bool isFloat = IsFloat(operation.InputType());
  const char* step = "result += value; cells++;";
  std::string start;
  std::string finish = "result";
  if (pooling.function == PoolingFunction::Average) {
    const std::string cells = pooling.countPadding ? CountPaddedCells(kernel, window) : "cells";
    finish = "m_divide(result, vec4f(f32(max(" + cells + ", 1u))))";
    wgsl::AddMathsFor(kernel, finish);
  } else if (isFloat) {
    step = "result = m_max(result, value);";
    start = kernel.Fill("$lowest", {{"lowest", -std::numeric_limits<float>::infinity()}});
    wgsl::AddMathsFor(kernel, step);
  } else {
    step = "result = max(result, value);";
    start = Text(static_cast<int64_t>(BoundsOf(operation.InputType()).min));
  }
  const std::string tap =
      kernel.Fill("let value = $input(pixel * $channels + channel); if (isInside) { $step }",
                  {{"input", kernel.Reader(operation.Input(), lanes)}, {"channels", channels}, {"step", step}});
  return kernel.AddFunction(kPooling, {{"vector", VectorOf(operation.InputType())},
                                       {"channels", channels},
                                       {"start", start},
                                       {"taps", ForEachTap(kernel, window, tap)},
                                       {"finish", finish}});
}

}  // namespace

extern const Operator kDepthwiseOperator = {.supports = IsDepthwise,
                                            .define = DefineDepthwise,
                                            .pack = PackTaps,
                                            .countReads = CountWindowReads,
                                            .countSteps = CountTaps};
extern const Operator kPoolingOperator = {
    .supports = CanPool, .define = DefinePooling, .countReads = CountWindowReads, .countSteps = CountTaps};

}  // namespace weft::gpu
