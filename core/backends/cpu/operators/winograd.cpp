// Convolution by Winograd's method. A block of tiles goes to the points, is multiplied there by one matrix for each
// point, and comes back, all within the cache.
#include "codegen/wasm/kernels/winograd.h"

#include <algorithm>

#include "backends/cpu/operators/products.h"
#include "backends/cpu/operators/winograd_repair.h"
#include "backends/cpu/weights/narrow_weights.h"
#include "codegen/wasm/kernels/product.h"
#include "layers/product_weights.h"

namespace weft::cpu {
namespace {

using codegen::kPanelColumns;
using codegen::WinogradArguments;
using codegen::WinogradSpec;

/// Enough for the weights that each block streams to be used a few times, and few enough to stay in L2.
int64_t TilesPerBlock(const WinogradMethod& method, int64_t depth, int64_t outputs) {
  constexpr int64_t kBlockBytes = 256 << 10;
  constexpr int64_t kRowsPerTile = 6;
  const int64_t fitting = kBlockBytes / (method.Points() * (depth + outputs) * kFloatBytes);
  const bool doWeightsStream = method.Points() * depth * outputs * kFloatBytes > 8 * kBlockBytes;
  return kRowsPerTile * std::clamp<int64_t>(fitting / kRowsPerTile, doWeightsStream ? 9 : 2, 16);
}

class WinogradPlan {
 public:
  WinogradPlan(Schedule& schedule, const WinogradMethod& method, const WindowedImage& image, const Panels& weights,
               Sink sink)
      : schedule_(schedule),
        y_(method.y),
        x_(method.x),
        segments_(method.segments),
        image_(image),
        weights_(weights),
        sink_(std::move(sink)),
        blockTiles_(TilesPerBlock(method, weights.depth, weights.columns)),
        lineStride_(Staggered(CountInputs(blockTiles_) * image.channels)),
        inputStride_(Staggered(blockTiles_ * weights.depth)),
        productStride_(Staggered(blockTiles_ * weights.columns)) {
    // Each holds two things in turn, of which the first is used up before the second is made.
    const int64_t halfwayFloats = productStride_ * y_.outputs * x_.points;
    inputs_ = halfway_ = schedule.Scratch(std::max(inputStride_ * method.Points(), halfwayFloats));
    lines_ = products_ = schedule.Scratch(std::max(lineStride_ * y_.points, productStride_ * method.Points()));
    if (y_.points == 1) halfway_ = products_;
  }

  int64_t CountTiles() const { return image_.batch * y_.CountTiles(image_.y.output) * x_.CountTiles(image_.x.output); }
  int64_t BlockTiles() const { return blockTiles_; }

  void ListCalls(int64_t firstTile, int64_t endTile) {
    // In place of a row of padding, the zeros are read with the steps that a real row would be.
    const bool standsForRows = x_.dilation > 1 && !AlwaysHasOneTap(image_.y);
    const int64_t zeros = std::max(lineStride_, standsForRows ? image_.x.input * image_.channels : 0);
    zeros_ = schedule_.Table(std::vector<std::byte>(static_cast<size_t>(zeros * kFloatBytes)));
    for (int64_t first = firstTile; first < endTile; first += blockTiles_) {
      const int64_t count = std::min(endTile - first, blockTiles_);
      std::vector<Strip> strips;
      for (int64_t done = 0; done < count; done += strips.back().tiles) {
        strips.push_back(StripAt(first + done, done, count - done));
      }
      for (const Strip& strip : strips) TransformInputs(strip);
      Multiply(count);
      if (y_.points > 1) TransformColumnsBack(count);
      for (const Strip& strip : strips) TransformRowsBack(strip);
      schedule_.Barrier(count * y_.outputs * x_.points * weights_.columns / 2);
    }
  }

