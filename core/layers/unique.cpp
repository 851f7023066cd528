#include <algorithm>

#include "base/numbers.h"
#include "graph/operation.h"
#include "layers/ordering.h"

namespace weft {
namespace {

constexpr size_t kOutputs = 4;

void InferTypes(Operation& operation) {
  for (size_t i = 1; i < kOutputs; ++i) operation.Output(i).info = {.shape = {kOpen}, .type = DataType::Int64};
}

void InferShapes(Operation& operation) {
  Shape shape = operation.InputShape();
  Require(!shape.empty(), "a scalar has no slices");
  shape[0] = kOpen;
  operation.SetShape(std::move(shape));
}

/// The positions of the slices, grouped by value.
std::vector<Ints> GroupSlices(const Tensor& input) {
  const std::vector<uint64_t> keys = SortKeysOf(input);
  const auto count = static_cast<size_t>(input.info.shape[0]);
  const auto slice = [&](size_t i) { return std::span(keys).subspan(i * (keys.size() / count), keys.size() / count); };
  const auto isBefore = [&](size_t a, size_t b) { return std::ranges::lexicographical_compare(slice(a), slice(b)); };
  std::vector<Ints> groups;
  for (const size_t position : SortedPositions(count, count, isBefore)) {
    if (groups.empty() || isBefore(static_cast<size_t>(groups.back()[0]), position)) groups.emplace_back();
    groups.back().push_back(static_cast<int64_t>(position));
  }
  return groups;
}

void Compute(Operation& operation) {
  const Tensor& input = operation.Input();
  const std::vector<Ints> groups = GroupSlices(input);
  const bool isSorted = operation.As<UniqueDescriptor>().sorted;
  const auto isBefore = [&](size_t a, size_t b) { return !isSorted && groups[a][0] < groups[b][0]; };
  Tensor& output = operation.Output();
  output.info = input.info;
  output.info.shape[0] = std::ssize(groups);
  output.Allocate();
  const size_t bytes = static_cast<size_t>(Volume(input.info.shape, 1)) * SizeOf(input.info.type);
  Ints firsts;
  Ints inverse(static_cast<size_t>(input.info.shape[0]));
  Ints counts;
  for (const size_t index : SortedPositions(groups.size(), groups.size(), isBefore)) {
    const Ints& group = groups[index];
    CopyBytes(output.Data() + (firsts.size() * bytes), input.Data() + (static_cast<size_t>(group[0]) * bytes), bytes);
    for (const int64_t position : group) inverse[static_cast<size_t>(position)] = std::ssize(firsts);
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  size_t next = 1;
  for (const Ints* list : {&firsts, &inverse, &counts}) {
    operation.Output(next++) = MakeTensor({.shape = {std::ssize(*list)}, .type = DataType::Int64}, *list);
  }
}

}  // namespace

const LayerDefinition kUniqueLayer = {.countOutputs = [](const Descriptor&) { return kOutputs; },
                                      .inferTypes = InferTypes,
                                      .inferShapes = InferShapes,
                                      .compute = Compute,
                                      .allocatesOutputs = true};

}  // namespace weft
