#include <chrono>

#include "graph/operation.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { operation.Output().info.type = DataType::Float32; }

void Compute(Operation& operation) {
  // Knuth's MMIX generator. Only its top bits are used, since the low ones have short periods.
  thread_local auto state = static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  for (float& value : operation.Output().Elements<float>()) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    value = static_cast<float>((state >> 40U) | 1U) * 0x1p-24F;
  }
}

}  // namespace

const LayerDefinition kRandomLayer = {
    .inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute, .hasEffects = true};

}  // namespace weft
