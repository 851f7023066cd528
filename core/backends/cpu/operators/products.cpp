#include "backends/cpu/operators/products.h"

#include <algorithm>
#include <numeric>

#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/kernels/vector_product.h"

namespace weft::cpu {
namespace {

using codegen::kMostPanelsPerTile;
using codegen::kPanelColumns;

/// Every tile reads all of a call's weights, so they should stay in L2 beside the pixels that stream through it.
constexpr int64_t kWeightBytesPerCall = 160 << 10;
/// A single pixel reads them only once.
constexpr int64_t kStreamedBytesPerCall = 4 << 20;
constexpr int64_t kMultiplyAddsPerCall = 1 << 18;
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kCacheLineBytes = 64;

int32_t PanelMultiple(const Panels& weights) {
  const int64_t whole = weights.columns / kPanelColumns;
  if (!weights.areColumnsFixed) return 1;
  return whole == 0 ? 0 : Narrow(std::gcd(whole, kMostPanelsPerTile));
}

/// Whether it is a product of floats with so few rows that fetching its weights takes a good part of the time.
bool WaitsForWeights(const WindowedImage& image, const Panels& weights) {
  constexpr int64_t kMostRows = 128;
  constexpr int64_t kLeastDepth = 32;
  const bool isMatrix = image.CountTaps() == 1 && image.CountLines() == 1 && AlwaysHasOneTap(image.x);
  return isMatrix && image.x.output <= kMostRows && weights.form.input == DataType::Float32 &&
         weights.areColumnsFixed && weights.isDepthFixed && weights.depth >= kLeastDepth &&
         (weights.following || weights.columns * weights.depth * kFloatBytes > 2 * kWeightBytesPerCall);
}

/// Up to this many columns of floats, or what follows them all. Even an empty range can be read at.
ByteRange WeightsFrom(const Panels& weights, int64_t column, int64_t most) {
  if (column < weights.columns)
    return {Skip(weights.address, column * weights.depth),
            std::min(weights.columns - column, most) * weights.depth * kFloatBytes};
  return weights.following && weights.following->bytes > 0 ? *weights.following : ByteRange{weights.address, 0};
}

}  // namespace

int64_t ColumnsPerCall(int64_t columns, int64_t columnBytes, int64_t pixels, int64_t threads) {
  constexpr int64_t kStep = int64_t{kMostPanelsPerTile} * kPanelColumns;
  const int64_t bytes = columns * columnBytes;
  int64_t calls = DivideRoundingUp(bytes, kWeightBytesPerCall);
  if (pixels == 1) calls = std::min(calls, RoundUp(DivideRoundingUp(bytes, kStreamedBytesPerCall), threads));
  return RoundUp(DivideRoundingUp(columns, std::max<int64_t>(calls, 1)), kStep);
}

bool HasNarrowOperand(const Sink& sink) {
  return std::ranges::count(sink.operands, codegen::Access::Narrow, &Sink::Operand::access) > 0;
}

void ScheduleConvolution(Schedule& schedule, const WindowedImage& image, int64_t depth, const Panels& weights,
                         const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  const int tilePixels = codegen::ProductTilePixels(
      schedule.GetTarget(), weights.areColumnsFixed ? weights.columns : kPanelColumns, weights.form.input);
  const codegen::RowPlan row = codegen::PlanRow(image.x, tilePixels, image.isWidthFixed);

  const int64_t panelBytes = weights.depth * weights.form.StepBytes();
  const int64_t columnBytes = panelBytes / kPanelColumns;
  const bool touchesAhead = !schedule.GetTarget().hoistsLoads && WaitsForWeights(image, weights);
  const codegen::ProductSpec spec{.row = row.spec,
                                  .depth = SpecSize(depth, weights.isDepthFixed),
                                  .pixelStride = SpecSize(image.PixelBytes(), image.areChannelsFixed),
                                  .panelStride = SpecSize(panelBytes, weights.isDepthFixed),
                                  .outputStride = sink.SpecStride(),
                                  .tapRows = SpecSize(1, AlwaysHasOneTap(image.y) && AlwaysHasOneTap(image.z)),
                                  .tapPlanes = SpecSize(1, AlwaysHasOneTap(image.z)),
                                  .panelMultiple = PanelMultiple(weights),
                                  .lastPanelColumns = Narrow(weights.columns % kPanelColumns),
                                  .hasBias = weights.bias != Address::None ? 1 : 0,
                                  .inputType = static_cast<int32_t>(weights.form.input),
                                  .hasOffset = weights.form.offset != 0 ? 1 : 0,
                                  .hasColumnOffsets = weights.form.zeroPoints != nullptr ? 1 : 0,
                                  .hasLeastPairs = weights.form.hasLeastPairs ? 1 : 0,
                                  .stepBytes = weights.form.StepBytes(),
                                  .touchesAhead = touchesAhead ? 1 : 0};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);

