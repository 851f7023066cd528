#include <cstring>

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/indexing.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) { RequireIntegers(operation, 1); }

void InferShapes(Operation& operation) {
  const auto& scatter = operation.As<ScatterDescriptor>();
  const TensorInfo expected = IndexedInfo(operation, scatter.indexing, scatter.axis);
  Require(MayBeEqual(expected, operation.Input(2).info), "the updates must be ", expected, ", but are ",
          operation.Input(2).info);
  KeepShape(operation);
}

void Replace(const Operation& operation, const IndexedSlices& slices) {
  const size_t size = SizeOf(operation.InputType());
  std::byte* output = operation.Output().Data();
  const std::byte* next = operation.Input(2).Data();
  const size_t bytes = slices.length * size;
  for (const size_t start : slices.starts) {
    // A copy of a fixed size needs no call.
    if (bytes == sizeof(float)) {
      std::memcpy(output + (start * size), next, sizeof(float));
    } else {
      CopyBytes(output + (start * size), next, bytes);
    }
    next += bytes;
  }
}

/// Such sums are most of a graph network's work, so they do without the wide types.
void AddFloats(const Operation& operation, const IndexedSlices& slices) {
  float* output = operation.Output().Elements<float>().data();
  const float* next = operation.Input(2).Elements<const float>().data();
  const size_t length = slices.length;
  for (const size_t start : slices.starts) {
    for (size_t i = start; i != start + length; ++i) output[i] += *next++;
  }
}

template <WideNumber T>
T Combine(ScatterOperation operation, T a, T b) {
  if (operation == ScatterOperation::Add) return Add(a, b);
  if (operation == ScatterOperation::Mul) return Multiply(a, b);
  return operation == ScatterOperation::Maximum ? Maximum(a, b) : Minimum(a, b);
}

void Compute(Operation& operation) {
  const auto& scatter = operation.As<ScatterDescriptor>();
  const IndexedSlices slices = FindIndexedSlices(operation, scatter.indexing, scatter.axis);
  const bool addsFloats = scatter.operation == ScatterOperation::Add && operation.InputType() == DataType::Float32;
  if (addsFloats || scatter.operation == ScatterOperation::Replace) {
    CopyBytes(operation.Output().Data(), operation.Input().Data(), operation.Input().info.ByteCount());
    return (addsFloats ? AddFloats : Replace)(operation, slices);
  }
  WithWideType(operation.InputType(), [&]<class T>(T) {
    std::vector<T> values = Read<T>(operation.Input(0));
    const std::vector<T> updates = Read<T>(operation.Input(2));
    auto next = updates.begin();
    for (const size_t start : slices.starts) {
      for (T& value : std::span(values).subspan(start, slices.length))
        value = Combine(scatter.operation, value, *next++);
    }
    Write(operation.Output(), values);
  });
}

}  // namespace

const LayerDefinition kScatterLayer = {
    .inputs = "input, indices, updates", .inferTypes = InferTypes, .inferShapes = InferShapes, .compute = Compute};

}  // namespace weft
