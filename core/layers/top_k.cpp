#include "base/numbers.h"
#include "layers/lines.h"
#include "layers/ordering.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<TopKDescriptor>().axis, operation.InputShape().size());
}

void InferTypes(Operation& operation) { operation.Output(1).info.type = DataType::Int64; }

void InferShapes(Operation& operation) {
  const int64_t k = operation.As<TopKDescriptor>().k;
  Shape shape = operation.InputShape();
  int64_t& size = shape[AxisOf(operation)];
  Require(k == kUnknown || (k >= 0 && (size == kOpen || k <= size)), k, " elements can't be taken from axis ",
          AxisOf(operation), " of ", operation.Input().info);
  size = k == kUnknown ? kOpen : k;
  operation.SetShape(shape, 0);
  operation.SetShape(shape, 1);
}

void Compute(Operation& operation) {
  const size_t axis = AxisOf(operation);
  const Lines from(operation.InputShape(), axis, axis + 1);
  const Lines to(operation.OutputShape(), axis, axis + 1);
  const uint64_t flip = operation.As<TopKDescriptor>().largest ? UINT64_MAX : 0;
  const auto kept = static_cast<size_t>(to.length);
  const auto length = static_cast<size_t>(from.length);
  const bool areFewFloats = operation.InputType() == DataType::Float32 && kept <= kMostShifted;
  const std::vector<uint64_t> keys = areFewFloats ? std::vector<uint64_t>() : SortKeysOf(operation.Input(), flip);
  const size_t size = SizeOf(operation.InputType());
  const auto step = static_cast<size_t>(from.inner);
  const std::span<int64_t> indices = operation.Output(1).Elements<int64_t>();
  const auto* floats = reinterpret_cast<const float*>(operation.Input().Data());
  auto* bestFloats = reinterpret_cast<float*>(operation.Output().Data());
  std::vector<Ranked> best(kept);
  for (size_t line = 0, count = static_cast<size_t>(to.Count()); line < count; ++line) {
    const size_t column = line % step;
    const size_t first = ((line - column) * length) + column;
    if (areFewFloats) {
      RankFloats(floats + first, length, step, flip, best);
    } else {
      RankKeys(keys.data() + first, length, step, kept, best);
    }
    size_t next = ((line - column) * kept) + column;
    for (const auto& [key, index] : best) {
      const size_t source = first + (index * step);
      if (areFewFloats) {
        bestFloats[next] = floats[source];
      } else {
        CopyBytes(operation.Output().Data() + (next * size), operation.Input().Data() + (source * size), size);
      }
      indices[next] = static_cast<int64_t>(index);
      next += step;
    }
  }
}

}  // namespace

const LayerDefinition kTopKLayer = {.inputs = "input, k?",
                                    .countOutputs = [](const Descriptor&) { return size_t{2}; },
                                    .inferTypes = InferTypes,
                                    .inferShapes = InferShapes,
                                    .compute = Compute};

}  // namespace weft
