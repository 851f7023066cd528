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
  Ints indices = Read<int64_t>(operation.Input(1));
  for (int64_t& index : indices) index = ResolveIndex(index, size);
  if (operation.Output().info.ElementCount() == 0) return;
  const size_t sliceBytes = static_cast<size_t>(Volume(shape, axis + 1)) * SizeOf(operation.InputType());
  std::byte* next = operation.Output().Data();
  for (int64_t outer = 0, count = Volume(shape, 0, axis); outer < count; ++outer) {
    for (const int64_t index : indices) {
      CopyBytes(next, operation.Input().Data() + (static_cast<size_t>((outer * size) + index) * sliceBytes),
                sliceBytes);
      next += sliceBytes;
    }
  }
}

}  // namespace

const LayerDefinition kGatherLayer = {
    .inputs = "input, indices", .inferTypes = InferTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
