#include "backends/gpu/operators/attention.h"

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/rows.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

enum Slot : uint8_t { Query, Key, Value, Mask, Sinks };

/// With fewer queries, most of a tile would be idle.
constexpr int64_t kFewestForTiles = 8;
/// Up to this many queries in all heads, tiles would leave most cores idle while a few go through many keys.
constexpr int64_t kMostForFewTiles = 512;
constexpr int64_t kManyKeys = 128;
constexpr double kUsualHeads = 8;

constexpr const char* kStart = R"((head: u32) -> u32 {
  return head / $heads * $batchStride + head % $heads / $sharers * $headStride;
})";

/// No constant here is infinite, since a compiler may take that for an error of ours and drop the code around it.
/// A weight of 0 leaves its value out, where it would vanish even as a double. One of -0 still passes on a NaN.
constexpr const char* kCommon = R"(
const kLowest = vec4f(-0x1.fffffep127f);
fn countVisible(rows: vec4u) -> vec4u { return min(vec4u(max(vec4i(rows + $reach), vec4i())), vec4u($keys)); }
fn areWild(scores: vec4f) -> vec4<bool> { return m_isNan(scores) | (m_bits(scores) == vec4u(0x7f800000u)); }
fn tamed(scores: vec4f) -> vec4f { return select(scores, vec4f(), areWild(scores)); }
fn weightOf(scores: vec4f, largest: vec4f) -> vec4f {
  let x = scores - largest;
  let bits = select(m_bits(exp(x)), vec4u(0x80000000u), x < vec4f(-87));
  return bitcast<vec4f>(select(bits, vec4u(), vec4($hasMask) & (x < vec4f(-745))));
}
fn weighted(values: vec4f, weight: f32) -> vec4f { return select(values * weight, vec4f(), bitcast<u32>(weight) == 0u); }
)";

constexpr const char* kInputs = R"(
fn startsOf(head: u32) -> vec4u { return vec4u($queryStart(head), $keyStart(head), $valueStart(head), $maskStart(head)); }
fn readQuery(starts: vec4u, row: u32, column: u32) -> vec4f { return $query(starts.x + row * $queryRow, column); }
fn readKey(starts: vec4u, row: u32, column: u32) -> vec4f { return $key(starts.y + row * $keyRow, column); }
fn readValue(starts: vec4u, row: u32, column: u32) -> vec4f { return $value(starts.z + row * $valueRow, column); }
fn readMask(starts: vec4u, row: u32, key: u32) -> f32 { return $mask(starts.w + row * $maskRow + key * $maskStride).x; }
fn scoreOf(products: vec4f, masks: vec4f) -> vec4f {
  var scores = products * $scale;
  if ($isCapped) { scores = $softcap * m_tanh(scores * $perSoftcap); }
  if ($hasMask) {
    scores = select(scores + masks, masks, (masks <= vec4f($replacing)) | ((masks <= vec4f($hiding)) & areWild(scores)));
  }
  return scores;
}
)";

constexpr const char* kOutput = R"(
fn finish(head: u32, row: u32, column: u32, sum: vec4f, largest: f32, total: f32) {
  var divisor = vec4f(total);
  var dividend = sum;
  if ($hasSinks) {
    let sink = $sinks(head % $heads * $sinkStride).xxxx;
    let scores = vec4f(largest, tamed(sink).xxx);
    let weights = weightOf(scores, vec4f(max(scores.x, scores.y)));
    divisor = m_nanIf(divisor * weights.x + weights.y, areWild(sink));
    dividend = weighted(sum, weights.x);
  }
  let isSafe = $isSafe || countVisible(vec4u(row)).x == 0u;
  let undefinedResult = m_nanIf(vec4f(), vec4(!isSafe) | !m_isFinite(dividend));
  $write($outputStart(head) + row * $outputRow, column, select(undefinedResult, dividend / divisor, m_isNormal(divisor)));
}
)";

/// The sizes along the batch, the heads, the rows and the features.
Sizes LogicalSizes(const Sizes& sizes, const Ints& permutation) {
  Sizes logical = sizes;
  for (size_t axis = 0; axis < permutation.size(); ++axis)
    logical[axis] = sizes[static_cast<size_t>(permutation[axis])];
  return logical;
}

void Plan(Planner& planner, const Operation& operation) {
  const AttentionSizes sizes(planner, operation);
  const Size queries = sizes.queries;
  const auto fillsTiles = [&](Size heads, Size keys) {
    return queries.Now() >= kFewestForTiles && ((heads * queries).Now() > kMostForFewTiles || keys.Now() < kManyKeys);
  };
  // Open sizes can't matter if both of their extremes choose alike.
  const Size mostHeads = sizes.allHeads.IsFixed() ? sizes.allHeads : kMostForFewTiles;
  const bool isFixed =
      queries.IsFixed() && fillsTiles(mostHeads, sizes.keys.IsFixed() ? sizes.keys : 1) ==
                               fillsTiles(sizes.fewestHeads, sizes.keys.IsFixed() ? sizes.keys : kManyKeys);
  const Size areMany = Size::FixedIf(isFixed, fillsTiles(sizes.allHeads, sizes.keys) ? 1 : 0);
  if (!areMany.Is(0)) PlanAttentionTiles(planner, sizes, areMany);
  if (!areMany.Is(1)) PlanAttentionRows(planner, sizes, 1 - areMany);
}

