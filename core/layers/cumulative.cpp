#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/lines.h"

namespace weft {
namespace {

void InferShapes(Operation& operation) {
  const int64_t axis = operation.As<CumulativeDescriptor>().axis;
  if (axis != kUnknown) ResolveAxis(axis, operation.InputShape().size());
  KeepShape(operation);
}

void Compute(Operation& operation) {
  const auto& cumulative = operation.As<CumulativeDescriptor>();
  const size_t axis = ResolveAxis(cumulative.axis, operation.InputShape().size());
  const Lines lines(operation.InputShape(), axis, axis + 1);
  const bool isSum = cumulative.operation == CumulativeOperation::Sum;
  WithWideType(operation.InputType(), [&]<class T>(T) {
    std::vector<T> values = Read<T>(operation.Input());
    for (int64_t line = 0; line < lines.Count(); ++line) {
      T total = isSum ? 0 : 1;
      for (int64_t i = 0; i < lines.length; ++i) {
        T& value = values[lines.At(line, cumulative.reverse ? lines.length - 1 - i : i)];
        const T before = std::exchange(total, isSum ? Add(total, value) : Multiply(total, value));
        value = cumulative.exclusive ? before : total;
      }
    }
    Write(operation.Output(), values);
  });
}

}  // namespace

const LayerDefinition kCumulativeLayer = {.inputs = "input, axis?", .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
