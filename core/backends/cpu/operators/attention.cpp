// Attention a few queries at a time, so that their scores stay in the cache and the whole matrix never exists.
#include "layers/attention.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/products.h"
#include "codegen/wasm/kernels/cache_product.h"
#include "codegen/wasm/kernels/careful_attention.h"
#include "codegen/wasm/kernels/lines.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::cpu {
namespace {

using codegen::Access;

/// The scores of one block of queries should fit in L1 beside what passes through it.
constexpr int64_t kScoresPerBlock = 4096;
constexpr int64_t kMostTilesPerBlock = 8;
/// Less than any score, other than 0, that adding a replacing mask can give.
constexpr float kLargestPlainScore = 1e22F;

Address Locate(Address tensor, const AttentionLayout::Strides& strides, int64_t batch, int64_t head, int64_t row = 0,
               size_t elementBytes = kFloatBytes) {
  return Skip(tensor, (batch * strides.batch) + (head * strides.head) + (row * strides.row), elementBytes);
}

/// A decoder's step has one query in each head. Those of a group become the rows of one head, which all see the same
/// keys and so share the reading of them.
AttentionLayout AsStep(AttentionLayout layout) {
  layout.keys = layout.reach = layout.CountVisibleKeys(0);
  // A block of rows has only one sink.
  if (layout.sinkStride != 0) return layout;
  layout.queries = std::exchange(layout.headsPerGroup, 1);
  layout.heads /= layout.queries;
  for (AttentionLayout::Strides* strides : {&layout.query, &layout.mask, &layout.output})
    strides->row = std::exchange(strides->head, strides->head * layout.queries);
  return layout;
}

class AttentionPlan {
 public:
  AttentionPlan(const Operation& operation, const AttentionLayout& layout, Schedule& schedule, Address output)
      : operation_(operation),
        schedule_(schedule),
        packs_(layout.queries > 1),
        layout_(packs_ ? layout : AsStep(layout)),
        output_(output),
        cacheBytes_(SizeOf(operation.InputType(1))),
        keys_{layout_.features, layout_.keys, 1, IsNarrow() ? layout_.features : layout_.key.row},
        values_{layout_.keys, layout_.valueFeatures, IsNarrow() ? layout_.valueFeatures : layout_.value.row, 1},
        scoreStride_(RoundUp(layout_.keys, codegen::kPanelColumns)),
        isFixed_(IsFixed(operation, 0) && IsFixed(operation, 1) && !IsCausal()) {
    if (packs_) {
      const int64_t tile = codegen::ProductTilePixels(schedule.GetTarget(), codegen::kPanelColumns);
      blockRows_ = tile * std::clamp<int64_t>(kScoresPerBlock / (tile * std::max<int64_t>(scoreStride_, 1)), 2,
                                              kMostTilesPerBlock);
      packedKeys_ = schedule.Scratch(keys_.PackedFloats());
      packedValues_ = schedule.Scratch(values_.PackedFloats());
      if (IsNarrow()) widened_ = schedule.Scratch(layout_.keys * std::max(layout_.features, layout_.valueFeatures));
    } else {
      blockRows_ = DivideRoundingUp(layout_.queries, DivideRoundingUp(layout_.queries, codegen::kMostCacheProductRows));
    }
    scores_ = schedule.Scratch(blockRows_ * scoreStride_);
    reciprocals_ = schedule.Scratch(blockRows_);
  }

  /// The blocks of each head of each batch, in turn.
  int64_t CountBlocks() const { return layout_.batch * layout_.heads * BlocksPerHead(); }

  void ListCalls(int64_t first, int64_t end) {
    if (IsCausal() && packs_) causalMask_ = MakeCausalMask();
    const int64_t perGroup = layout_.headsPerGroup * BlocksPerHead();
    const int64_t perBatch = layout_.heads * BlocksPerHead();
    while (first < end) {
      const int64_t stop = std::min(end, RoundUp(first + 1, first % perGroup == 0 ? perBatch : perGroup));
      const int64_t groups = (stop - first) / perGroup;
      if (groups < 2) {
        ListBlocks(std::exchange(first, stop), stop);
        continue;
      }
      schedule_.ForEachAlike(groups,
                             [&](int64_t i) { ListBlocks(first + (i * perGroup), first + ((i + 1) * perGroup)); });
      first += groups * perGroup;
    }
  }

