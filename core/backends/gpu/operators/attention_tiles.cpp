// Attention for many queries. A workgroup takes 64 of them through the keys, 32 at a time, and rescales its sums
// whenever it meets a larger score, so no score is ever stored.
//
// Its threads are 16 rows of 8. Each has four queries, which are the lanes of a vector of scores, against four keys,
// and then against four of each 32 features of the values. Both loops so do 16 multiply-adds for two reads.
#include "backends/gpu/operators/attention.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int64_t kQueriesPerTile = 64;
/// A thread's sums for this many features fill its registers. Wider values are shared among workgroups.
constexpr int64_t kMostValueFeatures = 128;

/// Rows are nine vectors apart, and weights 33, so that neighbouring threads read different banks. `wide` holds
/// queries and then weights, and `narrow` keys and then values. Only once a value is not finite does it matter that
/// one without weight is left out.
constexpr const char* kTile = R"(
var<workgroup> wide: array<vec4f, 576>;
var<workgroup> narrow: array<vec4f, 288>;
var<workgroup> shares: array<vec4f, 128>;
var<workgroup> wildValues: atomic<u32>;
fn addProducts(sum: vec4f, m: mat4x4f, v: vec4f) -> vec4f { return sum + m[0] * v.x + m[1] * v.y + m[2] * v.z + m[3] * v.w; }
fn masksOf(starts: vec4u, rows: vec4u, key: u32) -> vec4f {
  let k = min(key, $lastKey);
  return vec4f(readMask(starts, rows.x, k), readMask(starts, rows.y, k), readMask(starts, rows.z, k), readMask(starts, rows.w, k));
}
fn blend(before: mat4x4f, kept: vec4f, thread: u32, starts: vec4u, firstKey: u32, column: u32) -> mat4x4f {
  workgroupBarrier();
  for (var j = 0u; j < 2u; j++) {
    let key = thread / 8u + 16u * j;
    let value = select(vec4f(), readValue(starts, min(firstKey + key, $lastKey), column), firstKey + key <= $lastKey);
    if ($hides && !all(m_isFinite(value))) { atomicStore(&wildValues, 1u); }
    narrow[key * 9u + thread % 8u] = value;
  }
  workgroupBarrier();
  var sum = mat4x4f(weighted(before[0], kept.x), weighted(before[1], kept.y), weighted(before[2], kept.z), weighted(before[3], kept.w));
  if (!$hides || atomicLoad(&wildValues) == 0u) {
    for (var key = 0u; key < 32u; key++) {
      let w = wide[thread / 8u * 33u + key];
      let v = narrow[key * 9u + thread % 8u];
      sum += mat4x4f(v * w.x, v * w.y, v * w.z, v * w.w);
    }
  } else {
    for (var key = 0u; key < min(32u, $lastKey + 1u - firstKey); key++) {
      let w = wide[thread / 8u * 33u + key];
      let v = narrow[key * 9u + thread % 8u];
      sum += mat4x4f(weighted(v, w.x), weighted(v, w.y), weighted(v, w.z), weighted(v, w.w));
    }
  }
  return sum;
}
)";

