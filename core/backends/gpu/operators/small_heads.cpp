#include "backends/gpu/operators/small_heads.h"

#include <algorithm>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"
#include "backends/gpu/operators/rows.h"
#include "codegen/wgsl/maths.h"
#include "layers/product_weights.h"
#include "layers/reduce.h"
#include "layers/window.h"
#include "optimizer/support/rewriting.h"

namespace weft::gpu {
namespace {

constexpr int64_t kWidestRow = 1024;
/// One core reads this many weights, or vectors of an image, in about the time that a dispatch takes to start.
constexpr int64_t kMostWeights = 32768;
constexpr int64_t kMostUncutReads = 8192;
constexpr int64_t kMostParts = 256;
/// Each row reads all the weights, so more rows are better off in tiles.
constexpr int64_t kMostRows = 16;

constexpr const char* kMemory = R"(
var<workgroup> partial: array<vec4f, $threads>;
var<workgroup> operands: array<f32, $width>;
var<workgroup> results: array<f32, $width>;
fn operandsAt(k: u32) -> vec4f { return vec4f(operands[k], operands[k + 1u], operands[k + 2u], operands[k + 3u]); }
)";

/// Four terms at a time, so that their reads overlap.
constexpr const char* kSums = R"((row: u32, thread: u32) {
  let member = thread / $pitch % $size;
  for (var base = 0u; base < $lines; base += $threads / $size) {
    let line = base + thread / ($pitch * $size) * $pitch + thread % $pitch;
    var sum = vec4f();
    for (var first = member; first < $length; first += 4u * $size) {
      for (var j = 0u; j < 4u; j++) {
        let k = first + j * $size;
        sum += select(vec4f(), $term(row, min(line, $lines - 1u) * $lanes, min(k, $length - 1u)), k < $length);
      }
    }
    sum = $total(thread, sum);
    if (member == 0u && line < $lines) { $write((row * $lines + line) * $lanes, $finish(line * $lanes, sum)); }
  }
})";

constexpr const char* kLoadRow = R"((row: u32, thread: u32) {
  workgroupBarrier();
  for (var k = thread; k < $depth; k += $threads) { operands[k] = $read(row * $depth + k).x; }
  workgroupBarrier();
})";

constexpr const char* kKeep = R"((i: u32, v: vec4f) {
  for (var lane = 0u; lane < $lanes; lane++) { results[i % $width + lane] = v[lane]; }
})";

// The terms of a sum. Those of a part are the image's pixels from the part's first on.
constexpr const char* kPixelOfPart = R"((row: u32, channel: u32, k: u32) -> vec4f {
  let pixel = row % $parts * $chunk + k;
  return select(vec4f(), $read((row / $parts * $pixels + min(pixel, $pixels - 1u)) * $width + channel), pixel < $pixels);
})";
constexpr const char* kPixelOrPart = R"((row: u32, channel: u32, k: u32) -> vec4f {
  var x: vec4f;
  if ($parts > 1u) { x = $part((row * $parts + k) * $width + channel); } else { x = $pixel((row * $pixels + k) * $width + channel); }
  return x;
})";
constexpr const char* kWeightAlong = R"((row: u32, column: u32, k: u32) -> vec4f {
  return $weights(column * $depth + k * $lanes) * select(vec4f(operands[k]), operandsAt(k * $lanes), $lanes == 4u);
})";
constexpr const char* kWeightAcross = R"((row: u32, column: u32, k: u32) -> vec4f {
  return $weights(k * $width + column) * operands[k];
})";

bool IsMean(const Operation& operation) { return operation.descriptor.Type() == LayerType::Reduce; }

/// Whether a MatMul's weights are [depth, columns].
bool AreWeightsAcross(const Operation& product) {
  const auto* flags = product.descriptor.If<MatMulDescriptor>();
  return flags != nullptr && !flags->transposeB;
}

/// Of the result's rows.
int64_t WidthOf(const Operation& operation) { return operation.OutputShape().back(); }
int64_t DepthOf(const Operation& product) { return Volume(product.InputShape(1)) / WidthOf(product); }

bool IsImageMean(const Operation& operation) {
  const auto& reduce = operation.As<ReduceDescriptor>();
  const Shape& shape = operation.InputShape();
  if (reduce.operation != ReduceOperation::Mean || !IsKnown(reduce.axes) || shape.size() < 3) return false;
  Shape pooled(shape.size(), 1);
  pooled.front() = shape.front();
  pooled.back() = shape.back();
  const std::vector<size_t> axes = ResolveAxes(reduce.axes, shape.size());
  return ReducedShape(operation) == pooled && !axes.empty() && std::ranges::count(axes, 0) == 0 &&
         std::ranges::count(axes, shape.size() - 1) == 0;
}

