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
  const Ints strides = StridesOf(shape);
  const Reals values = Read<double>(operation.Input());
  // Each position is written, and then kept or not: a branch here would be a guess.
  std::vector<uint32_t> positions(values.size());
  size_t count = 0;
  for (uint32_t i = 0; i < values.size(); ++i) {
    positions[count] = i;
    count += values[i] != 0 ? 1 : 0;
  }
  Tensor& output = operation.Output();
  output.info = {.shape = {static_cast<int64_t>(count), std::ssize(shape)}, .type = DataType::Int64};
  output.Allocate();
  int64_t* next = output.Elements<int64_t>().data();
  for (uint32_t position : std::span(positions).first(count)) {
    for (const int64_t stride : strides) {
      const uint32_t index = stride == 1 ? position : position / static_cast<uint32_t>(stride);
      position -= index * static_cast<uint32_t>(stride);
      *next++ = index;
    }
  }
}

}  // namespace

const LayerDefinition kNonZeroLayer = {.inferTypes = InferTypes, .compute = Compute, .allocatesOutputs = true};

}  // namespace weft
