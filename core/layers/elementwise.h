#pragma once

#include <array>
#include <functional>

#include "graph/operation.h"

namespace weft {

/// For LayerDefinition::inferShapes: the first input's shape.
void KeepShape(Operation& operation);
/// For LayerDefinition::inferShapes: the shape that all inputs broadcast to.
void BroadcastInputs(Operation& operation);

/// Throws unless an optional input, such as a bias, broadcasts to the output without enlarging it.
void RequireFitsOutput(const Operation& operation, size_t input);

/// A run of neighbouring outputs, and where up to three broadcast inputs have their elements for it.
struct BroadcastRow {
  size_t output = 0;
  size_t length = 0;
  std::array<size_t, 3> starts{};
  std::array<size_t, 3> steps{};

  size_t At(size_t input, size_t i) const { return starts[input] + (i * steps[input]); }
};
void ForEachBroadcastRow(const Operation& operation, const std::function<void(BroadcastRow)>& visit);

/// These two throw unless the input has such a type.
void RequireBools(const Operation& operation, size_t input);
void RequireIntegers(const Operation& operation, size_t input);

[[noreturn]] void FailForZeroDivisor();

double Activate(const ActivationDescriptor& activation, double x);
/// With the function's defaults applied.
double AlphaOf(const ActivationDescriptor& activation);
double BetaOf(const ActivationDescriptor& activation);

}  // namespace weft
