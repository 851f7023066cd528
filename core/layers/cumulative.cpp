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

/// The sums down four neighbouring lines.
void SumFourLines(const float* input, float* results, size_t at, size_t step, size_t length, bool isExclusive) {
  using Floats [[gnu::aligned(1), gnu::may_alias]] = float __attribute__((vector_size(4 * sizeof(float))));
  using Doubles = double __attribute__((vector_size(4 * sizeof(double))));
  for (Doubles total{}; length > 0; --length, at += step) {
    const Doubles before = total;
    total += __builtin_convertvector(*reinterpret_cast<const Floats*>(input + at), Doubles);
    *reinterpret_cast<Floats*>(results + at) = __builtin_convertvector(isExclusive ? before : total, Floats);
  }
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
      if constexpr (std::is_same_v<Element, float>) {
        if (isSum && block + inner - line >= 4) {
          SumFourLines(input, results, at, step, length, isExclusive);
          line += 3;
          continue;
        }
      }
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
