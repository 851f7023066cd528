#include "layers/pooling.h"

#include <limits>

#include "base/numbers.h"
#include "layers/quantize.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  if (operation.As<PoolingDescriptor>().function != PoolingFunction::Max) RequireSameFloatTypes(operation);
}

void InferShapes(Operation& operation) {
  const Window window = WindowOf(operation);
  const Shape& input = operation.InputShape();
  operation.SetShape(ImageShape(input.front(), window, &WindowAxis::output, input.back()));
}

template <WideNumber T>
void PoolAs(const Operation& operation) {
  const auto& pooling = operation.As<PoolingDescriptor>();
  const bool isMax = pooling.function == PoolingFunction::Max;
  const Window window = WindowOf(operation);
  const std::vector<T> input = Read<T>(operation.Input());
  const auto lowest = static_cast<T>(std::floating_point<T> ? -std::numeric_limits<double>::infinity()
                                                            : BoundsOf(operation.InputType()).min);
  std::vector<T> output(operation.Output().info.ElementCount());
  const auto batches = static_cast<size_t>(operation.InputShape().front());
  const auto channels = static_cast<size_t>(operation.InputShape().back());

  size_t center = 0;
  for (Indexer at(OutputSizes(window)); at; ++at, ++center) {
    const std::vector<WindowTap> taps = TapsInside(window, *at);
    double cells = 1;
    for (size_t i = 0; i < window.size(); ++i) {
      cells *= static_cast<double>(CountAveragedCells(window[i], at[i], pooling.countPadding));
    }
    for (size_t batch = 0; batch < batches; ++batch) {
      for (size_t c = 0; c < channels; ++c) {
        T result = isMax ? lowest : 0;
        for (const WindowTap& tap : taps) {
          const T value = input[(batch * (input.size() / batches)) + (tap.pixel * channels) + c];
          if (isMax) {
            result = Maximum(result, value);
          } else if constexpr (std::floating_point<T>) {
            result += value;
          }
        }
        if constexpr (std::floating_point<T>) result /= isMax ? 1 : std::max(cells, 1.0);
        output[(batch * (output.size() / batches)) + (center * channels) + c] = result;
      }
    }
  }
  Write(operation.Output(), output);
}

void Compute(Operation& operation) {
  WithWideType(operation.InputType(), [&]<class T>(T) { PoolAs<T>(operation); });
}

int64_t CountTaps(const Operation& operation) {
  int64_t taps = Volume(operation.OutputShape());
  for (const WindowAxis& axis : WindowOf(operation)) taps *= std::max<int64_t>(std::min(axis.kernel, axis.input), 1);
  return taps;
}

}  // namespace

int64_t CountAveragedCells(const WindowAxis& axis, int64_t output, bool countPadding) {
  if (countPadding) return axis.CountTapsBefore(output, axis.input + axis.after);
  return axis.CountTapsBefore(output, axis.input) - axis.CountTapsBefore(output, 0);
}

bool HasPixelsOfWholeWords(const TensorInfo& image) {
  return (IsByte(image.type) || image.type == DataType::Int16) && !image.shape.empty() && image.shape.back() != kOpen &&
         image.shape.back() % (IsByte(image.type) ? 4 : 2) == 0;
}

const LayerDefinition kPoolingLayer = {
    .inferTypes = InferTypes, .inferShapes = InferShapes, .compute = Compute, .countExtraWork = CountTaps};

}  // namespace weft
