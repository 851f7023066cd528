// Attention for few queries, as in a decoder's step. A workgroup takes one query, and its threads share the keys.
// Many keys are cut into parts, each with a workgroup, and a second dispatch merges their sums.
#include "backends/gpu/operators/attention.h"
#include "backends/gpu/operators/lines.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

using Reach = AttentionSizes::Reach;

/// What fits in a workgroup's memory.
constexpr int64_t kMostUncutKeys = 512;
constexpr int64_t kMostHeldFeatures = 1024;
constexpr int64_t kKeysPerPart = 256;

constexpr const char* kMemory = R"(
var<workgroup> held: array<vec4f, $held>;
var<workgroup> scores: array<f32, 4u * $keys>;
)";

/// Four neighbouring threads share a key, so that together they read 64 bytes in a row.
constexpr const char* kAttend = R"(
  let head = group / $parts / $queries;
  let starts = startsOf(head);
  let row = group / $parts % $queries;
  let first = group % $parts * $chunk;
  let count = min(max(countVisible(vec4u(row)).x, first) - first, $chunk);
  for (var f = thread; f < $held; f += $threads) { held[f] = readQuery(starts, row, 4u * f); }
  workgroupBarrier();
  for (var n = thread; n < 4u * count; n += $threads) {
    var products = vec4f();
    for (var j = 0u; j < $depth; j++) {
      let f = 4u * j + thread % 4u;
      products += $query * readKey(starts, first + n / 4u, 4u * f);
    }
    scores[n] = dot(products, vec4f(1));
  }
  workgroupBarrier();
  for (var k = thread; k < count; k += $threads) {
    let product = (scores[4u * k] + scores[4u * k + 1u]) + (scores[4u * k + 2u] + scores[4u * k + 3u]);
    scores[4u * k] = scoreOf(vec4f(product), vec4f(readMask(starts, row, first + k))).x;
  }
  workgroupBarrier();
  let member = memberOf(thread);
  var largest = kLowest;
  for (var k = member; k < count; k += $size) { largest = max(largest, tamed(vec4f(scores[4u * k]))); }
  largest = $largestOf(thread, largest);
  for (var start = 0u; start < $columns; start += $pitch) {
    let column = start + thread % $pitch;
    var sum = vec4f();
    var total = vec4f();
    for (var base = member; base < count; base += 4u * $size) {
      let wanted = base + $size * vec4u(0u, 1u, 2u, 3u);
      let k = min(wanted, vec4u(count - 1u));
      let own = vec4f(scores[4u * k.x], scores[4u * k.y], scores[4u * k.z], scores[4u * k.w]);
      let weights = select(vec4f(), weightOf(tamed(own), largest), k == wanted);
      total = m_nanIf(total + weights, areWild(own));
      for (var j = 0u; j < 4u; j++) { sum += weighted(readValue(starts, first + k[j], 4u * column), weights[j]); }
    }
    sum = $sumOf(thread, sum);
    total = $sumOf(thread, vec4f(dot(total, vec4f(1))));
    if (member == 0u && column < $columns) { $store }
  }
)";

constexpr const char* kFinish = "finish(head, row, 4u * column, sum, largest.x, total.x);";

/// A part's results are its sums, and then one vector with its largest score and its total weight.
constexpr const char* kKeep = R"((part: u32, column: u32, sum: vec4f, summary: vec2f) {
  let first = 4u * part * ($columns + 1u);
  $write(first + 4u * column, sum);
  if (column == 0u) { $write(first + 4u * $columns, summary.xyxy); }
})";

constexpr const char* kMerge = R"(
  let line = item / $columns;
  let column = item % $columns;
  let stride = 4u * ($columns + 1u);
  let first = line * $parts * stride;
  var largest = kLowest;
  for (var part = 0u; part < $parts; part++) { largest = max(largest, $read(first + part * stride + 4u * $columns).xxxx); }
  var sum = vec4f();
  var total = 0f;
  for (var part = 0u; part < $parts; part++) {
    let summary = $read(first + part * stride + 4u * $columns);
    let weight = weightOf(summary.xxxx, largest).x;
    total += summary.y * weight;
    sum += weighted($read(first + part * stride + 4u * column), weight);
  }
  finish(line / $queries, line % $queries, 4u * column, sum, largest.x, total);
)";

