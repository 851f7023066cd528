#include "base/numbers.h"
#include "graph/operation.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
    const DataType type = slot == 1 ? DataType::Uint8 : DataType::Float32;
    if (!operation.Has(slot) || (slot == 3 && operation.InputType(slot) == DataType::Uint8)) continue;
    Require(operation.InputType(slot) == type, "the ", SignatureOf(LayerType::BlockMatMul).At(slot).name, " must be ",
            type, ", not ", operation.InputType(slot));
  }
}

void InferShapes(Operation& operation) {
  const auto& descriptor = operation.As<BlockMatMulDescriptor>();
  const int64_t bits = descriptor.bits;
  const int64_t blockSize = descriptor.blockSize;
  Require(bits == 2 || bits == 4 || bits == 8, "a weight must have 2, 4 or 8 bits, not ", bits);
  Require(descriptor.levels.empty() || (descriptor.levels.size() == 16 && bits == 4 && !operation.Has(3)),
          "levels must be 16 numbers, for weights of 4 bits without zero points");
  Require(blockSize >= 16 && blockSize <= INT32_MAX && blockSize % 16 == 0,
          "the size of a block must be a multiple of 16, but is ", blockSize);
  Shape shape = operation.InputShape();
  const Shape& weights = operation.InputShape(1);
  Require(!shape.empty() && operation.Input(1).info.IsFixed() && weights.size() == 3 &&
              weights[2] == blockSize * bits / 8 &&
              (shape.back() == kOpen || weights[1] == DivideRoundingUp(shape.back(), blockSize)),
          "the weights, ", operation.Input(1).info, ", must be [outputs, blocks, ", blockSize * bits / 8,
          "], in blocks that cover the last axis of ", operation.Input().info);
  for (size_t slot = 2; slot < operation.inputs.size(); ++slot) {
    if (!operation.Has(slot)) continue;
    const TensorInfo expected{.shape = Shape(weights.begin(), weights.end() - (slot == 4 ? 2 : 1)),
                              .type = operation.InputType(slot)};
    Require(MayBeEqual(operation.Input(slot).info, expected), "the ", SignatureOf(LayerType::BlockMatMul).At(slot).name,
            " must be ", expected, ", not ", operation.Input(slot).info);
  }
  shape.back() = weights[0];
  operation.SetShape(std::move(shape));
}

void Compute(Operation& operation) {
  const auto& descriptor = operation.As<BlockMatMulDescriptor>();
  const auto blockSize = static_cast<size_t>(descriptor.blockSize);
  const auto bits = static_cast<size_t>(descriptor.bits);
  const size_t perByte = 8 / bits;
  const auto depth = static_cast<size_t>(operation.InputShape().back());
  const auto columns = static_cast<size_t>(operation.InputShape(1)[0]);
  const auto blocks = static_cast<size_t>(operation.InputShape(1)[1]);
  const std::span<const float> input = operation.Input().Elements<const float>();
  const std::span<const uint8_t> packed = operation.Input(1).Elements<const uint8_t>();
  const std::span<float> output = operation.Output().Elements<float>();
  const auto element = [&](size_t slot, size_t index, float otherwise) {
    if (!operation.Has(slot)) return otherwise;
    const std::byte* data = operation.Input(slot).Data();
    if (operation.InputType(slot) == DataType::Uint8) return static_cast<float>(data[index]);
    return reinterpret_cast<const float*>(data)[index];
  };

  Reals weights(depth);
  for (size_t column = 0; column < columns; ++column) {
    for (size_t k = 0; k < depth; ++k) {
      const size_t at = (column * blocks * blockSize) + k;
      const size_t weight = (packed[at / perByte] >> (at % perByte * bits)) & ((1U << bits) - 1);
      const float zeroPoint = element(3, at / blockSize, static_cast<float>(1U << (bits - 1)));
      const float level = descriptor.levels.empty() ? static_cast<float>(weight) - zeroPoint
                                                    : static_cast<float>(descriptor.levels[weight]);
      weights[k] = level * element(2, at / blockSize, 1);
    }
    for (size_t row = 0; row < output.size() / columns; ++row) {
      double sum = element(4, column, 0);
      for (size_t k = 0; k < depth; ++k) sum += input[(row * depth) + k] * weights[k];
      output[(row * columns) + column] = static_cast<float>(sum);
    }
  }
}

int64_t CountMultiplyAdds(const Operation& operation) {
  return Volume(operation.OutputShape()) * operation.InputShape().back();
}

}  // namespace

const LayerDefinition kBlockMatMulLayer = {.inputs = "input, weights, scales, zeroPoints?, bias?",
                                           .inferTypes = InferTypes,
                                           .inferShapes = InferShapes,
                                           .compute = Compute,
                                           .countMultiplyAdds = CountMultiplyAdds};

}  // namespace weft
