// Gather, GatherNd and Scatter. All are formulas: each element of the result looks up where it comes from.
#include <array>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/strided.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

/// A Scatter's element goes through all the indices that could name it, so that repeated ones count in order.
constexpr double kMostScatterSteps = 1 << 26;

// Indices past the end must not be checked.
constexpr const char* kGather = R"((i: u32) -> $vector {
  var value: $vector;
  if (i < $count) {
    let slice = i / $inner;
    let position = $resolve($indices(slice % $picks).x, $size);
    value = $read((slice / $picks * $size + position) * $inner + i % $inner);
  }
  return value;
})";

constexpr const char* kGatherNd = R"((i: u32) -> $vector {
  var value: $vector;
  if (i < $count) { value = $read($locate(i / $length) + i % $length); }
  return value;
})";

constexpr const char* kScatter = R"((i: u32) -> $vector {
  var value = $read(i);
  let within = i % $length;
  if (i < $count) {
    $candidates {
      if ($locate(slice) == i - within) {
        let update = $updates(slice * $length + within);
        value = $combine;
      }
    }
  }
  return value;
})";

bool CanIndex(const Operation& operation) {
  return IsReadExactly(*operation.layer->GetSource(0)) && operation.InputType(1) != DataType::Uint32;
}

std::string DefineGather(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const Sizes input = kernel.SizesOf(operation.Input());
  const size_t axis = ResolveAxis(operation.As<GatherDescriptor>().axis, input.size());
  const Size inner = Volume(input, axis + 1);
  if (lanes == Lanes::Four && !inner.IsMultipleOf(4)) return {};
  return kernel.AddFunction(kGather, {{"vector", VectorOf(operation.InputType())},
                                      {"count", Volume(kernel.SizesOf(operation.Output()))},
                                      {"inner", inner},
                                      {"size", input[axis]},
                                      {"picks", Volume(kernel.SizesOf(operation.Input(1)))},
                                      {"resolve", kernel.IndexResolver(operation)},
                                      {"indices", kernel.Reader(operation.Input(1), Lanes::One)},
                                      {"read", kernel.Reader(operation.Input(), lanes)}});
}

/// As IndexedSlices, for a shader.
struct Slices {
  Slices(const Kernel& kernel, const Operation& layer, Indexing way, int64_t givenAxis)
      : operation(&layer),
        indexing(way),
        input(kernel.SizesOf(layer.Input())),
        indices(kernel.SizesOf(layer.Input(1))),
        axis(ResolveAxis(givenAxis, input.size())) {}

  size_t EndAxis() const { return axis + static_cast<size_t>(indices.back().Now()); }
  Size Length() const { return indexing == Indexing::AlongAxis ? 1 : Volume(input, EndAxis()); }
  Size CountPerBatch() const { return Volume(indices, axis, indices.size() - 1); }

  /// `(i: u32) -> u32`: where slice `i` starts in the input.
  std::string AddLocator(Kernel& kernel) const {
    const std::string resolve = kernel.IndexResolver(*operation);
    const std::string read = kernel.Reader(operation->Input(1), Lanes::One);
    if (indexing == Indexing::AlongAxis) {
      Strided others{indices, StridesOf(input)};
      const Size stride = std::exchange(others.strides[axis], 0);
      return kernel.AddFunction("(i: u32) -> u32 { return $others + $resolve($read(i).x, $size) * $stride; }",
                                {{"others", others.IndexOf(kernel)},
                                 {"resolve", resolve},
                                 {"read", read},
                                 {"size", input[axis]},
                                 {"stride", stride}});
    }
    std::string steps;
    for (size_t each = axis; each < EndAxis(); ++each) {
      steps += kernel.Fill("slice = slice * $size + $resolve($read(i * $depth + $place).x, $size);",
                           {{"size", input[each]},
                            {"resolve", resolve},
                            {"read", read},
                            {"depth", indices.back()},
                            {"place", each - axis}});
    }
    return kernel.AddFunction("(i: u32) -> u32 { var slice = i / $perBatch; $steps return slice * $length; }",
                              {{"perBatch", CountPerBatch()}, {"steps", steps}, {"length", Length()}});
  }

