// Softmax and LayerNormalization. Both find a line's center (its largest element or its mean), then its spread about
// that, and then scale each element. The center and spread of a long line are merged from those of its parts.
#include <cmath>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

/// Up to this length, each element of a softmax reads its whole line itself, and needs no dispatch.
constexpr int64_t kLongestFormula = 8;

/// A summary is the center, spread and count of some elements, or of one. `origin` is a line's first vector.
/// The center starts finite, so that a part which holds only minus infinity spoils no other.
constexpr const char* kSoftmaxRules = R"(
const kStart = vec4f(-0x1.fffffep127f);
fn summarize(x: vec4f, origin: vec4f) -> mat3x4f { return mat3x4f(x * $sign, vec4f(1), vec4f(1)); }
fn join(a: vec4f, b: vec4f) -> vec4f { return max(a, b); }
fn weigh(summary: mat3x4f) -> vec4f { return summary[0]; }
fn centerOf(total: vec4f, count: u32) -> vec4f { return total; }
fn spreadOf(summary: mat3x4f, center: vec4f) -> vec4f {
  return m_keepNan(summary[1] * exp((summary[0] - center) * $beta), summary[0] - center);
}
fn divisorOf(spread: vec4f) -> vec4f { return m_nanIf($log(spread), spread == vec4f()); }
fn scaled(x: vec4f, divisor: vec4f, i: u32) -> vec4f {
  if ($isLogarithm) { return x * $beta - divisor; }
  return m_divide(exp(x * $beta), divisor);
}
)";

/// Elements are measured from the first, so that a row of equal values comes out as zeros.
constexpr const char* kLayerRules = R"(
const kStart = vec4f();
fn summarize(x: vec4f, origin: vec4f) -> mat3x4f { return mat3x4f(x - origin, vec4f(), vec4f(1)); }
fn join(a: vec4f, b: vec4f) -> vec4f { return a + b; }
fn weigh(summary: mat3x4f) -> vec4f { return summary[0] * summary[2]; }
fn centerOf(total: vec4f, count: u32) -> vec4f { return m_divide(total, vec4f(f32(count))); }
fn spreadOf(summary: mat3x4f, center: vec4f) -> vec4f {
  let offset = summary[0] - center;
  return summary[1] + summary[2] * offset * offset;
}
fn divisorOf(spread: vec4f) -> vec4f { return m_sqrt(centerOf(spread, $elements) + $epsilon); }
fn scaled(x: vec4f, divisor: vec4f, i: u32) -> vec4f { return m_divide(x, divisor)$terms; }
)";

constexpr const char* kFormula = R"((i: u32) -> vec4f {
  let first = i - i / $inner % $length * $inner;
  var largest = $read(first) * $sign;
  for (var k = 1u; k < $length; k++) { largest = max(largest, $read(first + k * $inner) * $sign); }
  var sum = vec4f();
  var own = vec4f();
  for (var k = 0u; k < $length; k++) {
    let x = ($read(first + k * $inner) * $sign - largest) * $beta;
    own = select(own, x, first + k * $inner == i);
    sum += m_keepNan(exp(x), x);
  }
  return $result;
})";

constexpr const char* kElementSummary = R"((line: u32, k: u32, origin: vec4f) -> mat3x4f {
  return summarize($read($index(line, k)), origin);
})";

constexpr const char* kPartSummary = R"((line: u32, k: u32, origin: vec4f) -> mat3x4f {
  if ($parts == 1u) { return $element(line, k, origin); }
  let i = 8u * (k * $lines + line);
  return mat3x4f($read(i), $read(i + 4u), vec4f(f32(min($chunk, $length - k * $chunk))));
})";

constexpr const char* kNormalize = R"(
  let share = shareOf(group, thread);
  let first = select(share.first, 0u, $merged > 1u) + share.member;
  let last = select(share.last, min(share.last, $merged), $merged > 1u);
  var origin = vec4f();
  var center = vec4f();
  if ($isCentered) {
    origin = $read($index(share.line, 0u)).$originLanes;
    center = kStart;
    for (var k = first; k < last; k += $size) { center = join(center, weigh($summary(share.line, k, origin))); }
    center = centerOf($totalCenter(thread, center), select($elements, share.last - share.first, $isForParts));
  }
  var spread = vec4f();
  for (var k = first; k < last; k += $size) { spread += spreadOf($summary(share.line, k, origin), center); }
  spread = $totalSpread(thread, spread);
  if ($isForParts) {
    if (share.leads) { $write(8u * share.team, center); $write(8u * share.team + 4u, spread); }
    return;
  }
  let divisor = divisorOf(spread);
  for (var k = share.first + share.member; k < share.last; k += $size) {
    let i = $index(share.line, k);
    $write(i, scaled(summarize($read(i), origin)[0] - center, divisor, i));
  }
)";

float SignOf(const SoftmaxDescriptor& softmax) { return softmax.beta < 0 ? -1 : 1; }
float SteepnessOf(const SoftmaxDescriptor& softmax) { return static_cast<float>(std::abs(softmax.beta)); }

bool IsCentered(const Operation& operation) {
  const auto* normalization = operation.descriptor.If<LayerNormalizationDescriptor>();
  return normalization == nullptr || normalization->subtractMean;
}