 private:
  struct Block {
    int64_t batch;
    int64_t head;
    int64_t firstRow;
    int64_t rows;
  };

  void ListBlocks(int64_t first, int64_t end) {
    for (int64_t index = first; index < end; ++index) {
      const int64_t head = index / BlocksPerHead();
      const int64_t row = index % BlocksPerHead() * blockRows_;
      const Block block{head / layout_.heads, head % layout_.heads, row, std::min(layout_.queries - row, blockRows_)};
      if (packs_ && (index == first || (row == 0 && block.head % layout_.headsPerGroup == 0))) PackGroup(block);
      Attend(block);
    }
  }

  bool IsNarrow() const { return cacheBytes_ < kFloatBytes; }
  bool IsCausal() const { return operation_.As<AttentionDescriptor>().causal != CausalMask::None; }

  /// Whether a kernel can build in the step from one query to the next: every axis after the sequence is fixed.
  bool IsQueryStrideFixed() const {
    const Ints& permutation = operation_.As<AttentionDescriptor>().queryPermutation;
    return IsFixed(operation_, 0, (permutation.empty() ? 2 : static_cast<size_t>(permutation[2])) + 1);
  }
  int64_t BlocksPerHead() const { return DivideRoundingUp(layout_.queries, blockRows_); }

  void Attend(const Block& block) {
    const int64_t visible = layout_.CountVisibleKeys(block.firstRow + block.rows - 1);
    Score(block, visible);
    Exponentiate(block, visible);
    Mix(block, visible);
    if (MayNeedCare()) RedoCarefully(block);
  }

  bool MayNeedCare() const {
    return operation_.Has(3) || IsCausal() || operation_.As<AttentionDescriptor>().safeSoftmax || layout_.keys == 0;
  }

  /// Zeros and then minus infinities. Each query's mask starts one float before that of the query above it.
  Address MakeCausalMask() {
    std::vector<float> mask(static_cast<size_t>(layout_.queries + scoreStride_),
                            -std::numeric_limits<float>::infinity());
    std::fill_n(mask.begin(), std::clamp<int64_t>(layout_.queries + layout_.reach, 0, std::ssize(mask)), 0.0F);
    return Skip(schedule_.Table(std::as_bytes(std::span(mask))), layout_.queries - 1);
  }

  Address QueriesOf(const Block& block) const {
    return Locate(AddressOf(operation_.Input(0)), layout_.query, block.batch, block.head, block.firstRow);
  }
  Address MaskOf(const Block& block) const {
    if (!operation_.Has(3)) return Address::None;
    return Locate(AddressOf(operation_.Input(3)), layout_.mask, block.batch, block.head, block.firstRow);
  }
  Address SinkOf(const Block& block) const {
    return operation_.Has(4) ? Skip(AddressOf(operation_.Input(4)), block.head * layout_.sinkStride) : Address::None;
  }
  Address ResultsOf(const Block& block) const {
    return Locate(output_, layout_.output, block.batch, block.head, block.firstRow);
  }
  Address KeysOf(const Block& block) const {
    return Locate(AddressOf(operation_.Input(1)), layout_.key, block.batch, block.head / layout_.headsPerGroup, 0,
                  cacheBytes_);
  }
  Address ValuesOf(const Block& block) const {
    return Locate(AddressOf(operation_.Input(2)), layout_.value, block.batch, block.head / layout_.headsPerGroup, 0,
                  cacheBytes_);
  }

  /// The keys or values of a group as floats.
  Address Widen(Address entries, int64_t stride, int64_t features) {
    if (!IsNarrow()) return entries;
    Sink sink{.address = widened_, .stride = features};
    sink.Read({entries, Access::Full, stride, DataType::Float16});
    ScheduleProgram(schedule_, sink, layout_.keys, features);
    return widened_;
  }

  void PackGroup(const Block& block) {
    SchedulePack(schedule_, Widen(KeysOf(block), layout_.key.row, layout_.features), keys_, packedKeys_, isFixed_);
    SchedulePack(schedule_, Widen(ValuesOf(block), layout_.value.row, layout_.valueFeatures), values_, packedValues_,
                 /*areColumnsFixed=*/true);
  }