constexpr const char* kAttend = R"(
  let x = thread % 8u;
  let y = thread / 8u;
  let column = group % $slices * $slice + 4u * x;
  let firstRow = group / $slices % $tiles * 64u;
  let head = group / $slices / $tiles;
  let starts = startsOf(head);
  let rows = min(firstRow + y + vec4u(0u, 16u, 32u, 48u), vec4u($lastRow));
  let visible = countVisible(rows);
  var largest = kLowest;
  var total = vec4f();
  var sum0 = mat4x4f();
  var sum1 = mat4x4f();
  var sum2 = mat4x4f();
  var sum3 = mat4x4f();
  let keys = countVisible(vec4u(min(firstRow + 63u, $lastRow))).x;
  for (var firstKey = 0u; firstKey < keys; firstKey += 32u) {
    var s = mat4x4f();
    for (var feature = 0u; feature < $features; feature += 4u * $depth) {
      workgroupBarrier();
      for (var j = 0u; j < 4u; j++) {
        wide[(y + 16u * j) * 9u + x] = readQuery(starts, min(firstRow + y + 16u * j, $lastRow), feature + 4u * x);
      }
      for (var j = 0u; j < 2u; j++) {
        narrow[(y + 16u * j) * 9u + x] = readKey(starts, min(firstKey + y + 16u * j, keys - 1u), feature + 4u * x);
      }
      workgroupBarrier();
      for (var f = 0u; f < $depth; f++) {
        let i = y * 9u + f;
        let k = x * 9u + f;
        let q = transpose(mat4x4f(wide[i], wide[i + 144u], wide[i + 288u], wide[i + 432u]));
        s = mat4x4f(addProducts(s[0], q, narrow[k]), addProducts(s[1], q, narrow[k + 72u]),
                    addProducts(s[2], q, narrow[k + 144u]), addProducts(s[3], q, narrow[k + 216u]));
      }
    }
    var next = largest;
    for (var j = 0u; j < 4u; j++) {
      let key = firstKey + x + 8u * j;
      let scores = select(kLowest, scoreOf(s[j], masksOf(starts, rows, key)), vec4u(key) < visible);
      total = m_nanIf(total, areWild(scores));
      s[j] = tamed(scores);
      next = max(next, s[j]);
    }
    shares[thread] = next;
    workgroupBarrier();
    for (var k = 0u; k < 8u; k++) { next = max(next, shares[8u * y + k]); }
    let kept = weightOf(largest, next);
    largest = next;
    total *= kept;
    for (var j = 0u; j < 4u; j++) {
      let weights = select(vec4f(), weightOf(s[j], largest), vec4u(firstKey + x + 8u * j) < visible);
      wide[y * 33u + x + 8u * j] = weights;
      total += weights;
    }
    sum0 = blend(sum0, kept, thread, starts, firstKey, column);
    if ($slice > 32u) { sum1 = blend(sum1, kept, thread, starts, firstKey, column + 32u); }
    if ($slice > 64u) { sum2 = blend(sum2, kept, thread, starts, firstKey, column + 64u); }
    if ($slice > 96u) { sum3 = blend(sum3, kept, thread, starts, firstKey, column + 96u); }
  }
  shares[thread] = total;
  workgroupBarrier();
  total = vec4f();
  for (var k = 0u; k < 8u; k++) { total += shares[8u * y + k]; }
  // The sums move up in turn, so that one call writes them all and no array is indexed.
  for (var offset = 0u; offset < $slice; offset += 32u) {
    for (var row = firstRow + y; row <= min(firstRow + 63u, $lastRow); row += 16u) {
      let j = (row - firstRow) / 16u;
      finish(head, row, column + offset, sum0[0], largest[j], total[j]);
      sum0 = mat4x4f(sum0[1], sum0[2], sum0[3], sum0[3]);
    }
    sum0 = sum1;
    sum1 = sum2;
    sum2 = sum3;
  }
)";

}  // namespace

void PlanAttentionTiles(Planner& planner, const AttentionSizes& sizes, Size isUsed) {
  // Equal pieces waste the least on padding.
  const auto pieceOf = [](int64_t whole, int64_t most) {
    return DivideRoundingUp(whole, std::max<int64_t>(DivideRoundingUp(whole, most), 1));
  };
  const AttentionLayout& layout = sizes.layout;
  const int64_t slice = 32 * pieceOf(DivideRoundingUp(layout.valueFeatures, 32), kMostValueFeatures / 32);
  const int64_t slices = DivideRoundingUp(layout.valueFeatures, std::max<int64_t>(slice, 1));
  const Size tiles = DivideRoundingUp(sizes.queries, kQueriesPerTile);
  planner.Dispatch({sizes.allHeads * tiles * slices * isUsed, kThreads}, [&](Kernel& kernel) {
    sizes.AddRules(kernel, AttentionSizes::Reach::Both);
    wgsl::AddMathsFor(kernel, kTile);
    wgsl::AddMathsFor(kernel, kAttend);
    const bool hides = sizes.operation->Has(3) || sizes.operation->As<AttentionDescriptor>().causal != CausalMask::None;
    kernel.Add(kTile, {{"lastKey", sizes.keys - 1}, {"hides", hides}});
    kernel.Main(kAttend, {{"slice", slice},
                          {"slices", slices},
                          {"tiles", tiles},
                          {"lastRow", sizes.queries - 1},
                          {"features", layout.features},
                          {"depth", pieceOf(DivideRoundingUp(layout.features, 4), 8)}});
  });
}

}  // namespace weft::gpu