 private:
  /// Neighbouring tiles of one row and phase, from the output pixel (y, x) on.
  struct Strip {
    int64_t image;
    int64_t y;
    int64_t x;
    /// Counted within the block.
    int64_t firstTile;
    int64_t tiles;
  };

  /// An odd number of cache lines, so that the same place in several planes falls in different sets of the cache.
  static int64_t Staggered(int64_t floats) {
    constexpr int64_t kLineFloats = 16;
    return (DivideRoundingUp(floats, kLineFloats) | 1) * kLineFloats;
  }
  /// The pixels that neighbouring tiles read.
  int64_t CountInputs(int64_t tiles) const { return (tiles * x_.outputs) + (segments_ * x_.taps) - 1; }
  static int32_t Bytes(int64_t floats) { return Narrow(floats * kFloatBytes); }
  static codegen::Destination At(Address address) { return {.output = {address}}; }

  Strip StripAt(int64_t tile, int64_t placeInBlock, int64_t mostTiles) const {
    const auto takeDigit = [&](int64_t base) { return std::exchange(tile, tile / base) % base; };
    const int64_t columns = x_.TilesPerPhase(image_.x.output);
    const int64_t column = takeDigit(columns);
    const int64_t xPhase = takeDigit(x_.CountPhases(image_.x.output));
    const int64_t yPhase = takeDigit(y_.CountPhases(image_.y.output));
    const int64_t row = takeDigit(y_.TilesPerPhase(image_.y.output));
    return {.image = tile,
            .y = y_.FirstOutput(yPhase, row),
            .x = x_.FirstOutput(xPhase, column),
            .firstTile = placeInBlock,
            .tiles = std::min(columns - column, mostTiles)};
  }

  void TransformInputs(const Strip& strip) {
    const int64_t depth = image_.channels;
    // The strip reads what one output of a longer filter would.
    WindowAxis window = image_.x;
    window.kernel = CountInputs(strip.tiles);
    const int64_t begin = window.CountTapsBefore(strip.x, 0);
    const int64_t end = window.CountTapsBefore(strip.x, window.input);

    const Kernel* down = schedule_.KernelFor(WinogradSpec{y_.points, 0, 0, kArgument, Narrow(lineStride_), kArgument});
    const auto transformColumns = [&](int64_t from, int64_t to, bool areInside) {
      const bool isOneRun = x_.dilation == 1 || !areInside;
      WinogradArguments arguments{.columns = Narrow(isOneRun ? (to - from) * depth : depth),
                                  .count = Narrow(isOneRun ? 1 : to - from),
                                  .sourceStep = Bytes(x_.dilation * depth),
                                  .columnStep = Narrow(depth),
                                  .destination = At(Skip(lines_, from * depth))};
      for (size_t i = 0; std::cmp_less(i, y_.points); ++i) {
        const int64_t row = image_.y.Position(strip.y, static_cast<int64_t>(i));
        const int64_t pixel =
            (((strip.image * image_.y.input) + row) * image_.x.input) + window.Position(strip.x, from);
        arguments.sources.at(i) = areInside && image_.y.Contains(row) ? Skip(image_.address, pixel * depth) : zeros_;
      }
      if (from < to) schedule_.Call(down, arguments);
    };
    transformColumns(0, begin, /*areInside=*/false);
    transformColumns(begin, end, /*areInside=*/true);
    transformColumns(end, window.kernel, /*areInside=*/false);
    schedule_.Barrier(0);

    const Kernel* across =
        schedule_.KernelFor(WinogradSpec{x_.points, 0, 0, Bytes(depth), Narrow(inputStride_), Narrow(depth)});
    for (int64_t row = 0; row < y_.points; ++row) {
      const Address line = Skip(lines_, row * lineStride_);
      const Address tiles = Skip(inputs_, (row * x_.points * inputStride_) + (strip.firstTile * weights_.depth));
      for (int64_t segment = 0; segment < segments_; ++segment) {
        schedule_.Call(across, WinogradArguments{.sources = {Skip(line, segment * x_.taps * depth)},
                                                 .count = Narrow(strip.tiles),
                                                 .sourceStep = Bytes(x_.outputs * depth),
                                                 .columnStep = Narrow(weights_.depth),
                                                 .destination = At(Skip(tiles, segment * depth))});
      }
    }
    schedule_.Barrier(strip.tiles * y_.points * x_.points * weights_.depth / 2);
  }

