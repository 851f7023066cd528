// Reduce, and pooling over a whole image.
#include <limits>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"
#include "codegen/wgsl/maths.h"
#include "layers/window.h"

namespace weft::gpu {
namespace {

using enum ReduceOperation;

/// Up to this many elements, one thread may reduce a line for whatever reads the result.
constexpr int64_t kLongestFormula = 64;

constexpr const char* kFormula = R"((i: u32) -> $vector {
  var total = $start;
  for (var k = 0u; k < $length; k++) { total = $join(total, $read($index(i / $lanes, k))); }
  if ($folds) {
    total = $join(total, total.zwxy);
    total = $join(total, total.yxwz);
  }
  return $finish(total);
})";

constexpr const char* kReduce = R"(
  let share = shareOf(group, thread);
  var total = $start;
  for (var k = share.first + share.member; k < share.last; k += $size) {
    total = $join(total, $read($index(share.line, k)));
  }
  total = $total(thread, total);
  if (share.leads) { $store(share.team, total); }
)";

ReduceOperation FunctionOf(const Operation& operation) {
  const auto* reduce = operation.descriptor.If<ReduceDescriptor>();
  return reduce != nullptr ? reduce->operation : Max;
}

std::vector<bool> ReducedAxes(const Operation& operation) {
  const size_t rank = operation.InputShape().size();
  const auto* reduce = operation.descriptor.If<ReduceDescriptor>();
  std::vector<bool> isReduced(rank, reduce == nullptr || reduce->axes.empty());
  if (reduce == nullptr) {
    isReduced.front() = isReduced.back() = false;
  } else {
    for (const size_t axis : ResolveAxes(reduce->axes, rank)) isReduced[axis] = true;
  }
  return isReduced;
}

/// The pieces of WGSL that a function calls for.
struct Reduction {
  Reduction(Kernel& kernel, const Operation& operation) : vector(VectorOf(operation.InputType())) {
    const DataType type = operation.InputType();
    const ReduceOperation function = FunctionOf(operation);
    const char* expression = function == Product ? "a * b" : "a + b";
    float first = function == Product ? 1 : 0;
    if (function == Max || function == Min) {
      expression = function == Max ? "m_max(a, b)" : "m_min(a, b)";
      if (!IsFloat(type)) expression = function == Max ? "max(a, b)" : "min(a, b)";
      first = std::numeric_limits<float>::infinity() * (function == Max ? -1.0F : 1.0F);
    }
    join = AddJoin(kernel, vector, expression);
    if (IsFloat(type)) {
      start = kernel.Fill("vec4f($first)", {{"first", first}});
    } else {
      const bool isSigned = type == DataType::Int8 || type == DataType::Int16 || type == DataType::Int32;
      const int64_t largest =
          type == DataType::Bool ? 1 : (int64_t{1} << ((8 * SizeOf(type)) - (isSigned ? 1 : 0))) - 1;
      const int64_t lowest = isSigned ? ~largest : 0;
      const int64_t extreme = function == Max ? lowest : largest;
      start = "vec4i(" + std::to_string(function == Max || function == Min ? extreme : static_cast<int>(first)) + ")";
    }
  }

  const char* vector;
  std::string join;
  std::string start;
};

/// The name to put before a total in brackets.
std::string AddFinish(Kernel& kernel, const Operation& operation, Size elements) {
  if (FunctionOf(operation) != Mean) return "";
  constexpr const char* kMean = "(sum: vec4f) -> vec4f { return m_divide(sum, vec4f(f32($count))); }";
  wgsl::AddMathsFor(kernel, kMean);
  return kernel.AddFunction(kMean, {{"count", elements}});
}

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const LineSizes lines(kernel.SizesOf(operation.Input()), ReducedAxes(operation), Lanes::Four, lanes);
  if (lines.ResultLanes() != lanes) return {};
  const Reduction reduction(kernel, operation);
  return kernel.AddFunction(kFormula, {{"vector", reduction.vector},
                                       {"start", reduction.start},
                                       {"join", reduction.join},
                                       {"length", lines.length},
                                       {"lanes", CountOf(lanes)},
                                       {"folds", lines.Folds()},
                                       {"read", kernel.Reader(operation.Input(), lines.lanes)},
                                       {"index", lines.AddIndexer(kernel)},
                                       {"finish", AddFinish(kernel, operation, lines.elements)}});
}

