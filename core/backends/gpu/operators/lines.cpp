#include "backends/gpu/operators/lines.h"

#include <bit>

#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

/// Fewer reads than this for each thread would only lengthen the tree that joins their results.
constexpr int64_t kFewestReads = 4;
/// Columns leave eight neighbours to each row of a workgroup, so that it reads whole cache lines, unless that would
/// leave most of the GPU idle or make a sum so long that it loses digits.
constexpr int64_t kColumnTeam = kMostThreads / 8;
constexpr int64_t kEnoughThreads = 4096;
constexpr int64_t kMostReads = 512;
/// Beyond 64 reads for each thread of a workgroup, a second dispatch costs less than it saves.
constexpr int64_t kLongestUncut = 64 * kMostThreads;
constexpr int64_t kShortestPart = 2048;
constexpr int64_t kMostParts = 256;

constexpr const char* kShare = R"(
var<workgroup> partial: array<$vector, $threads>;
fn memberOf(thread: u32) -> u32 { return thread / $pitch % $size; }
struct Share { team: u32, line: u32, first: u32, last: u32, member: u32, leads: bool }
fn shareOf(group: u32, thread: u32) -> Share {
  let team = group * ($threads / $size) + thread / ($pitch * $size) * $pitch + thread % $pitch;
  let isUsed = team < $teams;
  let first = select(0u, team / $lines * $chunk, isUsed);
  let last = select(0u, min(first + $chunk, $length), isUsed);
  return Share(team, team % $lines, first, last, memberOf(thread), isUsed && memberOf(thread) == 0u);
}
)";

/// Two levels of up to sixteen take fewer barriers than eight levels of two.
constexpr const char* kTotal = R"((thread: u32, own: $vector) -> $vector {
  var total = own.$lanes;
  if ($folds) {
    total = $join(total, total.zwxy);
    total = $join(total, total.yxwz);
  }
  if ($size == 1u) { return total; }
  let member = thread / $pitch % $size;
  let first = thread - member * $pitch;
  workgroupBarrier();
  partial[thread] = total;
  workgroupBarrier();
  if ($size > 16u) {
    if (member < 16u) {
      for (var k = member + 16u; k < $size; k += 16u) { total = $join(total, partial[first + k * $pitch]); }
      partial[thread] = total;
    }
    workgroupBarrier();
  }
  total = partial[first];
  for (var k = 1u; k < min($size, 16u); k++) { total = $join(total, partial[first + k * $pitch]); }
  return total.$totalLanes;
})";

}  // namespace

int64_t PowerOfTwoFor(int64_t number, int64_t most) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::min(number, most))));
}

std::vector<bool> Along(int64_t axis, size_t rank, bool toEnd) {
  std::vector<bool> isAlong(rank);
  const size_t first = ResolveAxis(axis, rank);
  for (size_t i = first; i < (toEnd ? rank : first + 1); ++i) isAlong[i] = true;
  return isAlong;
}

LineSizes::LineSizes(const Sizes& sizes, const std::vector<bool>& isAlong, Lanes rowLanes, Lanes columnLanes) {
  const Sizes strides = StridesOf(sizes);
  Strided* innermost = nullptr;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].Is(1)) continue;
    Strided* side = isAlong[axis] ? &steps : &starts;
    if (side != innermost) {
      side->sizes.emplace_back(1);
      side->strides.emplace_back(1);
    }
    side->sizes.back() = side->sizes.back() * sizes[axis];
    side->strides.back() = strides[axis];
    innermost = side;
  }
  areRows = innermost == &steps;
  elements = Volume(steps.sizes);
  if (innermost != nullptr && innermost->sizes.back().IsMultipleOf(4)) {
    lanes = areRows ? rowLanes : columnLanes;
    innermost->sizes.back() = innermost->sizes.back() / CountOf(lanes);
    innermost->strides.back() = CountOf(lanes);
  }
  count = Volume(starts.sizes);
  length = Volume(steps.sizes);
}

std::string LineSizes::AddIndexer(Kernel& kernel) const {
  const auto add = [&](const Strided& strided) {
    return kernel.AddFunction("(i: u32) -> u32 { return $index; }", {{"index", strided.IndexOf(kernel)}});
  };
  return kernel.AddFunction("(line: u32, k: u32) -> u32 { return $start(line) + $step(k); }",
                            {{"start", add(starts)}, {"step", add(steps)}});
}

Teams Teams::For(Size lines, Size length, bool areRows, bool mayCut) {
  const int64_t cuts = length.Now() > kLongestUncut ? std::min(length.Now() / kShortestPart, kMostParts) : 1;
  const Size parts = mayCut ? Size::FixedIf(length.IsFixed(), cuts) : 1;
  const Size count = lines * parts;
  const int64_t reads = DivideRoundingUp(length, parts).Now();
  const int64_t wanted = PowerOfTwoFor(weft::DivideRoundingUp(reads, kFewestReads));
  int64_t size = areRows ? wanted : std::min(wanted, kColumnTeam);
  while (size < wanted && (count.Now() * size < kEnoughThreads || reads > kMostReads * size)) size *= 2;

  const bool isFixed = length.IsFixed() && (areRows || wanted <= kColumnTeam || count.IsFixed());
  const int64_t threads = isFixed ? std::max<int64_t>(PowerOfTwoFor(areRows ? size : 8 * size), 64) : kMostThreads;
  const Size perGroup = Size::FixedIf(isFixed, threads / size);
  return {.grid = {DivideRoundingUp(count, perGroup), static_cast<int>(threads)},
          .size = Size::FixedIf(isFixed, size),
          .pitch = areRows ? 1 : perGroup,
          .lines = lines,
          .length = length,
          .parts = parts};
}

const Tensor* Teams::AddScratch(Planner& planner, int64_t perPart, DataType type) const {
  if (parts.Is(1)) return nullptr;
  return &planner.Scratch(
      Size::FixedIf(lines.IsFixed() && parts.IsFixed(), parts.Now() == 1 ? 1 : (lines * parts).Now()) * perPart, type);
}

Grid Teams::IfCut(Grid whole) const {
  if (!parts.IsFixed()) whole.groups = whole.groups.ZeroIf(parts.Now() == 1);
  return whole;
}

void Teams::Declare(Kernel& kernel, const char* vector) const {
  kernel.Add(kShare, {{"vector", vector},
                      {"threads", grid.threads},
                      {"size", size},
                      {"pitch", pitch},
                      {"lines", lines},
                      {"teams", lines * parts},
                      {"length", length},
                      {"chunk", DivideRoundingUp(length, parts)}});
}

// Repeating the first lane lets the compiler drop the work on the other three.
std::string Teams::AddTotal(Kernel& kernel, const char* vector, std::string_view join, Lanes lanes, bool folds) const {
  return kernel.AddFunction(kTotal, {{"vector", vector},
                                     {"join", join},
                                     {"folds", folds},
                                     {"size", size},
                                     {"pitch", pitch},
                                     {"lanes", lanes == Lanes::One ? "xxxx" : "xyzw"},
                                     {"totalLanes", lanes == Lanes::One || folds ? "xxxx" : "xyzw"}});
}

std::string AddJoin(Kernel& kernel, const char* vector, const char* expression) {
  wgsl::AddMathsFor(kernel, expression);
  return kernel.AddFunction("(a: $vector, b: $vector) -> $vector { return $expression; }",
                            {{"vector", vector}, {"expression", expression}});
}

}  // namespace weft::gpu
