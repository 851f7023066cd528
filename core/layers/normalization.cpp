#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/lines.h"

namespace weft {
namespace {

void InferShapes(Operation& operation) {
  const int64_t size = operation.As<NormalizationDescriptor>().size;
  Require(size >= 1, "the size must be at least 1, but is ", size);
  Require(!operation.InputShape().empty(), "a scalar has no channels");
  KeepShape(operation);
}

void Compute(Operation& operation) {
  const auto& normalization = operation.As<NormalizationDescriptor>();
  const Shape& shape = operation.InputShape();
  Reals values = Read<double>(operation.Input());
  TransformLines(values, Lines(shape, shape.size() - 1, shape.size()), [&](Reals& line) {
    const Reals original = line;
    for (int64_t c = 0; c < shape.back(); ++c) {
      const int64_t first = std::max<int64_t>(c - ((normalization.size - 1) / 2), 0);
      const int64_t last = std::min(c + (normalization.size / 2), shape.back() - 1);
      double squares = 0;
      for (int64_t i = first; i <= last; ++i) squares += std::pow(original[static_cast<size_t>(i)], 2);
      line[static_cast<size_t>(c)] /= std::pow(normalization.k + (normalization.alpha * squares), normalization.beta);
    }
  });
  Write(operation.Output(), values);
}

int64_t CountSquares(const Operation& operation) {
  const Shape& shape = operation.InputShape();
  return Volume(shape) * std::min(operation.As<NormalizationDescriptor>().size, shape.back());
}

}  // namespace

const LayerDefinition kNormalizationLayer = {.inferTypes = RequireSameFloatTypes,
                                             .inferShapes = InferShapes,
                                             .compute = Compute,
                                             .countExtraWork = CountSquares};

}  // namespace weft
