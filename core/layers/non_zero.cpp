#include "base/numbers.h"
#include "graph/operation.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  const TensorInfo& input = operation.Input().info;
  operation.Output().info = {.shape = {kOpen, input.hasRank ? std::ssize(input.shape) : kOpen},
                             .type = DataType::Int64};
}

void Compute(Operation& operation) {
  const Shape& shape = operation.InputShape();
  Ints coordinates;
  int64_t count = 0;
  Indexer at(shape);
  for (const double value : Read<double>(operation.Input())) {
    if (value != 0) {
      coordinates.insert(coordinates.end(), (*at).begin(), (*at).end());
      ++count;
    }
    ++at;
  }
  operation.Output() = MakeTensor({.shape = {count, std::ssize(shape)}, .type = DataType::Int64}, coordinates);
}

}  // namespace

const LayerDefinition kNonZeroLayer = {.inferTypes = InferTypes, .compute = Compute, .allocatesOutputs = true};

}  // namespace weft