  void Multiply(int64_t tiles) {
    const int64_t biasPoint =
        (y_.points > 1 ? codegen::kWinogradBiasPoint * x_.points : 0) + codegen::kWinogradBiasPoint;
    const int64_t pointFloats = weights_.depth * RoundUp(weights_.columns, kPanelColumns);
    schedule_.ForEachTrack(
        int64_t{y_.points} * x_.points, 4 * schedule_.CountThreads(), [&](int64_t, int64_t first, int64_t end) {
          for (int64_t point = first; point < end; ++point) {
            Panels panels = weights_;
            panels.address = Skip(weights_.address, point * pointFloats);
            if (point != biasPoint) panels.bias = Address::None;
            const Matrix inputs{Skip(inputs_, point * inputStride_), tiles, weights_.depth, weights_.depth,
                                /*areRowsFixed=*/false};
            ScheduleProduct(schedule_, inputs, panels,
                            {.address = Skip(products_, point * productStride_),
                             .stride = weights_.columns,
                             .isStrideFixed = true});
          }
        });
  }

  void TransformColumnsBack(int64_t tiles) {
    const int64_t rowStride = x_.points * productStride_;
    schedule_.Call(schedule_.KernelFor(
                       WinogradSpec{y_.points, y_.outputs, y_.outputs, Bytes(rowStride), Narrow(rowStride), kArgument}),
                   WinogradArguments{.sources = {products_},
                                     .columns = Narrow(tiles * weights_.columns),
                                     .count = x_.points,
                                     .sourceStep = Bytes(productStride_),
                                     .columnStep = Narrow(productStride_),
                                     .destination = At(halfway_)});
    schedule_.Barrier(0);
  }

  void TransformRowsBack(const Strip& strip) {
    const int64_t columns = weights_.columns;
    const int64_t pixels = std::min(strip.tiles * x_.outputs, x_.CountLeft(strip.x, image_.x.output));
    const int64_t rows = std::min<int64_t>(y_.outputs, y_.CountLeft(strip.y, image_.y.output));
    const auto transform = [&](int64_t firstTile, int64_t tiles, int64_t stored) {
      if (tiles == 0 || stored == 0) return;
      const WinogradSpec spec{x_.points,       x_.outputs,      Narrow(stored),     Bytes(productStride_),
                              Narrow(columns), Narrow(columns), Narrow(x_.dilation)};
      const Kernel* kernel = schedule_.KernelFor(spec, sink_.program);
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t line = (strip.image * image_.y.output) + strip.y + (row * y_.dilation);
        schedule_.Call(
            kernel,
            WinogradArguments{.sources = {Skip(halfway_, (row * x_.points * productStride_) +
                                                             ((strip.firstTile + firstTile) * columns))},
                              .count = Narrow(tiles),
                              .sourceStep = Bytes(columns),
                              .rowStep = Narrow(x_.outputs * x_.dilation),
                              .destination = sink_.At((line * image_.x.output) + x_.FirstOutput(strip.x, firstTile))});
      }
    };
    transform(0, pixels / x_.outputs, x_.outputs);
    transform(pixels / x_.outputs, 1, pixels % x_.outputs);
  }

