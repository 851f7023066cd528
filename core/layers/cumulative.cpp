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
    const auto inner = static_cast<size_t>(lines.inner);
    const auto length = static_cast<size_t>(lines.length);
    std::vector<T> totals(values.empty() ? 0 : inner);
    for (size_t block = 0; block < values.size(); block += length * inner) {
      for (T& total : totals) total = isSum ? 0 : 1;
      for (size_t i = 0; i < length; ++i) {
        T* value = &values[block + ((cumulative.reverse ? length - 1 - i : i) * inner)];
        for (T& total : totals) {
          const T before = total;
          total = isSum ? Add(total, *value) : Multiply(total, *value);
          *value++ = cumulative.exclusive ? before : total;
        }
      }
    }
    Write(operation.Output(), values);
  });
}

}  // namespace

const LayerDefinition kCumulativeLayer = {.inputs = "input, axis?", .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
