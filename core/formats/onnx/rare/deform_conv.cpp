// DeformConv. A GridSample reads what each tap of the filter sees, and a Convolution applies the weights to that.
// Those samples are many times the size of the input, so a large image goes a band of pixels at a time.
#include <algorithm>
#include <utility>

#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/scope.h"
#include "graph/operation.h"

namespace weft::onnx {
namespace {

/// A band's samples should stay in the processor's cache, but it needs enough pixels to be worth fetching the weights.
constexpr int64_t kSamplesPerBand = 1 << 20;
constexpr int64_t kLeastBandPixels = 256;
constexpr int64_t kMostBands = 128;
/// Towards the limit on what a file may grow to.
constexpr size_t kOperatorsPerBand = 8;
/// What open sizes count as.
constexpr int64_t kGuessedPixels = 1 << 13;
constexpr int64_t kGuessedChannels = 64;

/// One entry for each axis, or for `pads` two.
Ints ReadList(Node& node, std::string_view name, size_t length, int64_t least) {
  Ints list = node.GetInts(name);
  if (list.empty()) list.assign(length, least);
  const auto fits = [&](int64_t entry) { return entry >= least && entry <= kMaxWindowValue; };
  Require(list.size() == length && std::ranges::all_of(list, fits), name, " must have ", length, " entries from ",
          least, " to ", kMaxWindowValue, ", but is ", list);
  return list;
}

/// At load if the sizes are known, and otherwise in each run.
void RequireSizes(const Node& node, Value tensor, Value sizes, std::string_view rule) {
  Require(RankOf(tensor) == SizeAt(sizes, 0), rule, ", but is ", tensor->GetTensorInfo());
  Value fits = node.Compare(ComparisonOperation::Equal, node.Sizes(tensor), sizes);
  if (fits->known.HasMemory()) {
    Require(std::ranges::count(Read<int64_t>(fits->known), 0) == 0, rule, ", which is ", Read<int64_t>(sizes->known),
            ", but is ", tensor->GetTensorInfo());
  } else {
    node.AddLayer(AssertDescriptor{std::string(rule)}, {fits});
  }
}

class Deformation {
 public:
  explicit Deformation(Node& node)
      : node_(&node),
        rank_(RankOf(node.Input(1))),
        axes_(rank_ - 2),
        groups_(node.GetInt("group", 1)),
        offsetGroups_(node.GetInt("offset_group", 1)) {
    Require(axes_ > 0 && RankOf(node.Input()) == rank_ && RankOf(node.Input(2)) == rank_,
            "the input, the weights and the offsets must have as many axes, and at least 3");
    const Shape& filter = node.Input(1)->GetTensorInfo().shape;
    kernel_.assign(filter.begin() + 2, filter.end());
    if (node.Has("kernel_shape")) kernel_ = ReadList(node, "kernel_shape", kernel_.size(), 1);
    // The limits on a tensor keep the arithmetic on taps from overflowing.
    CheckLimits({.shape = kernel_});
    taps_ = Volume(kernel_);
    if (taps_ == kOpen) Node::Refuse("a filter of open size with no kernel_shape");
    strides_ = ReadList(node, "strides", kernel_.size(), 1);
    dilations_ = ReadList(node, "dilations", kernel_.size(), 1);
    pads_ = ReadList(node, "pads", 2 * kernel_.size(), 0);
    const int64_t channels = SizeAt(node.Input(), 1);
    Require(taps_ > 0 && groups_ > 0 && offsetGroups_ > 0 && offsetGroups_ <= kMaxWindowValue &&
                (channels == kOpen || (channels % groups_ == 0 && channels % offsetGroups_ == 0)),
            "group, ", groups_, ", and offset_group, ", offsetGroups_, ", don't fit the input, ",
            node.Input()->GetTensorInfo(), ", and the weights, ", filter);
    channels_ = node.Size(node.Input(), 1);
    batch_ = node.Size(node.Input(), 0);
    outputs_ = node.Sizes(node.Input(2), 2);
    pixels_ = node.Product(outputs_);
    CheckSizes();
  }

