#include "backends/cpu/operators/winograd_method.h"

#include <algorithm>

#include "backends/cpu/operators/image.h"
#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/kernels/winograd.h"

namespace weft::cpu {
namespace {

using codegen::kPanelColumns;

/// In cycles, at 8 multiply-adds, one transformed float or 4 bytes of cold weights a cycle.
double EstimateCost(const Filter& filter, int64_t tiles, int64_t multipliesPerTile, int64_t transformedPerTile) {
  const auto weights = static_cast<double>(multipliesPerTile * filter.depth * RoundUp(filter.outputs, codegen::kLanes));
  const auto transformed = static_cast<double>(transformedPerTile);
  return (static_cast<double>(tiles) * ((weights / 8) + transformed)) + weights;
}

/// Sums, for each point, the taps' runs of floats times their factors. Taps past `count` are zeros.
void TransformFilter(const WinogradAxis& axis, const float* taps, int64_t count, int64_t length, float* points,
                     int64_t pointStride) {
  using Floats = float __attribute__((vector_size(codegen::kVectorBytes), may_alias));
  for (int point = 0; point < axis.points; ++point) {
    auto* to = reinterpret_cast<Floats*>(points + (point * pointStride));
    for (int tap = 0; tap < std::min<int64_t>(count, axis.taps); ++tap) {
      const auto factor = static_cast<float>(codegen::WinogradFilterFactor(axis.points, axis.taps, point, tap));
      const auto* from = reinterpret_cast<const Floats*>(taps + (tap * length));
      const auto vectors = static_cast<size_t>(length / codegen::kLanes);
      for (size_t i = 0; i < vectors; ++i) to[i] = tap == 0 ? from[i] * factor : to[i] + (from[i] * factor);
    }
  }
}

}  // namespace

std::optional<WinogradMethod> ChooseWinogradMethod(const Operation& operation, const Filter& filter) {
  constexpr std::array<int64_t, 3> kOnes = {1, 1, 1};
  if (filter.groups != 1 || filter.strides != kOnes || filter.width == 1) return {};
  const Shape& declared = operation.layer->GetOutputSlot().GetTensorInfo().shape;
  if (declared.empty() || declared.size() > 4) return {};
  // An output that reads only padding is exactly the bias, which the pixels beside it must not disturb.
  const auto hasBareOutputs = [](const WindowAxis& axis) { return std::max(axis.before, axis.after) >= axis.Span(); };
  if (std::ranges::any_of(WindowOf(Operation(*operation.layer)), hasBareOutputs)) return {};
  constexpr int64_t kUsualSize = 32;
  const auto sizeOr = [](int64_t size, int64_t usual) { return size == kOpen ? usual : size; };
  const int64_t batch = sizeOr(declared.front(), 1);
  const bool isRow = declared.size() == 3 || IsOneColumn(operation);
  const int64_t height = !isRow ? sizeOr(declared[1], filter.height == 1 ? 1 : kUsualSize) : 1;
  // Dilated filters are for long signals.
  const int64_t usualLength = 4 * kUsualSize * std::min<int64_t>(filter.dilations[2], 4);
  const int64_t width = sizeOr(declared[isRow ? 1 : 2], filter.height == 1 ? usualLength : kUsualSize);

  std::optional<WinogradMethod> best;
  double leastCost = 0.9 * EstimateCost(filter, batch * height * width, filter.Taps(), 0);
  // Rounding errors multiply over the axes: 8 points along both would lose three digits.
  for (int points = 4; points <= (filter.height == 1 ? 8 : 6); points += 2) {
    const int64_t leastTaps = filter.height == 1 ? std::min<int64_t>(filter.width, 3) : filter.width;
    for (int64_t taps = leastTaps; taps <= filter.width && std::max(filter.height, taps) < points; ++taps) {
      const WinogradMethod method{.y = {filter.height, points, filter.dilations[1]},
                                  .x = {taps, points, filter.dilations[2]},
                                  .segments = DivideRoundingUp(filter.width, taps)};
      const int64_t tiles = batch * method.y.CountTiles(height) * method.x.CountTiles(width);
      const double cost = EstimateCost(filter, tiles, method.Points() * method.segments,
                                       method.Points() * ((method.segments * filter.depth) + filter.outputs));
      if (cost >= leastCost) continue;
      leastCost = cost;
      best = method;
    }
  }
  return best;
}

Tensor TransformWeights(const Filter& filter, const Tensor& panels, const WinogradMethod& method) {
  const int64_t tapFloats = filter.depth * kPanelColumns;
  const int64_t pointFloats = method.segments * filter.depth * RoundUp(filter.outputs, kPanelColumns);
  const int64_t rowFloats = filter.width * tapFloats;
  Tensor weights({.shape = {method.Points(), pointFloats}});
  weights.Allocate();
  const Tensor halfway = Tensor::Zeros({.shape = {method.y.points, rowFloats}});
  float* rows = halfway.Elements<float>().data();
  for (int64_t first = 0; first < filter.outputs; first += kPanelColumns) {
    const float* panel = panels.Elements<float>().data() + (first * filter.Taps() * filter.depth);
    TransformFilter(method.y, panel, filter.height, rowFloats, rows, rowFloats);
    for (int64_t row = 0; row < method.y.points; ++row) {
      float* points = weights.Elements<float>().data() + (row * method.x.points * pointFloats) +
                      (first * method.segments * filter.depth);
      for (int64_t tap = 0; tap < filter.width; tap += method.x.taps, points += tapFloats) {
        TransformFilter(method.x, rows + (row * rowFloats) + (tap * tapFloats), filter.width - tap, tapFloats, points,
                        pointFloats);
      }
    }
  }
  return weights;
}

}  // namespace weft::cpu