  Schedule& schedule_;
  WinogradAxis y_;
  WinogradAxis x_;
  int64_t segments_;
  WindowedImage image_;
  Panels weights_;
  Sink sink_;
  int64_t blockTiles_;
  /// Between the planes of each buffer, in floats.
  int64_t lineStride_;
  int64_t inputStride_;
  int64_t productStride_;
  /// In the order in which they are filled: [y point][pixel], [point][tile], [point][tile] and [row][x point][tile].
  Address lines_;
  Address inputs_;
  Address products_;
  Address halfway_;
  Address zeros_ = Address::None;
};

class WinogradConvolution final : public Head {
 public:
  WinogradConvolution(const Operation& operation, const Filter& filter, const WinogradMethod& method, Tensor panels,
                      Tensor gains)
      : operation_(&operation), filter_(filter), gains_(std::move(gains)) {
    if (HasNarrowWeights(operation)) {
      narrowWeights_.emplace(operation, *this);
      return;
    }
    if (!ShouldTransformInEachRun(operation, filter, method)) {
      method_ = method;
      weights_ = TransformWeights(filter, panels, method);
    }
    plainWeights_ = std::move(panels);
    packedWeights = {&weights_, &plainWeights_};
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const Sink sink = outlet.Open(filter_.outputs, /*areColumnsFixed=*/true);
    const Panels plain{
        .address = narrowWeights_ ? narrowWeights_->ScheduleWidening(schedule) : AddressOf(plainWeights_),
        .columns = filter_.outputs,
        .depth = filter_.Taps() * filter_.depth,
        .bias = BiasOf(*operation_)};
    const std::optional<WinogradMethod> method =
        method_ ? method_
                : ChooseWinogradMethod(*operation_, filter_, operation_->OutputShape(), /*transformsInEachRun=*/true);
    if (!method)
      return ScheduleConvolution(schedule, ImageToConvolve(schedule, *operation_), filter_.depth, plain, sink);

    const WindowedImage image = ImageOf(*operation_);
    Panels panels = plain;
    panels.address = method_ ? AddressOf(weights_) : ScheduleTransform(schedule, filter_, plain.address, *method);
    panels.depth = method->segments * image.channels;
    std::vector<WinogradPlan> tracks = {{schedule, *method, image, panels, sink}};
    // Threads take blocks if there are enough, and otherwise share each block's points.
    const int64_t tiles = tracks.front().CountTiles();
    const int64_t count = tiles >= tracks.front().BlockTiles() * schedule.CountThreads() ? schedule.CountThreads() : 1;
    while (std::ssize(tracks) < count) tracks.emplace_back(schedule, *method, image, panels, sink);
    if (!schedule.IsMeasuring()) {
      schedule.ForEachTrack(tiles, count, [&](int64_t track, int64_t first, int64_t end) {
        tracks[static_cast<size_t>(track)].ListCalls(first, end);
      });
    }
    ScheduleRepair(schedule, *method, image, gains_, plain, sink);
  }

 private:
  const Operation* operation_;
  Filter filter_;
  /// If it is settled at load, with the weights at its points.
  std::optional<WinogradMethod> method_;
  Tensor weights_;
  /// The untransformed weights are in one of the next two members.
  Tensor plainWeights_;
  std::optional<NarrowWeights> narrowWeights_;
  Tensor gains_;
};

}  // namespace

std::unique_ptr<Head> CreateWinogradConvolution(const Operation& operation, const Filter& filter) {
  const std::optional<WinogradMethod> method = ChooseWinogradMethod(
      operation, filter, operation.layer->GetOutputSlot().GetTensorInfo().shape, /*transformsInEachRun=*/false);
  // Narrow weights are padded to whole words, which the panels here must not be.
  if (!method || (HasNarrowWeights(operation) && filter.depth % codegen::kLanes != 0)) return nullptr;
  const Tensor floats = WeightsAsFloats(operation);
  Filter wide = filter;
  wide.weights = &floats;
  const Tensor panels = wide.Pack(0, filter.outputs);
  const std::optional<Tensor> gains = FindChannelGains(filter, panels);
  return gains ? std::make_unique<WinogradConvolution>(operation, filter, *method, panels, *gains) : nullptr;
}

}  // namespace weft::cpu
