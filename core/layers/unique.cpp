#include <algorithm>
#include <numeric>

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
  const size_t width = count == 0 ? 0 : keys.size() / count;
  const auto slice = [&](size_t i) { return std::span(keys).subspan(i * width, width); };
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  // Stable sorts by each element, from the last to the first, leave the slices in order.
  std::vector<uint64_t> column(count);
  std::vector<Ranked> ranked;
  for (size_t element = width; element-- > 0;) {
    for (size_t i = 0; i < count; ++i) column[i] = slice(order[i])[element];
    RankKeys(column.data(), count, 1, count, ranked);
    for (Ranked& each : ranked) each.position = order[each.position];
    for (size_t i = 0; i < count; ++i) order[i] = ranked[i].position;
  }
  std::vector<Ints> groups;
  for (size_t i = 0; i < count; ++i) {
    if (i == 0 || !std::ranges::equal(slice(order[i - 1]), slice(order[i]))) groups.emplace_back();
    groups.back().push_back(static_cast<int64_t>(order[i]));
  }
  return groups;
}

void Compute(Operation& operation) {
  const Tensor& input = operation.Input();
  const std::vector<Ints> groups = GroupSlices(input);
  const bool isSorted = operation.As<UniqueDescriptor>().sorted;
  std::vector<uint64_t> keys;
  for (const Ints& group : groups) keys.push_back(isSorted ? 0 : static_cast<uint64_t>(group[0]));
  std::vector<Ranked> order;
  RankKeys(keys.data(), keys.size(), 1, keys.size(), order);
  Tensor& output = operation.Output();
  output.info = input.info;
  output.info.shape[0] = std::ssize(groups);
  output.Allocate();
  const size_t bytes = static_cast<size_t>(Volume(input.info.shape, 1)) * SizeOf(input.info.type);
  Ints firsts;
  Ints inverse(static_cast<size_t>(input.info.shape[0]));
  Ints counts;
  for (const auto& [key, index] : order) {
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
