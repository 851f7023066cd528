#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  RequireSameTypes(operation);
  operation.Output().info.type = DataType::Bool;
}

void Compute(Operation& operation) {
  using enum ComparisonOperation;
  const ComparisonOperation function = operation.As<ComparisonDescriptor>().operation;
  // NotEqual is the opposite of Equal, and not "less or greater", which a NaN fails too.
  const bool isNegated = function == NotEqual;
  const bool ifLess = function == Less || function == LessOrEqual;
  const bool ifGreater = function == Greater || function == GreaterOrEqual;
  const bool ifEqual = function != Less && function != Greater;
  WithWideType(operation.InputType(), [&]<class T>(T) {
    const std::vector<T> a = Read<T>(operation.Input(0));
    const std::vector<T> b = Read<T>(operation.Input(1));
    ForEachBroadcastRow(
        operation, [=, a = a.data(), b = b.data(), output = operation.Output().Data()](BroadcastRow row) {
          bool* results = reinterpret_cast<bool*>(output) + row.output;
          for (size_t i = 0; i < row.length; ++i) {
            const T x = a[row.At(0, i)];
            const T y = b[row.At(1, i)];
            results[i] = ((ifLess && x < y) || (ifEqual && x == y) || (ifGreater && x > y)) != isNegated;
          }
        });
  });
}

}  // namespace

const LayerDefinition kComparisonLayer = {
    .inputs = "a, b", .inferTypes = InferTypes, .inferShapes = BroadcastInputs, .compute = Compute};

}  // namespace weft
