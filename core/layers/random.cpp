#include <bit>

#include "base/clock.h"
#include "graph/operation.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { operation.Output().info.type = DataType::Float32; }

/// SplitMix64's scrambling, under which neighbouring numbers give unrelated bits.
uint64_t Mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

void Compute(Operation& operation) {
  thread_local auto unseededPosition = Mix(std::bit_cast<uint64_t>(CalendarMilliseconds() + SteadyMilliseconds()));
  const std::optional<double>& seed = operation.As<RandomDescriptor>().seed;
  const uint64_t start = Mix(std::bit_cast<uint64_t>(seed.value_or(0)));
  uint64_t& position = seed ? operation.numbersDrawn : unseededPosition;
  for (float& value : operation.Output().Elements<float>()) {
    const uint64_t bits = Mix(start + (++position * 0x9E3779B97F4A7C15U));
    value = static_cast<float>((bits >> 40U) | 1U) * 0x1p-24F;
  }
}

}  // namespace

const LayerDefinition kRandomLayer = {
    .inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute, .hasEffects = true};

}  // namespace weft