  Value Lower() const {
    const Node& node = *node_;
    // The kernels sample images, so a signal becomes an image of one row.
    Value space = node.Sizes(node.Input(), 2);
    Value width = node.Over(channels_, offsetGroups_);
    Value image = SplitGroups(node.ChannelsLast(node.Input(), rank_), node.Product(space), width,
                              node.Join({axes_ == 1 ? node.Join({1, space}) : space, width}));
    Value points = ForEachTap(FindPoints(), axes_);
    if (axes_ == 1) points = node.Add(PadDescriptor{.before = {0, 0, 0, 1}, .after = {0, 0, 0, 0}}, points);
    Value mask = node.OptionalInput(4) != nullptr ? ForEachTap(node.ChannelsLast(node.Input(4), rank_), 1) : nullptr;
    // Each pixel's samples become the channels of a pointwise convolution.
    Value weights = node.ChannelsLast(node.Input(1), rank_);
    Value ones = node.List(Ints(kernel_.size(), 1));
    Value filters = node.Size(weights, 0);
    weights = node.Reshape(weights, node.Join({filters, ones, node.Times(node.Size(weights, -1), taps_)}));
    const auto convolve = [&](Value places, Value factors, Value shape) {
      Value samples = Sample(image, places, factors);
      samples = node.Reshape(samples, node.Join({shape, node.Times(channels_, taps_)}));
      return node.Add(ConvolutionDescriptor{.groups = groups_}, samples, weights, node.OptionalInput(3));
    };
    const int64_t bands = CountBands();
    if (bands <= 1) return node.ChannelsFirst(convolve(points, mask, node.Join({batch_, outputs_})), rank_);

    node.GetScope().GetModel().expansion.Charge(static_cast<size_t>(bands) * kOperatorsPerBand);
    Producers parts;
    Value end = node.List({0});
    for (int64_t band = 1; band <= bands; ++band) {
      Value first = std::exchange(end, node.Over(node.Times(pixels_, band), bands));
      const auto cut = [&](Value all) {
        return all != nullptr ? node.Add(SliceDescriptor{.axes = {1}}, all, first, end) : nullptr;
      };
      // The pixels count as a batch, which unlike an image may be empty.
      Value count = node.Minus(end, first);
      Value sums = convolve(cut(points), cut(mask), node.Join({node.Times(batch_, count), ones}));
      parts.emplace_back(node.Reshape(sums, node.Join({batch_, count, filters})));
    }
    Value joined = node.Add(ConcatDescriptor{1}, parts);
    return node.ChannelsFirst(node.Reshape(joined, node.Join({batch_, outputs_, filters})), rank_);
  }

 private:
  void CheckSizes() const {
    const Node& node = *node_;
    Values sizes;
    for (size_t i = 0; i < kernel_.size(); ++i) {
      const int64_t room = pads_[i] + pads_[kernel_.size() + i] - ((kernel_[i] - 1) * dilations_[i]) - 1 + strides_[i];
      Value size = node.Size(node.Input(), static_cast<int64_t>(i) + 2);
      sizes.push_back(node.Over(node.Plus(size, node.List({room})), strides_[i]));
    }
    RequireSizes(node, node.Input(1),
                 node.Join({node.Size(node.Input(1), 0), node.Over(channels_, groups_), node.List(kernel_)}),
                 "the weights must be [outputs, channels / group, ...kernel_shape]");
    if (Value bias = node.OptionalInput(3))
      RequireSizes(node, bias, node.Size(node.Input(1), 0), "the bias must be [outputs]");
    const int64_t points = offsetGroups_ * taps_;
    node.GetScope().GetModel().expansion.ChargeBytes(sizeof(double) * kernel_.size() * kernel_.size(),
                                                     static_cast<size_t>(std::min<int64_t>(points, INT32_MAX)));
    RequireSizes(node, node.Input(2), node.Join({batch_, points * axes_, node.Join(sizes)}),
                 "the offsets must be [batch, offset_group * taps * axes, ...the output's size]");
    if (Value mask = node.OptionalInput(4)) {
      RequireSizes(node, mask, node.Join({batch_, points, outputs_}),
                   "the mask must be [batch, offset_group * taps, ...the output's size]");
    }
  }

