#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  RequireBools(operation, 0);
  Require(operation.InputType(1) == operation.InputType(2), "a and b must have one type, but are ",
          operation.InputType(1), " and ", operation.InputType(2));
  operation.Output().info.type = operation.InputType(1);
}

template <class Element>
void SelectElements(const Operation& operation) {
  ForEachBroadcastRow(operation, [&](BroadcastRow row) {
    const std::byte* condition = operation.Input(0).Data();
    const auto* a = reinterpret_cast<const Element*>(operation.Input(1).Data());
    const auto* b = reinterpret_cast<const Element*>(operation.Input(2).Data());
    Element* results = reinterpret_cast<Element*>(operation.Output().Data()) + row.output;
    for (size_t i = 0; i < row.length; ++i) {
      results[i] = condition[row.At(0, i)] != std::byte{0} ? a[row.At(1, i)] : b[row.At(2, i)];
    }
  });
}

void Compute(Operation& operation) {
  const size_t size = SizeOf(operation.InputType(1));
  if (size == 1) return SelectElements<uint8_t>(operation);
  if (size == 2) return SelectElements<uint16_t>(operation);
  if (size == 4) return SelectElements<uint32_t>(operation);
  SelectElements<uint64_t>(operation);
}

}  // namespace

const LayerDefinition kSelectLayer = {
    .inputs = "condition, a, b", .inferTypes = InferTypes, .inferShapes = BroadcastInputs, .compute = Compute};

}  // namespace weft
