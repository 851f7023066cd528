#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/indexing.h"

namespace weft {
namespace {

size_t AxisOf(const Operation& operation) {
  return ResolveAxis(operation.As<GatherDescriptor>().axis, operation.InputShape().size());
}

void InferTypes(Operation& operation) { RequireIntegers(operation, 1); }

void InferShapes(Operation& operation) {
  Shape shape = operation.InputShape();
  const Shape& indices = operation.InputShape(1);
  shape.insert(shape.erase(shape.begin() + static_cast<ptrdiff_t>(AxisOf(operation))), indices.begin(), indices.end());
  operation.SetShape(std::move(shape));
}

void Compute(Operation& operation) {
  const Shape& shape = operation.InputShape();
  const size_t axis = AxisOf(operation);
  const int64_t size = shape[axis];
  const Ints indices = Read<int64_t>(operation.Input(1));
  IndexedSlices slices{std::vector<size_t>(indices.size()), static_cast<size_t>(Volume(shape, axis + 1))};
  size_t* start = slices.starts.data();
  for (const int64_t index : indices) *start++ = static_cast<size_t>(ResolveIndex(index, size)) * slices.length;
  if (operation.Output().info.ElementCount() == 0) return;
  const size_t elementBytes = SizeOf(operation.InputType());
  const std::byte* block = operation.Input().Data();
  std::byte* next = operation.Output().Data();
  for (int64_t left = Volume(shape, 0, axis); left > 0; --left) {
    next = GatherSlices(slices, elementBytes, block, next);
    block += static_cast<size_t>(size) * slices.length * elementBytes;
  }
}

}  // namespace

const LayerDefinition kGatherLayer = {
    .inputs = "input, indices", .inferTypes = InferTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