  /// A step reads each key and value once, so it reads them where they are.
  void MultiplyInPlace(const Block& block, bool isOfKeys, const Sink& sink) {
    const int64_t features = isOfKeys ? layout_.features : layout_.valueFeatures;
    const int64_t rowStride = isOfKeys ? layout_.query.row : scoreStride_;
    const int64_t cacheStride = (isOfKeys ? layout_.key : layout_.value).row;
    const codegen::CacheProductSpec spec{.isOfKeys = isOfKeys ? 1 : 0,
                                         .rows = Narrow(block.rows),
                                         .features = Narrow(features),
                                         .isNarrow = IsNarrow() ? 1 : 0,
                                         .rowStride = SpecSize(rowStride, isOfKeys && rowStride == features),
                                         .cacheStride = SpecSize(cacheStride, cacheStride == features)};
    schedule_.Call(schedule_.KernelFor(spec, sink.program),
                   codegen::CacheProductArguments{.rows = isOfKeys ? QueriesOf(block) : scores_,
                                                  .rowStride = Narrow(rowStride),
                                                  .cache = isOfKeys ? KeysOf(block) : ValuesOf(block),
                                                  .cacheStride = Narrow(cacheStride),
                                                  .length = Narrow(layout_.keys),
                                                  .half = Narrow(layout_.keys / 2),
                                                  .destination = sink.At(0)});
    schedule_.Barrier(layout_.keys * features / 2);
  }

  void Score(const Block& block, int64_t visible) {
    Sink sink{.address = scores_, .stride = scoreStride_, .isStrideFixed = false};
    codegen::Program& program = sink.program;
    const double softcap = operation_.As<AttentionDescriptor>().softcap;
    const auto times = [&](int32_t value, double factor) {
      return program.Binary(BinaryOperation::Mul, value, program.Constant(static_cast<float>(factor)));
    };
    int32_t score = program.Head();
    if (softcap > 0) {
      score = times(program.Activation({.function = ActivationFunction::Tanh}, times(score, layout_.scale / softcap)),
                    softcap);
    } else if (layout_.scale != 1) {
      score = times(score, layout_.scale);
    }
    if (operation_.Has(3)) {
      const AttentionLayout::Strides& mask = layout_.mask;
      const Access repeated = mask.row == 0 ? Access::Scalar : Access::PerRow;
      score = program.Binary(BinaryOperation::Add, score,
                             sink.Read({MaskOf(block), mask.column == 0 ? repeated : Access::Full, mask.row}));
    }
    if (IsCausal() && packs_) {
      // Adding the mask would leave a NaN in a hidden key's score.
      const int32_t mask = sink.Read({Skip(causalMask_, -block.firstRow), Access::Full, -1});
      program.Select(mask, mask, score);
    }

    if (!packs_) return MultiplyInPlace(block, /*isOfKeys=*/true, sink);
    const Matrix queries{.address = QueriesOf(block),
                         .rows = block.rows,
                         .depth = layout_.features,
                         .stride = layout_.query.row,
                         .areRowsFixed = isFixed_,
                         .isStrideFixed = IsQueryStrideFixed()};
    // Whole panels, so that one kernel serves every length. The scores past the last key are never read.
    const Panels keys{.address = packedKeys_,
                      .columns = RoundUp(visible, codegen::kPanelColumns),
                      .depth = layout_.features,
                      .areColumnsFixed = isFixed_};
    ScheduleProduct(schedule_, queries, keys, sink);
  }

  void Exponentiate(const Block& block, int64_t visible) {
    const codegen::LinesSpec spec{codegen::LineFunction::UnscaledSoftmax, 0, SpecSize(visible, isFixed_)};
    const float bound = operation_.Has(3) ? kLargestPlainScore : std::numeric_limits<float>::infinity();
    const codegen::Destination scores = Sink{.address = scores_, .stride = scoreStride_}.At(0);
    schedule_.Call(schedule_.KernelFor(spec), codegen::LinesArguments{.input = scores.output,
                                                                      .rows = Narrow(block.rows),
                                                                      .columns = Narrow(visible),
                                                                      .factor = bound,
                                                                      .reciprocals = reciprocals_,
                                                                      .sink = SinkOf(block),
                                                                      .destination = scores});
    schedule_.Barrier(block.rows * visible * 2);
  }

