// Every stride-th output of a transposed convolution uses the same few taps, so it is one plain convolution for each
// remainder of the stride, with no multiplying by inserted zeros.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "backends/cpu/operators/convolution.h"
#include "backends/cpu/operators/products.h"

namespace weft::cpu {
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
    const Shape kernel = {filter.planes, filter.height, filter.width};
    // Only the first `stride` taps, at most, can start a phase.
    Shape starts = kernel;
    for (size_t axis = 0; axis < kAxes; ++axis) starts[axis] = std::min(filter.strides.at(axis), kernel[axis]);
    for (Indexer at(starts); at; ++at) {
      Remainders remainders{};
      Ints taps = {0};
      for (size_t axis = 0; axis < kAxes; ++axis) {
        const int64_t stride = filter.strides.at(axis);
        const int64_t dilation = filter.dilations.at(axis);
        remainders.at(axis) = at[axis] * dilation % stride;
        for (const int64_t outer : std::exchange(taps, {})) {
          for (const int64_t tap : TapsOfPhase(kernel[axis], stride, dilation, remainders.at(axis))) {
            taps.push_back((outer * kernel[axis]) + tap);
          }
        }
      }
      std::vector<Tensor>& packed = weights_[remainders];
      while (std::ssize(packed) < groups_)
        packed.push_back(filter.Pack(std::ssize(packed) * groupOutputs_, groupOutputs_, taps));
    }
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const WindowedImage gradient = ImageOf(*operation_);
    const WindowAxis& z = gradient.z;
    const WindowAxis& y = gradient.y;
    const WindowAxis& x = gradient.x;
    const Sink sink = outlet.Open(groups_ * groupOutputs_, /*areColumnsFixed=*/true);
    for (Indexer at({std::min(z.stride, z.input), std::min(y.stride, y.input), std::min(x.stride, x.input)}); at;
         ++at) {
      const Phase inward(z, at[0]);
      const Phase vertical(y, at[1]);
      const Phase horizontal(x, at[2]);
      WindowedImage image = gradient;
      image.areChannelsFixed = true;
      image.z = inward.axis;
      image.y = vertical.axis;
      image.x = horizontal.axis;
      const int64_t taps = image.CountTaps();
      // With no taps, the outputs are the bias.
      if (taps == 0) {
        image.y = {.input = image.y.input, .output = image.y.output, .kernel = 0};
        image.x = {.input = image.x.output, .output = image.x.output};
      }
      PadWideEdges(schedule, image, 0);
      for (int64_t group = 0; group < groups_; ++group, image.address = Skip(image.address, depth_)) {
        const Panels panels{.address = taps == 0
                                           ? Address::None
                                           : AddressOf(weights_.at({inward.remainder, vertical.remainder,
                                                                    horizontal.remainder})[static_cast<size_t>(group)]),
                            .columns = groupOutputs_,
                            .depth = taps * depth_,
                            .bias = BiasOf(*operation_, group * groupOutputs_)};
        SchedulePhase(schedule, image, panels,
                      sink.From((((at[0] * y.input) + at[1]) * x.input) + at[2], group * groupOutputs_), gradient);
      }
    }
  }

 private:
  static constexpr size_t kAxes = 3;
  using Remainders = std::array<int64_t, kAxes>;

  // A sink's rows are evenly spaced, which a phase's pixels are only within one row of the image.
  void SchedulePhase(Schedule& schedule, const WindowedImage& image, const Panels& panels, const Sink& sink,
                     const WindowedImage& gradient) const {
    if (schedule.IsMeasuring()) return;
    schedule.ForEachTrack(image.CountLines(), schedule.CountThreads(), [&](int64_t, int64_t first, int64_t end) {
      for (int64_t line = first; line < end; ++line) {
        const int64_t n = line / image.y.output / image.z.output;
        const int64_t z = line / image.y.output % image.z.output;
        const int64_t y = line % image.y.output;
        WindowedImage row = image;
        row.address = Skip(image.address, n * image.z.input * image.y.input * image.x.input * image.channels);
        row.batch = row.z.output = row.y.output = 1;
        row.z.before -= z;
        row.y.before -= y;
        const int64_t plane = (n * gradient.z.input) + (z * gradient.z.stride);
        const int64_t firstPixel = ((plane * gradient.y.input) + (y * gradient.y.stride)) * gradient.x.input;
        ScheduleConvolution(schedule, row, depth_, panels, sink.From(firstPixel, 0, gradient.x.stride));
      }
    });
  }

  const Operation* operation_;
  int64_t depth_;
  int64_t groups_;
  int64_t groupOutputs_;
  /// For each phase and group.
  std::map<Remainders, std::vector<Tensor>> weights_;
};

}  // namespace

std::unique_ptr<Head> CreateTransposeConvolution(const Operation& operation, const Filter& filter) {
  return std::make_unique<TransposeConvolution>(operation, filter);
}

}  // namespace weft::cpu
