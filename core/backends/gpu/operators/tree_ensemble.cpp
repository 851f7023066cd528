// TreeEnsemble. A workgroup takes one row down one group of trees. Its threads each walk a tree, and then each add one
// column of the leaves, in the order in which CpuRef adds them.
#include "layers/tree_ensemble.h"

#include "backends/gpu/operator.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

constexpr int kThreads = 64;

/// Floats are compared by their bits, since a GPU may take a subnormal threshold for 0, and need not know NaN.
constexpr const char* kKey = R"((x: vec4f) -> i32 {
  let size = i32(m_size(x).x);
  return select(size, -size, 0 > bitcast<i32>(x.x));
})";

constexpr const char* kWalk = R"((row: u32, root: u32) -> u32 {
  var way = $roots(root).x;
  while (way >= 0) {
    let node = u32(way);
    let x = $input(row * $features + u32($nodes(3u * node).x));
    let threshold = $thresholds(node);
    way = $nodes(3u * node + 2u - u32(m_areNumbers(x, threshold).x & ($key(threshold) >= $key(x)))).x;
  }
  return u32(-1 - way);
})";

constexpr const char* kMain = R"(
  let line = group / $parts;
  let column = group % $parts * $threads + thread;
  var sum = vec4f();
  for (var first = 0u; first < $trees; first += $threads) {
    let count = min($trees - first, $threads);
    if (thread < count) { reached[thread] = $walk(line / $groups, line % $groups * $trees + first + thread); }
    workgroupBarrier();
    for (var tree = 0u; tree < select(0u, count, $width > column); tree++) {
      sum += $leaves(reached[tree] * $width + column);
    }
    workgroupBarrier();
  }
  if (column < $width) { $write(line * $width + column, sum); }
)";

void Plan(Planner& planner, const Operation& operation) {
  const Sizes input = planner.SizesOf(operation.Input());
  const Shape& roots = operation.InputShape(kTreeRoots);
  const int64_t width = operation.InputShape(kTreeLeaves)[1];
  const int64_t parts = DivideRoundingUp(width, kThreads);
  planner.Dispatch({.groups = input[0] * roots[0] * parts, .threads = kThreads}, [&](Kernel& kernel) {
    const auto reader = [&](size_t slot) { return kernel.Reader(operation.Input(slot), Lanes::One); };
    wgsl::AddMathsFor(kernel, kKey);
    wgsl::AddMathsFor(kernel, kWalk);
    kernel.Add("var<workgroup> reached: array<u32, $threads>;\n", {{"threads", kThreads}});
    const std::string walk = kernel.AddFunction(kWalk, {{"input", reader(0)},
                                                        {"features", input[1]},
                                                        {"roots", reader(kTreeRoots)},
                                                        {"nodes", reader(kTreeNodes)},
                                                        {"thresholds", reader(kTreeThresholds)},
                                                        {"key", kernel.AddFunction(kKey)}});
    kernel.Main(kMain, {{"parts", parts},
                        {"threads", kThreads},
                        {"groups", roots[0]},
                        {"trees", roots[1]},
                        {"width", width},
                        {"walk", walk},
                        {"leaves", reader(kTreeLeaves)},
                        {"write", kernel.Writer(operation.Output(), Lanes::One)}});
  });
}

bool Supports(const Operation& operation) {
  return HasConstantTrees(*operation.layer) && operation.InputShape()[1] != kOpen;
}

/// The shader trusts the trees, so they are checked on their way to the GPU.
Tensor Pack(const Operation& operation, size_t slot) {
  if (slot == kTreeRoots) RequireFeature(operation, CheckTrees(operation));
  return {};
}

}  // namespace

extern const Operator kTreeEnsembleOperator = {
    .supports = Supports, .plan = Plan, .pack = Pack, .countReads = [](const Operation&, size_t) {
      return kNeedsBuffer;
    }};

}  // namespace weft::gpu