/// A tile reads its queries again for each 32 keys, and each tile of 64 queries reads all keys and values.
double CountReads(const Operation& operation, size_t slot) {
  if (slot == Sinks) return kNeedsBuffer;
  if (slot == Mask) return kUsualHeads;
  const Shape& other = operation.InputShape(slot == Query ? Key : Query);
  const auto& attention = operation.As<AttentionDescriptor>();
  const Ints& permutation = slot == Query ? attention.keyPermutation : attention.queryPermutation;
  const size_t axis = permutation.empty() ? 2 : static_cast<size_t>(permutation[2]);
  return 1 + (GuessVolume(other, axis, axis + 1) / (slot == Query ? 32 : 64));
}

}  // namespace

AttentionSizes::AttentionSizes(const Planner& planner, const Operation& attention)
    : operation(&attention), layout(AttentionLayoutOf(attention)) {
  const auto& descriptor = attention.As<AttentionDescriptor>();
  const Sizes result =
      LogicalSizes(planner.SizesOf(attention.Output()), InvertPermutation(descriptor.outputPermutation));
  heads = result[1];
  allHeads = result[0] * heads;
  fewestHeads = (result[0].IsFixed() ? result[0] : 1) * (heads.IsFixed() ? heads : 1);
  queries = result[2];
  keys = LogicalSizes(planner.SizesOf(attention.Input(Value)), descriptor.valuePermutation)[2];
}

// The number of features counts as fixed even where a model leaves it open, as exporters often do by accident.
void AttentionSizes::AddRules(Kernel& kernel, Reach reach) const {
  const auto& attention = operation->As<AttentionDescriptor>();
  const auto isFixed = [&](const Tensor& tensor) { return Volume(kernel.SizesOf(tensor)).IsFixed(); };
  const auto start = [&](const Tensor& tensor, const AttentionLayout::Strides& strides, bool isShared = false) {
    const bool areFixed = isFixed(tensor);
    return kernel.AddFunction(
        kStart, {{"heads", heads},
                 {"sharers", isShared ? Size::FixedIf(areFixed && heads.IsFixed(), layout.headsPerGroup) : 1},
                 {"batchStride", Size::FixedIf(areFixed, strides.batch)},
                 {"headStride", Size::FixedIf(areFixed, strides.head)}});
  };
  const auto rows = [&](Slot slot, int64_t width) {
    const Tensor& tensor = operation->Input(slot);
    const Lanes lanes = FourIf(width % 4 == 0 && tensor.LaidOutShape().back() % 4 == 0);
    return AddRowReader(kernel, kernel.LaidOutReader(tensor, lanes), lanes, width);
  };
  const auto optional = [&](Slot slot) {
    return AddReaderOrNothing(kernel, operation->Has(slot) ? &operation->Input(slot) : nullptr, Lanes::One);
  };
  const auto fixedBy = [&](Slot slot, int64_t stride) {
    return Size::FixedIf(!operation->Has(slot) || isFixed(operation->Input(slot)), stride);
  };
  wgsl::AddMathsFor(kernel, kCommon);
  kernel.Add(kCommon, {{"hasMask", operation->Has(Mask)},
                       {"keys", keys},
                       {"reach", Size::FixedIf(keys.IsFixed() && queries.IsFixed(), layout.reach + 1)}});
  if (reach != Reach::Output) {
    const auto softcap = static_cast<float>(attention.softcap);
    wgsl::AddMathsFor(kernel, kInputs);
    kernel.Add(kInputs, {{"query", rows(Query, layout.features)},
                         {"key", rows(Key, layout.features)},
                         {"value", rows(Value, layout.valueFeatures)},
                         {"mask", optional(Mask)},
                         {"queryStart", start(operation->Input(Query), layout.query)},
                         {"keyStart", start(operation->Input(Key), layout.key, true)},
                         {"valueStart", start(operation->Input(Value), layout.value, true)},
                         {"maskStart", start(operation->Input(operation->Has(Mask) ? Mask : Query), layout.mask)},
                         {"queryRow", fixedBy(Query, layout.query.row)},
                         {"keyRow", fixedBy(Key, layout.key.row)},
                         {"valueRow", fixedBy(Value, layout.value.row)},
                         {"maskRow", fixedBy(Mask, layout.mask.row)},
                         {"maskStride", fixedBy(Mask, layout.mask.column)},
                         {"scale", static_cast<float>(layout.scale)},
                         {"isCapped", softcap > 0},
                         {"softcap", softcap},
                         {"perSoftcap", softcap > 0 ? 1 / softcap : 0},
                         {"hasMask", operation->Has(Mask)},
                         {"hiding", kHidingMask},
                         {"replacing", kReplacingMask}});
  }
  if (reach == Reach::Inputs) return;
  wgsl::AddMathsFor(kernel, kOutput);
  kernel.Add(kOutput, {{"write", AddRowWriter(kernel, operation->Output(), layout.valueFeatures)},
                       {"outputStart", start(operation->Output(), layout.output)},
                       {"outputRow", Size::FixedIf(isFixed(operation->Output()), layout.output.row)},
                       {"sinks", optional(Sinks)},
                       {"sinkStride", fixedBy(Sinks, layout.sinkStride)},
                       {"heads", heads},
                       {"hasSinks", operation->Has(Sinks)},
                       {"isSafe", attention.safeSoftmax}});
}

extern const Operator kAttentionOperator = {.supports = [](const Operation&) { return true; },
                                            .acceptsUnknownRank = true,
                                            .plan = Plan,
                                            .countReads = CountReads};

}  // namespace weft::gpu