/// Where lines are cut, the first dispatch leaves a vector for each part, and a second one reduces those.
void Plan(Planner& planner, const Operation& operation) {
  const LineSizes lines(planner.SizesOf(operation.Input()), ReducedAxes(operation));
  const Teams teams = Teams::For(lines.count, lines.length, lines.areRows, /*mayCut=*/true);
  const DataType wide = IsFloat(operation.InputType()) ? DataType::Float32 : DataType::Int32;
  const Tensor* parts = teams.AddScratch(planner, 4, wide);

  const auto emit = [&](Kernel& kernel, const Teams& own, bool isFirst) {
    const Reduction reduction(kernel, operation);
    std::string store;
    if (!isFirst || teams.parts.Is(1) || !teams.parts.IsFixed()) {
      store = kernel.AddFunction("(line: u32, total: $vector) { $write(line * $lanes, $finish(total)); }",
                                 {{"vector", reduction.vector},
                                  {"write", kernel.Writer(operation.Output(), lines.ResultLanes())},
                                  {"lanes", CountOf(lines.ResultLanes())},
                                  {"finish", AddFinish(kernel, operation, lines.elements)}});
    }
    if (isFirst && parts != nullptr) {
      store = kernel.AddFunction(store.empty() ? "(team: u32, total: $vector) { $keep(4u * team, total); }"
                                               : "(team: u32, total: $vector) { if ($parts > 1u) { $keep(4u * team, "
                                                 "total); } else { $store(team, total); } }",
                                 {{"vector", reduction.vector},
                                  {"parts", teams.parts},
                                  {"keep", kernel.Writer(*parts, Lanes::Four)},
                                  {"store", store}});
    }
    own.Declare(kernel, reduction.vector);
    kernel.Main(
        kReduce,
        {{"start", reduction.start},
         {"join", reduction.join},
         {"size", own.size},
         {"read", isFirst ? kernel.Reader(operation.Input(), lines.lanes) : kernel.Reader(*parts, Lanes::Four)},
         {"index", isFirst ? lines.AddIndexer(kernel)
                           : kernel.AddFunction("(line: u32, k: u32) -> u32 { return 4u * (k * $lines + line); }",
                                                {{"lines", lines.count}})},
         {"total", own.AddTotal(kernel, reduction.vector, reduction.join, lines.lanes, isFirst && lines.Folds())},
         {"store", store}});
  };
  planner.Dispatch(teams.grid, [&](Kernel& kernel) { emit(kernel, teams, true); });
  if (parts == nullptr) return;
  const Teams second = Teams::For(lines.count, teams.parts, /*areRows=*/false);
  planner.Dispatch(teams.IfCut(second.grid), [&](Kernel& kernel) { emit(kernel, second, false); });
}

/// A sum of narrower integers would have to wrap before a chain reads it, and one of wider ones may not fit.
bool Supports(const Operation& operation) {
  const DataType type = operation.InputType();
  const ReduceOperation function = FunctionOf(operation);
  if (IsFloat(type)) return true;
  return type == DataType::Int32 ? function != Mean : SizeOf(type) < 4 && (function == Max || function == Min);
}

/// kOpen if it is not known.
int64_t LengthOf(const Operation& operation) {
  if (!IsKnown(operation.As<ReduceDescriptor>().axes)) return kOpen;
  const std::vector<bool> isReduced = ReducedAxes(operation);
  Shape shape = operation.InputShape();
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = isReduced[axis] ? shape[axis] : 1;
  return Volume(shape);
}

bool IsShort(const Operation& operation) {
  const int64_t length = LengthOf(operation);
  return Supports(operation) && length != kOpen && length <= kLongestFormula;
}

/// The optimizer has made a Reduce of any such average.
bool PoolsWholeImage(const Operation& operation) {
  const auto coversInput = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.input != kOpen && axis.kernel >= axis.input + axis.before && axis.dilation == 1;
  };
  return operation.As<PoolingDescriptor>().function == PoolingFunction::Max && Supports(operation) &&
         std::ranges::all_of(WindowOf(operation), coversInput) &&
         Volume(operation.InputShape(), 1, operation.InputShape().size() - 1) > kLongestFormula;
}

}  // namespace

extern const Operator kShortReduceOperator = {
    .supports = IsShort, .define = Define, .plan = Plan, .countSteps = [](const Operation& operation) {
      return static_cast<double>(LengthOf(operation));
    }};
extern const Operator kReduceOperator = {.supports = Supports, .plan = Plan, .extraBindings = 1};
extern const Operator kGlobalPoolingOperator = {.supports = PoolsWholeImage, .plan = Plan, .extraBindings = 1};

}  // namespace weft::gpu
