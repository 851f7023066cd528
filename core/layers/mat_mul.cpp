#include "layers/mat_mul.h"

#include "base/numbers.h"
#include "layers/elementwise.h"
#include "layers/product_weights.h"

namespace weft {
namespace {

bool IsFullyConnected(const Operation& operation) { return operation.descriptor.Type() == LayerType::FullyConnected; }

void InferTypes(Operation& operation) { InferProductTypes(operation, RequireSameTypes); }

void InferShapes(Operation& operation) {
  const MatrixProduct product = MatrixProductOf(operation);
  Shape shape = product.batch;
  if (operation.InputShape(0).size() > 1) shape.push_back(product.rows);
  if (operation.InputShape(1).size() > 1) shape.push_back(product.columns);
  operation.SetShape(std::move(shape));
  RequireFitsOutput(operation, 2);
  CheckWeightParameters(operation);
}

/// Loading folds products of whole weight matrices, and an engine swaps in optimized code only between calls.
template <WideNumber T>
[[gnu::noinline]] void AddScaledRow(T factor, const T* row, size_t stride, std::span<T> sums) {
  size_t i = 0;
  if constexpr (std::same_as<T, double>) {
    constexpr size_t kCount = 8;
    using Few [[gnu::aligned(1), gnu::may_alias]] = double __attribute__((vector_size(kCount * sizeof(double))));
    for (; stride == 1 && i + kCount <= sums.size(); i += kCount)
      *reinterpret_cast<Few*>(&sums[i]) += factor * *reinterpret_cast<const Few*>(row + i);
  }
  for (; i < sums.size(); ++i) sums[i] = Add(sums[i], Multiply(factor, row[i * stride]));
}

template <WideNumber T>
void MultiplyMatrices(const MatrixProduct& product, const T* a, const T* b, T* result) {
  const auto rows = static_cast<size_t>(product.rows);
  const auto depth = static_cast<size_t>(product.depth);
  const auto columns = static_cast<size_t>(product.columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t k = 0; k < depth; ++k) {
      AddScaledRow(a[product.transposeA ? (k * rows) + row : (row * depth) + k],
                   b + (product.transposeB ? k : k * columns), product.transposeB ? depth : 1,
                   std::span(result + (row * columns), columns));
    }
  }
}

void Compute(Operation& operation) {
  const MatrixProduct product = MatrixProductOf(operation);
  const LoopNest loops = product.BatchLoops();
  WithWideType(operation.InputType(), [&]<class T>(T) {
    const std::vector<T> a = Read<T>(operation.Input(0));
    const std::vector<T> b = [&] {
      if constexpr (std::same_as<T, double>) return ReadWeights(operation);
      if (!HasNarrowWeights(operation)) return Read<T>(operation.Input(1));
      const Reals weights = ReadWeights(operation);
      return std::vector<T>(weights.begin(), weights.end());
    }();
    std::vector<T> output = operation.Has(2) ? ReadBroadcast<T>(operation.Input(2), operation.OutputShape())
                                             : std::vector<T>(operation.Output().info.ElementCount());
    T* result = output.data();
    for (Indexer at(loops.sizes); at; ++at, result += product.rows * product.columns) {
      MultiplyMatrices(product, a.data() + (Dot(*at, loops.strides[0]) * product.rows * product.depth),
                       b.data() + (Dot(*at, loops.strides[1]) * product.depth * product.columns), result);
    }
    Write(operation.Output(), output);
  });
}

int64_t CountMultiplyAdds(const Operation& operation) {
  return Volume(operation.OutputShape()) * MatrixProductOf(operation).depth;
}

}  // namespace

LoopNest MatrixProduct::BatchLoops() const {
  return {.sizes = batch,
          .strides = {BroadcastStrides(batchOfA, batch.size()), BroadcastStrides(batchOfB, batch.size())}};
}

MatrixProduct MatrixProductOf(const Operation& operation) {
  Shape a = operation.InputShape(0);
  Shape b = operation.InputShape(1);
  MatMulDescriptor flags{.transposeB = true};
  if (IsFullyConnected(operation)) {
    Require(a.size() >= 2 && b.size() == 2, "the input must be [batch, ...] and the weights [outputs, features], but ",
            "they are ", operation.Input(0).info, " and ", operation.Input(1).info);
    a = {a[0], Volume(a, 1)};
  } else {
    Require(!a.empty() && !b.empty(), "a scalar is not a matrix");
    flags = operation.As<MatMulDescriptor>();
    flags = {.transposeA = flags.transposeA && a.size() > 1, .transposeB = flags.transposeB && b.size() > 1};
    if (a.size() == 1) a.insert(a.begin(), 1);
    if (b.size() == 1) b.push_back(1);
  }
  if (flags.transposeA) std::swap(a.end()[-1], a.end()[-2]);
  if (flags.transposeB) std::swap(b.end()[-1], b.end()[-2]);
  Require(MayBeEqual(a.end()[-1], b.end()[-2]), operation.Input(0).info, " and ", operation.Input(1).info,
          " can't be multiplied: ", a.end()[-1], " is not ", b.end()[-2]);
  MatrixProduct product{.rows = a.end()[-2],
                        .depth = MergeSizes(a.end()[-1], b.end()[-2]),
                        .columns = b.end()[-1],
                        .transposeA = flags.transposeA,
                        .transposeB = flags.transposeB,
                        .batchOfA = Shape(a.begin(), a.end() - 2),
                        .batchOfB = Shape(b.begin(), b.end() - 2)};
  product.batch = BroadcastShapes(product.batchOfA, product.batchOfB);
  return product;
}

const LayerDefinition kMatMulLayer = {.inputs = "a, b, bias?, weightScale?, weightZeroPoint?",
                                      .inferTypes = InferTypes,
                                      .inferShapes = InferShapes,
                                      .compute = Compute,
                                      .countMultiplyAdds = CountMultiplyAdds};
const LayerDefinition kFullyConnectedLayer = {.inputs = "input, weights, bias?, weightScale?, weightZeroPoint?",
                                              .inferTypes = InferTypes,
                                              .inferShapes = InferShapes,
                                              .compute = Compute,
                                              .countMultiplyAdds = CountMultiplyAdds};

}  // namespace weft
