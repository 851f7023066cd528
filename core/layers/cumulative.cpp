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

/// The totals are kept in the wide type. The results may go over the input.
template <WideNumber Wide, class Element>
void Accumulate(const CumulativeDescriptor& cumulative, const Lines& lines, const Element* input, Element* results) {
  const bool isSum = cumulative.operation == CumulativeOperation::Sum;
  const bool isExclusive = cumulative.exclusive;
  const auto length = static_cast<size_t>(lines.length);
  const auto inner = static_cast<size_t>(lines.inner);
  const size_t step = cumulative.reverse ? -inner : inner;
  for (size_t block = 0, end = static_cast<size_t>(lines.outer) * length * inner; block < end;
       block += length * inner) {
    for (size_t line = block; line < block + inner; ++line) {
      Wide total = isSum ? 0 : 1;
      size_t at = cumulative.reverse ? line + ((length - 1) * inner) : line;
      for (size_t left = length; left > 0; --left, at += step) {
        const Wide before = total;
        total = isSum ? Add<Wide>(total, input[at]) : Multiply<Wide>(total, input[at]);
        results[at] = static_cast<Element>(isExclusive ? before : total);
      }
    }
  }
}

void Compute(Operation& operation) {
  const auto& cumulative = operation.As<CumulativeDescriptor>();
  const size_t axis = ResolveAxis(cumulative.axis, operation.InputShape().size());
  const Lines lines(operation.InputShape(), axis, axis + 1);
  if (operation.InputType() == DataType::Float32) {
    return Accumulate<double>(cumulative, lines, operation.Input().Elements<const float>().data(),
                              operation.Output().Elements<float>().data());
  }
  WithWideType(operation.InputType(), [&]<class T>(T) {
    std::vector<T> values = Read<T>(operation.Input());
    Accumulate<T>(cumulative, lines, values.data(), values.data());
    Write(operation.Output(), values);
  });
}

}  // namespace

const LayerDefinition kCumulativeLayer = {.inputs = "input, axis?", .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