  void Mix(const Block& block, int64_t visible) {
    Sink sink{.address = ResultsOf(block), .stride = layout_.output.row, .isStrideFixed = isFixed_};
    const int32_t sum = sink.program.Head();
    sink.program.Binary(BinaryOperation::Mul, sum, sink.Read({reciprocals_, Access::PerRow}));
    if (!packs_) return MultiplyInPlace(block, /*isOfKeys=*/false, sink);
    const Matrix weights{.address = scores_,
                         .rows = block.rows,
                         .depth = visible,
                         .stride = scoreStride_,
                         .areRowsFixed = isFixed_,
                         .isStrideFixed = isFixed_};
    const Panels values{
        .address = packedValues_, .columns = layout_.valueFeatures, .depth = layout_.keys, .isDepthFixed = isFixed_};
    ScheduleProduct(schedule_, weights, values, sink);
  }

  void RedoCarefully(const Block& block) {
    const auto& attention = operation_.As<AttentionDescriptor>();
    const codegen::CarefulAttentionSpec spec{.hasMask = operation_.Has(3) ? 1 : 0,
                                             .hasSoftcap = attention.softcap > 0 ? 1 : 0,
                                             .hasSink = operation_.Has(4) ? 1 : 0,
                                             .isSoftmaxSafe = attention.safeSoftmax ? 1 : 0,
                                             .isNarrow = IsNarrow() ? 1 : 0};
    schedule_.Call(schedule_.KernelFor(spec),
                   codegen::CarefulAttentionArguments{.queries = {QueriesOf(block), Narrow(layout_.query.row)},
                                                      .keys = {KeysOf(block), Narrow(layout_.key.row)},
                                                      .values = {ValuesOf(block), Narrow(layout_.value.row)},
                                                      .mask = {MaskOf(block), Narrow(layout_.mask.row)},
                                                      .results = {ResultsOf(block), Narrow(layout_.output.row)},
                                                      .maskStep = Narrow(layout_.mask.column),
                                                      .sink = SinkOf(block),
                                                      .scores = scores_,
                                                      .rows = Narrow(block.rows),
                                                      .keyCount = Narrow(layout_.keys),
                                                      .reach = Narrow(layout_.reach + block.firstRow),
                                                      .features = Narrow(layout_.features),
                                                      .valueFeatures = Narrow(layout_.valueFeatures),
                                                      .scale = static_cast<float>(layout_.scale),
                                                      .softcap = static_cast<float>(attention.softcap),
                                                      .hides = kHidingMask,
                                                      .replaces = kReplacingMask});
    schedule_.Barrier(block.rows * layout_.valueFeatures / 4);
  }

  const Operation& operation_;
  Schedule& schedule_;
  /// False for a step.
  bool packs_;
  AttentionLayout layout_;
  Address output_;
  /// Of an element of the keys and values.
  size_t cacheBytes_;
  StridedMatrix keys_;
  StridedMatrix values_;
  int64_t scoreStride_;
  /// Whether every block sees the same number of keys, in every run.
  bool isFixed_;
  int64_t blockRows_;
  Address packedKeys_ = Address::None;
  Address packedValues_ = Address::None;
  Address widened_ = Address::None;
  Address scores_;
  Address reciprocals_;
  Address causalMask_ = Address::None;
};

}  // namespace

void PlanAttention(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const Address output = outlet.OpenPlain();
  const AttentionLayout layout = AttentionLayoutOf(operation);
  std::vector<AttentionPlan> tracks;
  for (int64_t i = 0; i < schedule.CountThreads(); ++i) tracks.emplace_back(operation, layout, schedule, output);
  if (schedule.IsMeasuring()) return;
  schedule.ForEachTrack(
      tracks.front().CountBlocks(), std::ssize(tracks),
      [&](int64_t track, int64_t first, int64_t end) { tracks[static_cast<size_t>(track)].ListCalls(first, end); });
}

}  // namespace weft::cpu