bool IsSmallProduct(const Operation& operation) {
  const LayerType type = operation.descriptor.Type();
  if (type != LayerType::Convolution && type != LayerType::FullyConnected && type != LayerType::MatMul) return false;
  if (!IsConstant(operation, 1) || operation.Has(kWeightScale) || operation.Has(kWeightZeroPoint)) return false;
  const Shape& input = operation.InputShape();
  const Shape& weights = operation.InputShape(1);
  if (operation.Has(2) && (!IsConstant(operation, 2) || Volume(operation.InputShape(2)) != WidthOf(operation)))
    return false;
  if (Volume(weights) > kMostWeights || DepthOf(operation) > kWidestRow) return false;
  if (type == LayerType::Convolution) {
    const auto isOnePixel = [](const WindowAxis& axis) {
      return axis.input == 1 && axis.output == 1 && axis.kernel == 1 && axis.before == 0;
    };
    return std::ranges::all_of(WindowOf(operation), isOnePixel) && input.back() == weights.back() &&
           input.front() <= kMostRows;
  }
  const auto* flags = operation.descriptor.If<MatMulDescriptor>();
  const int64_t volume = Volume(input);
  return weights.size() == 2 && (flags == nullptr || !flags->transposeA) && volume != kOpen &&
         volume <= kMostRows * DepthOf(operation);
}

bool IsSmall(const Layer& layer) {
  const Operation operation(layer);
  return HasRanks(layer) && operation.InputType() == DataType::Float32 && !operation.OutputShape().empty() &&
         WidthOf(operation) != kOpen && WidthOf(operation) <= kWidestRow &&
         (IsMean(operation) ? IsImageMean(operation) : IsSmallProduct(operation));
}

/// A row's sums, each of `length` vectors. They are rows of memory, or else columns.
struct Sums {
  int64_t width;
  Size length;
  bool areRows;
  Lanes lanes;
  /// `(row, column, k) -> vec4f` and `(column, sum) -> vec4f`.
  std::string term;
  std::string finish;

  Lanes ResultLanes() const { return areRows ? Lanes::One : lanes; }

  /// Returns a call that works them out and passes them to `write`.
  std::string Add(Kernel& kernel, const std::string& write) const {
    const int64_t lines = width / CountOf(ResultLanes());
    const int64_t across = PowerOfTwoFor(lines);
    // Four neighbours along a row read 64 bytes together.
    const int64_t size = std::max(kMostThreads / across, areRows ? PowerOfTwoFor(length.Now(), 4) : 1);
    const Teams teams{.size = size, .pitch = areRows ? 1 : across};
    const std::string join = AddJoin(kernel, "vec4f", "a + b");
    return kernel.AddFunction(kSums,
                              {{"threads", kMostThreads},
                               {"size", size},
                               {"pitch", teams.pitch},
                               {"lines", lines},
                               {"lanes", CountOf(ResultLanes())},
                               {"length", length},
                               {"term", term},
                               {"total", teams.AddTotal(kernel, "vec4f", join, lanes, areRows && lanes == Lanes::Four)},
                               {"finish", finish},
                               {"write", write}}) +
           "(group, thread);\n";
  }
};

Sums SumsOfProduct(Kernel& kernel, const Operation& product) {
  const int64_t width = WidthOf(product);
  const int64_t depth = DepthOf(product);
  const bool areRows = !AreWeightsAcross(product);
  const Lanes lanes = FourIf((areRows ? depth : width) % 4 == 0);
  Sums sums{width, areRows ? depth / CountOf(lanes) : depth, areRows, lanes};
  sums.term =
      kernel.AddFunction(areRows ? kWeightAlong : kWeightAcross, {{"weights", kernel.Reader(product.Input(1), lanes)},
                                                                  {"depth", depth},
                                                                  {"width", width},
                                                                  {"lanes", CountOf(lanes)}});
  sums.finish = kernel.AddFunction(
      "(column: u32, sum: vec4f) -> vec4f { return sum + $bias(column); }",
      {{"bias", AddReaderOrNothing(kernel, product.Has(2) ? &product.Input(2) : nullptr, sums.ResultLanes())}});
  return sums;
}

/// An image that is too large for one core is cut into parts, whose sums an earlier dispatch finds.
class ImageMean {
 public:
  ImageMean(Planner& planner, const Operation& mean)
      : input_(&mean.Input()), width_(WidthOf(mean)), lanes_(FourIf(width_ % 4 == 0)) {
    const Sizes sizes = planner.SizesOf(*input_);
    pixels_ = Volume(sizes, 1, sizes.size() - 1);
    const int64_t reads = pixels_.Now() * width_ / CountOf(lanes_);
    const int64_t cuts = reads > kMostUncutReads ? std::min(2 * reads / kMostUncutReads, kMostParts) : 1;
    parts_ = Size::FixedIf(pixels_.IsFixed(), cuts);
    if (parts_.Is(1)) return;
    scratch_ = &planner.Scratch(sizes[0] * parts_ * width_);
    const Size groups = sizes[0] * Size::FixedIf(parts_.IsFixed(), cuts > 1 ? cuts : 0);
    planner.Dispatch({groups, kMostThreads}, [&](Kernel& kernel) {
      const Size chunk = DivideRoundingUp(pixels_, parts_);
      const Sums sums{width_,
                      chunk,
                      false,
                      lanes_,
                      kernel.AddFunction(kPixelOfPart, {{"read", kernel.Reader(*input_, lanes_)},
                                                        {"parts", parts_},
                                                        {"chunk", chunk},
                                                        {"pixels", pixels_},
                                                        {"width", width_}}),
                      kernel.AddFunction("(column: u32, sum: vec4f) -> vec4f { return sum; }")};
      kernel.Add(kMemory, {{"threads", kMostThreads}, {"width", 4}});
      kernel.Main("$call", {{"call", sums.Add(kernel, kernel.Writer(*scratch_, lanes_))}});
    });
  }