  /// The offsets, channels-last, plus the places where a plain convolution would read.
  Value FindPoints() const {
    const Node& node = *node_;
    const DataType type = TypeOf(node.Input(2)) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
    Value points = node.Cast(node.ChannelsLast(node.Input(2), rank_), type);
    const Ints tapStrides = StridesOf(kernel_);
    const TensorInfo row{.shape = {offsetGroups_ * taps_ * axes_}, .type = type};
    for (size_t i = 0; i < kernel_.size(); ++i) {
      // Both are 0 for the coordinates on other axes.
      Ints steps(row.ElementCount());
      Ints starts(steps.size());
      for (size_t at = i; at < steps.size(); at += kernel_.size()) {
        steps[at] = strides_[i];
        starts[at] =
            (static_cast<int64_t>(at / kernel_.size()) / tapStrides[i] % kernel_[i] * dilations_[i]) - pads_[i];
      }
      const auto axis = static_cast<int64_t>(i) + 1;
      Value counts = node.AlignWith(node.Cast(node.Count(node.Size(points, axis)), type), points, axis);
      Value places = node.Times(counts, node.Constant(MakeTensor(row, steps)));
      points = node.Plus(points, node.Plus(places, node.Constant(MakeTensor(row, starts))));
    }
    return points;
  }

  /// Makes an item of the batch, in the given shape, of each offset group's `width` channels.
  Value SplitGroups(Value channelsLast, Value pixels, Operand width, Value shape) const {
    const Node& node = *node_;
    if (offsetGroups_ > 1)
      channelsLast = node.MoveAxis(node.Reshape(channelsLast, node.Join({batch_, pixels, offsetGroups_, width})), 2, 1);
    return node.Reshape(channelsLast, node.Join({node.Times(batch_, offsetGroups_), shape}));
  }

  /// As [batch * offset groups, pixels, taps, ...ones, width], which has the rank of the image.
  Value ForEachTap(Value channelsLast, int64_t width) const {
    Ints tail(static_cast<size_t>(std::max<int64_t>(axes_, 2)), 1);
    tail.front() = taps_;
    tail.back() = width;
    return SplitGroups(channelsLast, pixels_, taps_ * width, node_->Join({pixels_, node_->List(tail)}));
  }

  int64_t CountBands() const {
    if (taps_ == 1) return 1;
    const Shape& offsets = node_->Input(2)->GetTensorInfo().shape;
    const int64_t pixels = Volume(offsets, 2) == kOpen ? kGuessedPixels : Volume(offsets, 2);
    const int64_t channels = SizeAt(node_->Input(), 1) > 0 ? SizeAt(node_->Input(), 1) : kGuessedChannels;
    const int64_t fitting = std::max(kSamplesPerBand / taps_ / channels, kLeastBandPixels);
    return std::min({pixels * std::max<int64_t>(offsets[0], 1) / fitting, pixels, kMostBands});
  }

  /// In the order [batch, pixels, groups, taps, a group's channels]. The mask may be null.
  Value Sample(Value image, Value points, Value mask) const {
    const Node& node = *node_;
    Value samples = node.Add(GridSampleDescriptor{.asIndices = true}, image, points);
    if (mask != nullptr) samples = node.Times(samples, mask);
    const auto swap = [&](std::initializer_list<Operand> shape) {
      samples = node.MoveAxis(node.Reshape(samples, node.Join(shape)), 1, 2);
    };
    Value pixels = node.Size(points, 1);
    if (offsetGroups_ > 1)
      swap({batch_, offsetGroups_, node.Times(pixels, taps_), node.Over(channels_, offsetGroups_)});
    if (groups_ > 1) swap({node.Times(batch_, pixels), taps_, groups_, node.Over(channels_, groups_)});
    return samples;
  }

  Node* node_;
  int64_t rank_;
  int64_t axes_;
  int64_t groups_;
  int64_t offsetGroups_;
  int64_t taps_ = 0;
  Ints kernel_;
  Ints strides_;
  Ints dilations_;
  Ints pads_;
  /// Lists of sizes. `outputs_` has one for each axis of the output's space, and `pixels_` their product.
  Value batch_ = nullptr;
  Value channels_ = nullptr;
  Value outputs_ = nullptr;
  Value pixels_ = nullptr;
};

constexpr Lowering kLowerings[] = {{"DeformConv", [](Node& node) { return Deformation(node).Lower(); }}};

}  // namespace

std::span<const Lowering> DeformConvLowerings() { return kLowerings; }

}  // namespace weft::onnx