  const int64_t columnsPerCall =
      HasNarrowOperand(sink)
          ? weights.columns
          : ColumnsPerCall(weights.columns, columnBytes, image.CountLines() * image.x.output, schedule.CountThreads());
  const int64_t workPerPixel = std::max<int64_t>(weights.depth * std::min(columnsPerCall, weights.columns), 1);
  const bool hasEdges = row.spec.head + row.spec.tail > 0;
  const int64_t pixelsPerCall =
      hasEdges ? image.x.output : RoundUp(DivideRoundingUp(kMultiplyAddsPerCall, workPerPixel), tilePixels);

  const Address columnOffsets =
      Skip(weights.address, (RoundUp(weights.columns, kPanelColumns) + kPanelColumns) * columnBytes, 1);
  for (int64_t column = 0; column < weights.columns; column += columnsPerCall) {
    const int64_t columns = std::min(weights.columns - column, columnsPerCall);
    // The whole tiles share the touching of the next call's weights.
    const ByteRange next = touchesAhead ? WeightsFrom(weights, column + columns, columnsPerCall) : ByteRange{};
    const int64_t streamBytes = next.bytes / codegen::kAheadStreams / kPageBytes * kPageBytes;
    const int64_t bytesPerTile = streamBytes / std::max<int64_t>(image.x.output / tilePixels, 1);
    const int64_t turns = DivideRoundingUp(columns, kPanelColumns) * DivideRoundingUp(depth, codegen::kStepsPerTurn);
    for (int64_t line = 0; line < image.CountLines(); ++line) {
      const int64_t tapRowBytes = image.x.kernel * depth * weights.form.StepBytes();
      const WindowedImage::TapRows taps = image.TapRowsAt(line, tapRowBytes);
      const Address firstTapRow = Skip(weights.address, taps.first * tapRowBytes, 1);
      for (int64_t x = 0; x < image.x.output; x += pixelsPerCall) {
        schedule.Call(
            kernel,
            codegen::ProductArguments{
                .input = Skip(taps.input, x * image.x.stride * image.channels, image.elementBytes),
                .weights = Skip(firstTapRow, column * columnBytes, 1),
                .offsets = Skip(firstTapRow, RoundUp(weights.columns, kPanelColumns) * columnBytes, 1),
                .columnOffsets = Skip(columnOffsets, column),
                .bias = Skip(weights.bias, column),
                .middlePixels = Narrow(std::min(row.middlePixels - x, pixelsPerCall)),
                .wholeColumns = Narrow(columns - (columns % kPanelColumns)),
                .panelsPerStream = Narrow(columns / kPanelColumns / kMostPanelsPerTile),
                .hasLastPanel = Narrow(columns % kPanelColumns),
                .tapRows = taps.arguments,
                .depth = Narrow(depth),
                .pixelStride = Narrow(image.PixelBytes()),
                .panelStride = Narrow(panelBytes),
                .ahead = Skip(next.address, x / tilePixels * bytesPerTile, 1),
                .aheadStreamBytes = Narrow(streamBytes),
                .aheadBytesPerTurn = Narrow(std::min(bytesPerTile / std::max<int64_t>(turns, 1), kCacheLineBytes)),
                .destination = sink.At((line * image.x.output) + x, column)});
      }
    }
  }
  schedule.Barrier(image.CountLines() * (image.x.output + 1) * weights.depth *
                   RoundUp(weights.columns, codegen::kLanes) / 8);
}

void ScheduleProduct(Schedule& schedule, const Matrix& matrix, const Panels& weights, const Sink& sink) {
  const WindowedImage line{.address = matrix.address,
                           .x = {.input = matrix.rows, .output = matrix.rows},
                           .channels = matrix.stride,
                           .isWidthFixed = matrix.areRowsFixed,
                           .areChannelsFixed = matrix.isStrideFixed,
                           .elementBytes = SizeOf(weights.form.input)};
  ScheduleConvolution(schedule, line, matrix.depth, weights, sink);
}

int64_t ListVectorProduct(Schedule& schedule, Address vector, const UnpackedMatrix& matrix, const Sink& sink) {
  constexpr int64_t kStep = 128;
  const StridedMatrix& layout = matrix.layout;
  const bool isTransposed = layout.depthStride == 1;
  const codegen::VectorProductSpec spec{
      .isTransposed = isTransposed ? 1 : 0,
      .depth = SpecSize(layout.depth, matrix.isDepthFixed),
      .columns = SpecSize(layout.columns, matrix.areColumnsFixed && layout.columns <= kStep),
      .hasBias = matrix.bias != Address::None ? 1 : 0};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  const int64_t columnsPerCall = RoundUp(RowsPerCall(layout.depth / 8), kStep);
  for (int64_t column = 0; column < layout.columns; column += columnsPerCall) {
    schedule.Call(kernel, codegen::VectorProductArguments{
                              .vector = vector,
                              .matrix = {Skip(matrix.address, column * layout.columnStride),
                                         Narrow(isTransposed ? layout.columnStride : layout.depthStride)},
                              .bias = Skip(matrix.bias, column),
                              .depth = Narrow(layout.depth),
                              .columns = Narrow(std::min(layout.columns - column, columnsPerCall)),
                              .destination = sink.At(0, column)});
  }
  return layout.depth * layout.columns / 4;
}

}  // namespace weft::cpu
