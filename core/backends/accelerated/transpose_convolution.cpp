// Every stride-th output of a transposed convolution uses the same few taps, so it is one plain convolution for each
// remainder of the stride, with no multiplying by inserted zeros.
#include <algorithm>
#include <map>
#include <numeric>

#include "backends/accelerated/convolution.h"
#include "backends/accelerated/products.h"

namespace weft::accelerated {
namespace {

/// The taps that reach positions with this remainder, last first, which is the order in which they meet the input.
Ints TapsOfPhase(int64_t kernel, int64_t stride, int64_t dilation, int64_t remainder) {
  Ints taps;
  for (int64_t tap = kernel - 1; tap >= 0; --tap) {
    if (tap * dilation % stride == remainder) taps.push_back(tap);
  }
  return taps;
}

/// The plain convolution along one axis that makes the outputs `first`, `first` + stride and so on.
struct Phase {
  Phase(const WindowAxis& gradient, int64_t first) : remainder((first + gradient.before) % gradient.stride) {
    const Ints taps = TapsOfPhase(gradient.kernel, gradient.stride, gradient.dilation, remainder);
    axis = {
        .input = gradient.output,
        .output = DivideRoundingUp(gradient.input - first, gradient.stride),
        .kernel = std::ssize(taps),
        .dilation = gradient.dilation / std::gcd(gradient.dilation, gradient.stride),
        .before = taps.empty() ? 0 : ((taps.front() * gradient.dilation) - first - gradient.before) / gradient.stride};
  }

  int64_t remainder;
  WindowAxis axis;
};

class TransposeConvolution final : public Head {
 public:
  TransposeConvolution(const Operation& operation, const Filter& filter)
      : operation_(&operation),
        depth_(filter.depth),
        groups_(filter.groups),
        groupOutputs_(filter.outputs / filter.groups) {
    // Only the first `stride` taps, at most, can start a phase.
    for (Indexer at({std::min(filter.strides[0], filter.height), std::min(filter.strides[1], filter.width), groups_});
         at; ++at) {
      const Key key = {at[0] * filter.dilations[0] % filter.strides[0], at[1] * filter.dilations[1] % filter.strides[1],
                       at[2]};
      const Ints rows = TapsOfPhase(filter.height, filter.strides[0], filter.dilations[0], key[0]);
      const Ints columns = TapsOfPhase(filter.width, filter.strides[1], filter.dilations[1], key[1]);
      Ints taps;
      for (const int64_t row : rows) {
        for (const int64_t column : columns) taps.push_back((row * filter.width) + column);
      }
      weights_[key] = filter.Pack(at[2] * groupOutputs_, groupOutputs_, taps);
    }
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const WindowedImage gradient = ImageOf(*operation_);
    const WindowAxis& y = gradient.y;
    const WindowAxis& x = gradient.x;
    const Sink sink = outlet.Open(groups_ * groupOutputs_, /*areColumnsFixed=*/true);
    for (Indexer at({std::min(y.stride, y.input), std::min(x.stride, x.input)}); at; ++at) {
      const Phase vertical(y, at[0]);
      const Phase horizontal(x, at[1]);
      WindowedImage image = gradient;
      image.areChannelsFixed = true;
      image.y = vertical.axis;
      image.x = horizontal.axis;
      const int64_t taps = image.y.kernel * image.x.kernel;
      // With no taps, the outputs are the bias.
      if (taps == 0) {
        image.y = {.input = image.y.input, .output = image.y.output, .kernel = 0};
        image.x = {.input = image.x.output, .output = image.x.output};
      }
      PadWideEdges(schedule, image, 0);
      for (int64_t group = 0; group < groups_; ++group, image.address = Skip(image.address, depth_)) {
        const Panels panels{
            .address = taps == 0 ? 0 : AddressOf(weights_.at({vertical.remainder, horizontal.remainder, group})),
            .columns = groupOutputs_,
            .depth = taps * depth_,
            .bias = BiasOf(*operation_, group * groupOutputs_)};
        SchedulePhase(schedule, image, panels, sink.From((at[0] * x.input) + at[1], group * groupOutputs_), gradient);
      }
    }
  }

 private:
  /// The remainders along y and x, and the group.
  using Key = std::array<int64_t, 3>;

  // A sink's rows are evenly spaced, which a phase's pixels are only within one row of the image.
  void SchedulePhase(Schedule& schedule, const WindowedImage& image, const Panels& panels, const Sink& sink,
                     const WindowedImage& gradient) const {
    if (schedule.IsMeasuring()) return;
    schedule.ForEachLane(
        image.batch * image.y.output, schedule.CountThreads(), [&](int64_t, int64_t first, int64_t end) {
          for (int64_t line = first; line < end; ++line) {
            const int64_t n = line / image.y.output;
            const int64_t y = line % image.y.output;
            WindowedImage row = image;
            row.address = Skip(image.address, n * image.y.input * image.x.input * image.channels);
            row.batch = 1;
            row.y.output = 1;
            row.y.before -= y;
            const int64_t firstPixel = ((n * gradient.y.input) + (y * gradient.y.stride)) * gradient.x.input;
            ScheduleConvolution(schedule, row, depth_, panels, sink.From(firstPixel, 0, gradient.x.stride), {});
          }
        });
  }

  const Operation* operation_;
  int64_t depth_;
  int64_t groups_;
  int64_t groupOutputs_;
  std::map<Key, Tensor> weights_;
};

}  // namespace

std::unique_ptr<Head> CreateTransposeConvolution(const Operation& operation, const Filter& filter) {
  return std::make_unique<TransposeConvolution>(operation, filter);
}

}  // namespace weft::accelerated
