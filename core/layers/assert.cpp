#include <algorithm>

#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { RequireBools(operation, 0); }

void Compute(Operation& operation) {
  if (std::ranges::count(operation.Input().Bytes(), std::byte{0}) > 0) {
    Fail(ErrorCode::InvalidInput, operation.As<AssertDescriptor>().message);
  }
}

}  // namespace

const LayerDefinition kAssertLayer = {.inputs = "condition",
                                      .countOutputs = [](const Descriptor&) { return size_t{0}; },
                                      .inferTypes = InferTypes,
                                      .compute = Compute,
                                      .hasEffects = true};

}  // namespace weft
