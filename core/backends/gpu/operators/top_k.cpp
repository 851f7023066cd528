// TopK. For a few elements, a team searches each line once for each. For more, each element counts those that come
// before it.
#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

constexpr int64_t kMostSearches = 16;
constexpr int64_t kLongestCounted = 32768;

/// Keys sort as the elements do. A NaN is the largest, and the two zeros are equal.
constexpr const char* kFloatKey = R"((x: vec4f) -> vec4u {
  let key = select(0x80000000u + m_size(x), 0x80000000u - m_size(x), bitcast<vec4i>(x) < vec4i());
  return select(key, vec4u(0xffffffffu), m_isNan(x)) ^ vec4u($flip);
})";
constexpr const char* kIntegerKey = "(x: vec4i) -> vec4u { return vec4u(x) ^ vec4u(0x80000000u ^ $flip); }";

constexpr const char* kPut = R"((line: u32, rank: u32, position: u32) {
  let i = (line / $inner * $kept + rank) * $inner + line % $inner;
  $writeValue(i, $read((line / $inner * $length + position) * $inner + line % $inner));
  $writeIndex(i, vec4i(i32(position)));
})";

/// A place is a position with its bits flipped, so that the largest is the first, and 0 is none.
constexpr const char* kSearch = R"(
  let share = shareOf(group, thread);
  var bound = vec4u(0xffffffffu);
  var after = vec4u();
  for (var rank = 0u; rank < $kept; rank++) {
    var best = vec4u();
    var place = vec4u();
    for (var k = share.member; k < share.last; k += $size) {
      let key = $key($read($index(share.line, k)));
      let position = select(vec4u(k), 4u * k + vec4u(0u, 1u, 2u, 3u), $folds);
      let wins = ((bound > key) | ((key == bound) & (position >= after))) & ((key > best) | (place == vec4u()));
      best = select(best, key, wins);
      place = select(place, ~position, wins);
    }
    bound = $total(thread, best);
    after = ~$total(thread, select(vec4u(), place, best == bound)) + 1u;
    for (var lane = 0u; lane < $lanes && share.leads; lane++) { $put(share.line * $lanes + lane, rank, after[lane] - 1u); }
  }
)";

constexpr const char* kCount = R"(
  let position = item / $inner % $length;
  let first = item - position * $inner;
  let own = $key($read(item)).x;
  var rank = 0u;
  for (var k = 0u; k < $length && rank < $kept; k++) {
    let key = $key($read(first + k * $inner)).x;
    rank += u32(key > own || (key == own && position > k));
  }
  if (rank < $kept) { $put(item / $inner / $length * $inner + item % $inner, rank, position); }
)";

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<TopKDescriptor>().axis, operation.InputShape().size());
}

bool Searches(const Operation& operation) {
  const int64_t kept = operation.layer->GetOutputSlot().GetTensorInfo().shape[AxisOf(operation)];
  return kept != kOpen && kept <= kMostSearches;
}

void Plan(Planner& planner, const Operation& operation) {
  const size_t axis = AxisOf(operation);
  const Sizes sizes = planner.SizesOf(operation.Input());
  const Size inner = Volume(sizes, axis + 1);
  const Size kept = planner.SizesOf(operation.Output())[axis];
  const LineSizes lines(sizes, Along(static_cast<int64_t>(axis), sizes.size()));
  const Teams teams = Teams::For(lines.count, lines.length, lines.areRows);
  planner.Dispatch(Searches(operation) ? teams.grid : Grid::Each(Volume(sizes)), [&](Kernel& kernel) {
    const char* keyText = IsFloat(operation.InputType()) ? kFloatKey : kIntegerKey;
    wgsl::AddMathsFor(kernel, keyText);
    const std::string key = kernel.AddFunction(keyText, {{"flip", operation.As<TopKDescriptor>().largest ? 0 : -1}});
    const std::string read = kernel.Reader(operation.Input(), Lanes::One);
    const std::string put = kernel.AddFunction(kPut, {{"inner", inner},
                                                      {"kept", kept},
                                                      {"length", sizes[axis]},
                                                      {"read", read},
                                                      {"writeValue", kernel.Writer(operation.Output(0), Lanes::One)},
                                                      {"writeIndex", kernel.Writer(operation.Output(1), Lanes::One)}});
    if (!Searches(operation)) {
      return kernel.Main(
          kCount,
          {{"inner", inner}, {"length", sizes[axis]}, {"kept", kept}, {"key", key}, {"read", read}, {"put", put}});
    }
    teams.Declare(kernel, "vec4u");
    kernel.Main(kSearch, {{"kept", kept},
                          {"size", teams.size},
                          {"key", key},
                          {"read", kernel.Reader(operation.Input(), lines.lanes)},
                          {"index", lines.AddIndexer(kernel)},
                          {"folds", lines.Folds()},
                          {"total", teams.AddTotal(kernel, "vec4u", "max", lines.lanes, lines.Folds())},
                          {"lanes", CountOf(lines.ResultLanes())},
                          {"put", put}});
  });
}

bool Supports(const Operation& operation) {
  const int64_t length = operation.InputShape()[AxisOf(operation)];
  return AreReadExactly(operation) && operation.InputType() != DataType::Uint32 &&
         (Searches(operation) || (length != kOpen && length <= kLongestCounted));
}

double CountReads(const Operation& operation, size_t /*slot*/) {
  return Searches(operation) ? static_cast<double>(operation.OutputShape()[AxisOf(operation)]) : kNeedsBuffer;
}

}  // namespace

extern const Operator kTopKOperator = {
    .supports = Supports, .plan = Plan, .countReads = CountReads, .takesChain = false};

}  // namespace weft::gpu
