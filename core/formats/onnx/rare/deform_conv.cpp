// DeformConv. A GridSample reads what each tap of the filter sees, and a Convolution multiplies that by the weights.
// Those samples are many times the size of the input, so a large image takes a few taps at a time.
#include <algorithm>

#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/scope.h"
#include "graph/operation.h"

namespace weft::onnx {
namespace {

/// How many samples may exist at once, and for that purpose what open sizes count as.
constexpr int64_t kMostSamples = 1 << 22;
constexpr int64_t kGuessedPixels = 1 << 14;
constexpr int64_t kGuessedChannels = 64;
/// Each round reads and writes all the sums, which must be little beside its products.
constexpr int64_t kLeastDepth = 256;
constexpr int64_t kMostRounds = 64;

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
    Value weights = node.ChannelsLast(node.Input(1), rank_);
    weights = node.Reshape(weights, node.Join({node.Size(weights, 0), taps_, node.Size(weights, -1)}));

    Value sums = nullptr;
    const int64_t rounds = CountRounds();
    for (int64_t round = 0; round < rounds; ++round) {
      const int64_t first = taps_ * round / rounds;
      const int64_t end = taps_ * (round + 1) / rounds;
      const auto part = [&](Value all, int64_t axis) { return rounds == 1 ? all : node.Slice(all, axis, first, end); };
      Value samples = node.Add(GridSampleDescriptor{.asIndices = true}, image, part(points, 2));
      if (mask != nullptr) samples = node.Times(samples, part(mask, 2));
      Value products = Multiply(samples, part(weights, 1), end - first, round == 0 ? node.OptionalInput(3) : nullptr);
      sums = round == 0 ? products : node.Plus(products, sums);
    }
    return node.ChannelsFirst(sums, rank_);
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

  int64_t CountRounds() const {
    const Shape& offsets = node_->Input(2)->GetTensorInfo().shape;
    const int64_t pixels = Volume(offsets, 2) == kOpen ? kGuessedPixels : std::max<int64_t>(Volume(offsets, 2), 1);
    const int64_t channels = SizeAt(node_->Input(), 1) > 0 ? SizeAt(node_->Input(), 1) : kGuessedChannels;
    const int64_t fitting = kMostSamples / std::max<int64_t>(offsets[0], 1) / pixels / channels;
    return std::min(DivideRoundingUp(taps_, std::max(fitting, DivideRoundingUp(kLeastDepth, channels))), kMostRounds);
  }

  /// The samples of each pixel lie side by side. With groups they form a window, and otherwise one deep pixel.
  Value Multiply(Value samples, Value weights, int64_t taps, Value bias) const {
    const Node& node = *node_;
    if (offsetGroups_ > 1) {
      Value apart = node.Join({batch_, offsetGroups_, node.Times(pixels_, taps), node.Over(channels_, offsetGroups_)});
      samples = node.MoveAxis(node.Reshape(samples, apart), 1, 2);
    }
    Ints window(kernel_.size(), 1);
    if (groups_ > 1) window.back() = taps;
    const int64_t stacked = taps / window.back();
    Value stretched = groups_ > 1 ? node.Times(outputs_, node.List(window)) : outputs_;
    samples = node.Reshape(samples, node.Join({batch_, stretched, node.Times(channels_, stacked)}));
    weights = node.Reshape(
        weights, node.Join({node.Size(weights, 0), node.List(window), node.Times(node.Size(weights, 2), stacked)}));
    return node.Add(ConvolutionDescriptor{.strides = window, .groups = groups_}, samples, weights, bias);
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