/// Without `results`, a workgroup has all of a query's keys, and writes the output.
void PlanParts(Planner& planner, const AttentionSizes& sizes, Size lines, Size parts, const Tensor* results) {
  const Size chunk = DivideRoundingUp(sizes.keys, parts);
  const int64_t columns = DivideRoundingUp(sizes.layout.valueFeatures, 4);
  const int64_t room = results != nullptr ? kKeysPerPart : kMostUncutKeys;
  const int64_t mostKeys = chunk.IsFixed() ? chunk.Now() : room;
  const int64_t threads = std::max<int64_t>(PowerOfTwoFor(4 * mostKeys), 32);
  const int64_t pitch = PowerOfTwoFor(columns, threads);
  const Teams teams{.grid = {lines * parts, static_cast<int>(threads)}, .size = threads / pitch, .pitch = pitch};
  const int64_t depth = DivideRoundingUp(sizes.layout.features, 16);
  const bool holdsQuery = depth > 0 && sizes.layout.features <= kMostHeldFeatures;
  const int64_t held = holdsQuery ? 4 * depth : 1;
  planner.Dispatch(teams.grid, [&](Kernel& kernel) {
    sizes.AddRules(kernel, results != nullptr ? Reach::Inputs : Reach::Both);
    teams.Declare(kernel, "vec4f");
    wgsl::AddMathsFor(kernel, kAttend);
    kernel.Add(kMemory, {{"held", held}, {"keys", mostKeys}});
    std::string store = kFinish;
    if (results != nullptr) {
      store = kernel.AddFunction(kKeep, {{"write", kernel.Writer(*results, Lanes::Four)}, {"columns", columns}});
      store += "(group, column, sum, vec2f(largest.x, total.x));";
    }
    kernel.Main(kAttend, {{"parts", parts},
                          {"chunk", chunk},
                          {"queries", sizes.queries},
                          {"threads", threads},
                          {"held", held},
                          {"depth", depth},
                          {"query", holdsQuery ? "held[f]" : "readQuery(starts, row, 4u * f)"},
                          {"columns", columns},
                          {"size", teams.size},
                          {"pitch", pitch},
                          {"largestOf", teams.AddTotal(kernel, "vec4f", "max", Lanes::One)},
                          {"sumOf", teams.AddTotal(kernel, "vec4f", AddJoin(kernel, "vec4f", "a + b"))},
                          {"store", store}});
  });
}

}  // namespace

void PlanAttentionRows(Planner& planner, const AttentionSizes& sizes, Size isUsed) {
  const Size isCut = Size::FixedIf(sizes.keys.IsFixed(), sizes.keys.Now() > kMostUncutKeys ? 1 : 0);
  const Size lines = sizes.allHeads * sizes.queries * isUsed;
  if (!isCut.Is(1)) PlanParts(planner, sizes, lines * (1 - isCut), 1, nullptr);
  if (isCut.Is(0)) return;

  const Size parts = DivideRoundingUp(sizes.keys, kKeysPerPart);
  const int64_t columns = DivideRoundingUp(sizes.layout.valueFeatures, 4);
  const Tensor& results = planner.Scratch((lines * isCut * parts * (columns + 1) + 1) * 4);
  PlanParts(planner, sizes, lines * isCut, parts, &results);
  planner.Dispatch(Grid::Each(lines * isCut * columns), [&](Kernel& kernel) {
    sizes.AddRules(kernel, Reach::Output);
    kernel.Main(kMerge, {{"read", kernel.Reader(results, Lanes::Four)},
                         {"parts", parts},
                         {"queries", sizes.queries},
                         {"columns", columns}});
  });
}

}  // namespace weft::gpu
