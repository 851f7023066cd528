#include "base/float16.h"
#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { operation.Output().info.type = operation.As<CastDescriptor>().type; }

void Compute(Operation& operation) {
  const Tensor& input = operation.Input();
  const Tensor& output = operation.Output();
  // Whole models come as float16, so this pair decides their load time.
  if (input.info.type == DataType::Float16 && output.info.type == DataType::Float32) {
    return WidenFloat16(input.Elements<const uint16_t>(), output.Elements<float>().data());
  }
  WithWideType(input.info.type, [&]<class T>(T) { Write(output, Read<T>(input)); });
}

}  // namespace

const LayerDefinition kCastLayer = {.inferTypes = InferTypes, .inferShapes = KeepShape, .compute = Compute};

}  // namespace weft