  /// The head of a loop over each `slice` that may hold the input's element `i`.
  std::string LoopOverCandidates(Kernel& kernel) const {
    Size count = CountPerBatch();
    Size step = 1;
    std::string first = kernel.Fill("i / $batch * $count", {{"batch", Volume(input, axis)}, {"count", count}});
    if (indexing == Indexing::AlongAxis) {
      // Where the indices are smaller than the input, this leads to other elements, whose places then differ.
      Strided others{input, StridesOf(indices)};
      step = std::exchange(others.strides[axis], 0);
      count = indices[axis];
      first = others.IndexOf(kernel);
    }
    return kernel.Fill("let first = $first; for (var slice = first; slice < min(first + $span, $all); slice += $step)",
                       {{"first", first},
                        {"span", count * step},
                        {"step", step},
                        {"all", Volume(indices, 0, indices.size() - (indexing == Indexing::AlongAxis ? 0 : 1))}});
  }

  const Operation* operation;
  Indexing indexing;
  Sizes input;
  Sizes indices;
  size_t axis;
};

std::string DefineGatherNd(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& gather = operation.As<GatherNdDescriptor>();
  const Slices slices(kernel, operation, gather.indexing, gather.axis);
  if (lanes == Lanes::Four && !slices.Length().IsMultipleOf(4)) return {};
  return kernel.AddFunction(kGatherNd, {{"vector", VectorOf(operation.InputType())},
                                        {"count", Volume(kernel.SizesOf(operation.Output()))},
                                        {"length", slices.Length()},
                                        {"locate", slices.AddLocator(kernel)},
                                        {"read", kernel.Reader(operation.Input(), lanes)}});
}

double CountCandidates(const Operation& operation) {
  const auto& scatter = operation.As<ScatterDescriptor>();
  const Shape& indices = operation.InputShape(1);
  const size_t axis = ResolveAxis(scatter.axis, operation.InputShape().size());
  return GuessVolume(indices, axis, scatter.indexing == Indexing::AlongAxis ? axis + 1 : indices.size() - 1);
}

bool CanScatter(const Operation& operation) {
  const bool replaces = operation.As<ScatterDescriptor>().operation == ScatterOperation::Replace;
  return CanIndex(operation) && IsReadExactly(*operation.layer->GetSource(2)) &&
         (replaces || operation.InputType() == DataType::Float32) && operation.Input(1).info.IsFixed() &&
         CountCandidates(operation) * GuessVolume(operation.OutputShape()) <= kMostScatterSteps;
}

double CountScatterReads(const Operation& operation, size_t slot) {
  return slot == 1 ? CountCandidates(operation) * CountRepeats(operation, slot) : 1;
}

std::string DefineScatter(Kernel& kernel, const Operation& operation, Lanes lanes) {
  constexpr std::array kCombinations = {"update", "value + update", "value * update", "m_max(value, update)",
                                        "m_min(value, update)"};
  const auto& scatter = operation.As<ScatterDescriptor>();
  const Slices slices(kernel, operation, scatter.indexing, scatter.axis);
  if (lanes == Lanes::Four && !slices.Length().IsMultipleOf(4)) return {};
  const char* combine = kCombinations[static_cast<size_t>(scatter.operation)];
  wgsl::AddMathsFor(kernel, combine);
  return kernel.AddFunction(kScatter, {{"vector", VectorOf(operation.InputType())},
                                       {"count", Volume(slices.input)},
                                       {"length", slices.Length()},
                                       {"candidates", slices.LoopOverCandidates(kernel)},
                                       {"locate", slices.AddLocator(kernel)},
                                       {"read", kernel.Reader(operation.Input(), lanes)},
                                       {"updates", kernel.Reader(operation.Input(2), lanes)},
                                       {"combine", combine}});
}

}  // namespace

extern const Operator kGatherOperator = {.supports = CanIndex,
                                         .acceptsUnknownRank = true,
                                         .define = DefineGather,
                                         .countReads = CountRepeats,
                                         .extraBindings = 1};
extern const Operator kGatherNdOperator = {
    .supports = CanIndex, .define = DefineGatherNd, .countReads = CountRepeats, .extraBindings = 1};
extern const Operator kScatterOperator = {.supports = CanScatter,
                                          .define = DefineScatter,
                                          .countReads = CountScatterReads,
                                          .countSteps = CountCandidates,
                                          .extraBindings = 1};

}  // namespace weft::gpu