void AddRules(Kernel& kernel, const Operation& operation, const LineSizes& lines, bool isForParts) {
  if (const auto* softmax = operation.descriptor.If<SoftmaxDescriptor>()) {
    wgsl::AddMathsFor(kernel, kSoftmaxRules);
    if (softmax->logarithm) wgsl::AddMathsFor(kernel, "m_log(");
    return kernel.Add(kSoftmaxRules, {{"sign", SignOf(*softmax)},
                                      {"beta", SteepnessOf(*softmax)},
                                      {"log", softmax->logarithm ? "m_log" : ""},
                                      {"isLogarithm", softmax->logarithm}});
  }
  std::string terms;
  for (const size_t slot : {1, 2}) {
    if (!operation.Has(slot) || isForParts) continue;
    terms += slot == 1 ? " * " : " + ";
    terms += kernel.BroadcastReader(operation.Input(slot), kernel.SizesOf(operation.Input()), lines.lanes) + "(i)";
  }
  wgsl::AddMathsFor(kernel, kLayerRules);
  kernel.Add(kLayerRules, {{"elements", lines.elements},
                           {"epsilon", static_cast<float>(operation.As<LayerNormalizationDescriptor>().epsilon)},
                           {"terms", terms}});
}

void Plan(Planner& planner, const Operation& operation) {
  const Sizes sizes = planner.SizesOf(operation.Input());
  const auto* softmax = operation.descriptor.If<SoftmaxDescriptor>();
  const int64_t axis = softmax != nullptr ? softmax->axis : operation.As<LayerNormalizationDescriptor>().axis;
  const LineSizes lines(sizes, Along(axis, sizes.size(), softmax == nullptr));
  const Teams teams = Teams::For(lines.count, lines.length, lines.areRows, /*mayCut=*/true);
  const Tensor* parts = teams.AddScratch(planner, 8);

  const auto emit = [&](Kernel& kernel, bool isForParts) {
    AddRules(kernel, operation, lines, isForParts);
    teams.Declare(kernel, "vec4f");
    const std::string read = kernel.Reader(operation.Input(), lines.lanes);
    const std::string index = lines.AddIndexer(kernel);
    std::string summary = kernel.AddFunction(kElementSummary, {{"read", read}, {"index", index}});
    if (parts != nullptr && !isForParts) {
      summary = kernel.AddFunction(kPartSummary, {{"parts", teams.parts},
                                                  {"element", summary},
                                                  {"read", kernel.Reader(*parts, Lanes::Four)},
                                                  {"lines", lines.count},
                                                  {"length", lines.length},
                                                  {"chunk", DivideRoundingUp(lines.length, teams.parts)}});
    }
    // A part has a summary for each lane.
    const bool folds = lines.Folds() && !isForParts;
    kernel.Main(
        kNormalize,
        {{"merged", isForParts ? 1 : teams.parts},
         {"isForParts", isForParts},
         {"isCentered", IsCentered(operation)},
         {"read", read},
         {"index", index},
         {"originLanes", lines.areRows ? "xxxx" : "xyzw"},
         {"summary", summary},
         {"size", teams.size},
         {"elements", lines.elements},
         {"totalCenter", teams.AddTotal(kernel, "vec4f", "join", lines.lanes, folds)},
         {"totalSpread", teams.AddTotal(kernel, "vec4f", AddJoin(kernel, "vec4f", "a + b"), lines.lanes, folds)},
         {"write", isForParts ? kernel.Writer(*parts, Lanes::Four) : kernel.Writer(operation.Output(), lines.lanes)}});
  };
  if (parts != nullptr) planner.Dispatch(teams.IfCut(teams.grid), [&](Kernel& kernel) { emit(kernel, true); });
  planner.Dispatch(teams.grid, [&](Kernel& kernel) { emit(kernel, false); });
}

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<SoftmaxDescriptor>().axis, operation.InputShape().size());
}

bool IsShort(const Operation& operation) {
  const int64_t length = operation.InputShape()[AxisOf(operation)];
  return length != kOpen && length <= kLongestFormula;
}

std::string DefineShort(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& softmax = operation.As<SoftmaxDescriptor>();
  const Sizes sizes = kernel.SizesOf(operation.Input());
  const Size inner = Volume(sizes, AxisOf(operation) + 1);
  if (!inner.IsMultipleOf(CountOf(lanes))) return {};
  const char* result = softmax.logarithm ? "own - m_log(sum)" : "m_divide(exp(own), sum)";
  wgsl::AddMathsFor(kernel, kFormula);
  wgsl::AddMathsFor(kernel, result);
  return kernel.AddFunction(kFormula, {{"inner", inner},
                                       {"length", sizes[AxisOf(operation)]},
                                       {"read", kernel.Reader(operation.Input(), lanes)},
                                       {"sign", SignOf(softmax)},
                                       {"beta", SteepnessOf(softmax)},
                                       {"result", result}});
}

double CountShortReads(const Operation& operation) {
  return 2 * static_cast<double>(operation.InputShape()[AxisOf(operation)]);
}

double CountReads(const Operation& operation, size_t slot) {
  if (slot > 0) return GuessVolume(operation.InputShape()) / GuessVolume(operation.InputShape(slot));
  return IsCentered(operation) ? 3 : 2;
}

}  // namespace

extern const Operator kShortSoftmaxOperator = {
    .supports = IsShort,
    .define = DefineShort,
    .countReads = [](const Operation& operation, size_t) { return CountShortReads(operation); },
    .countSteps = CountShortReads};
extern const Operator kNormalizeOperator = {
    .supports = [](const Operation&) { return true; }, .plan = Plan, .countReads = CountReads, .extraBindings = 1};

}  // namespace weft::gpu