  Sums GetSums(Kernel& kernel) const {
    constexpr const char* kDivide = "(column: u32, sum: vec4f) -> vec4f { return m_divide(sum, vec4f(f32($pixels))); }";
    wgsl::AddMathsFor(kernel, kDivide);
    const bool readsPixels = parts_.Is(1) || !parts_.IsFixed();
    return {
        width_,
        Size::FixedIf(parts_.IsFixed(), (parts_.Now() > 1 ? parts_ : pixels_).Now()),
        false,
        lanes_,
        kernel.AddFunction(kPixelOrPart, {{"part", AddReaderOrNothing(kernel, scratch_, lanes_)},
                                          {"pixel", AddReaderOrNothing(kernel, readsPixels ? input_ : nullptr, lanes_)},
                                          {"parts", parts_},
                                          {"pixels", pixels_},
                                          {"width", width_}}),
        kernel.AddFunction(kDivide, {{"pixels", pixels_}})};
  }

 private:
  const Tensor* input_;
  int64_t width_;
  Lanes lanes_;
  Size pixels_ = 0;
  Size parts_ = 1;
  const Tensor* scratch_ = nullptr;
};

}  // namespace

bool CanJoinNextHead(std::span<Layer* const> group) {
  const Layer& head = *group.front();
  const auto readsOnlyGroup = [&](const Layer* link) {
    return link == &head || std::ranges::all_of(SourcesOf(*link), [&](Producer source) {
             return source.slot == nullptr || source.slot->GetLayer().GetType() == LayerType::Constant ||
                    std::ranges::count(group, &source.slot->GetLayer()) > 0;
           });
  };
  const Layer* next = group.back();
  const Shape& before = ShapeOf(&head.GetOutputSlot());
  const Shape& after = ShapeOf(&next->GetOutputSlot());
  const bool keepsSize = Volume(before) == kOpen ? before == after : Volume(before) == Volume(after);
  if (!keepsSize || !IsSmall(head) || !std::ranges::all_of(group, readsOnlyGroup)) return false;
  do {
    const auto& readers = next->GetOutputSlot().GetConnections();
    if (readers.size() != 1 || readers.front()->GetIndex() != 0) return false;
    next = &readers.front()->GetLayer();
  } while (IsView(*next));
  return next->GetType() != LayerType::Reduce && IsSmall(*next) &&
         DepthOf(Operation(*next)) == WidthOf(Operation(head));
}

void PlanSmallHeads(Planner& planner, std::span<const Operation* const> heads) {
  std::optional<ImageMean> mean;
  if (IsMean(*heads.front())) mean.emplace(planner, *heads.front());
  const Operation& last = *heads.back();
  planner.Dispatch({Volume(planner.SizesOf(last.Output())) / WidthOf(last), kMostThreads}, [&](Kernel& kernel) {
    int64_t widest = 0;
    std::string calls;
    for (const Operation* head : heads) {
      if (!IsMean(*head)) {
        widest = std::max(widest, DepthOf(*head));
        calls += kernel.AddFunction(
            kLoadRow,
            {{"read", kernel.Reader(head->Input(), Lanes::One)}, {"depth", DepthOf(*head)}, {"threads", kMostThreads}});
        calls += "(group, thread);\n";
      }
      const Sums sums = IsMean(*head) ? mean->GetSums(kernel) : SumsOfProduct(kernel, *head);
      if (head == &last) {
        calls += sums.Add(kernel, kernel.Writer(last.Output(), sums.ResultLanes()));
      } else {
        calls += sums.Add(kernel,
                          kernel.AddFunction(kKeep, {{"width", sums.width}, {"lanes", CountOf(sums.ResultLanes())}}));
        kernel.Provide(
            head->Output(), Lanes::One,
            kernel.AddFunction("(i: u32) -> vec4f { return vec4f(results[i % $width]); }", {{"width", sums.width}}));
      }
    }
    kernel.Add(kMemory, {{"threads", kMostThreads}, {"width", RoundUp(widest, 4)}});
    kernel.Main("$calls", {{"calls", calls}});
  });
}

}  // namespace weft::gpu
