#include "backends/gpu/operators/products/sides.h"

#include "base/shape.h"
#include "layers/product_weights.h"
#include "optimizer/quantized/quantized.h"

namespace weft::gpu {
namespace {

// A formula must not be asked for an element that it doesn't have, since a Gather would report the index that it found
// there. So what is past the end reads the last element. That needs no branch either, and dozens of those keep loads
// apart and are slow to compile.

constexpr const char* kLocateAlong = R"((i: u32, line: u32) -> vec3u {
  return vec3u($start + min(line, $lines - 1u) * $lineStride, 0u, 0u);
})";
constexpr const char* kReadAlong = R"((place: vec3u, k: u32) -> $vector {
  let inside = select(min(k, $depth - 1u), k, $isWhole);
  return select($vector(), $read(place.x + inside * $depthStride), inside == k);
})";

/// The index at the depth 0, which of four steps this line takes, and how many columns follow the first.
constexpr const char* kLocateAcross = R"((i: u32, line: u32) -> vec3u {
  let column = min(line / 4u, ($lines - 1u) / 4u) * 4u;
  return vec3u($start + column, line % 4u, $lines - 1u - column);
})";
constexpr const char* kLoadAcross = R"((place: vec3u, quad: u32) -> $vector {
  let k = 4u * quad + place.y;
  let inside = select(min(k, $depth - 1u), k, $isWhole);
  let i = place.x + inside * $depthStride;
  let at = i + min(vec3u(1u, 2u, 3u), place.zzz);
  return select($vector(), $result, inside == k);
})";
constexpr const char* kFourColumns = "vec4($read(i).x, $read(at.x).x, $read(at.y).x, $read(at.z).x)";

constexpr const char* kFourSteps = R"((place: $place, quad: u32) -> $vector {
  let k = 4u * quad;
  return vec4($read(place, k).x, $read(place, k + 1u).x, $read(place, k + 2u).x, $read(place, k + 3u).x);
})";

constexpr const char* kLocateQuantized = R"((batch: u32, line: u32) -> QuantizedPlace {
  let columns = select(vec4u(line), vec4u(0u, 1u, 2u, 3u) + line / 4u * 4u, $isAcross);
  let c = min(columns, vec4u($columns - 1u));
  return QuantizedPlace($locate(batch, line), $zeroPoint, $scale);
})";
constexpr const char* kLoadQuantized = R"((place: QuantizedPlace, quad: u32) -> $vector {
  let weights = $vector($load(place.bytes, quad) - place.zeroPoint) * place.scale;
  let k = 4u * quad + select(vec4u(0u, 1u, 2u, 3u), place.bytes.yyyy, $isAcross);
  return select(weights, $vector(), (k >= vec4u($depth)) & vec4(!$isWhole));
})";

/// An expression for a scale or a zero point at the columns `c`.
std::string ParameterAt(Kernel& kernel, const Operation& product, size_t slot, std::string otherwise) {
  if (!product.Has(slot)) return otherwise;
  const Tensor& parameter = product.Input(slot);
  return kernel.Fill(
      parameter.info.ElementCount() == 1 ? "$read(0u)" : "vec4($read(c.x).x, $read(c.y).x, $read(c.z).x, $read(c.w).x)",
      {{"read", kernel.Reader(parameter, Lanes::One)}});
}

}  // namespace

std::string DefineQuads(Kernel& kernel, const char* place, DataType type, const std::string& read, Lanes lanes) {
  return kernel.AddFunction(
      lanes == Lanes::Four ? "(place: $place, quad: u32) -> $vector { return $read(place, 4u * quad); }" : kFourSteps,
      {{"place", place}, {"vector", VectorOf(type)}, {"read", read}});
}

Side DefineAlong(Kernel& kernel, const Tensor& tensor, const Matrix& matrix) {
  const bool isWhole = matrix.depth.IsMultipleOf(4);
  const Lanes lanes = FourIf(isWhole && matrix.depthStride.Is(1));
  const std::string read = kernel.AddFunction(kReadAlong, {{"vector", VectorOf(tensor.info.type)},
                                                           {"isWhole", isWhole},
                                                           {"depth", matrix.depth},
                                                           {"depthStride", matrix.depthStride},
                                                           {"read", kernel.Reader(tensor, lanes)}});
  return {kernel.AddFunction(kLocateAlong,
                             {{"start", matrix.start}, {"lines", matrix.lines}, {"lineStride", matrix.lineStride}}),
          DefineQuads(kernel, "vec3u", tensor.info.type, read, lanes)};
}

Side DefineAcross(Kernel& kernel, const Tensor& tensor, const Matrix& matrix) {
  const Lanes lanes = FourIf(matrix.lines.IsMultipleOf(4));
  const std::string result =
      kernel.Fill(lanes == Lanes::Four ? "$read(i)" : kFourColumns, {{"read", kernel.Reader(tensor, lanes)}});
  return {kernel.AddFunction(kLocateAcross, {{"start", matrix.start}, {"lines", matrix.lines}}),
          kernel.AddFunction(kLoadAcross, {{"vector", VectorOf(tensor.info.type)},
                                           {"isWhole", matrix.depth.IsMultipleOf(4)},
                                           {"depth", matrix.depth},
                                           {"depthStride", matrix.depthStride},
                                           {"result", result}})};
}

std::string DefineDenseResults(Kernel& kernel, const Product& product) {
  return kernel.AddFunction("(batch: u32, row: u32) -> u32 { return (batch * $rows + row) * $columns; }",
                            {{"rows", product.rows}, {"columns", product.columns}});
}

bool CanMultiply(const Operation& product) {
  if (SizeOf(product.InputType()) == 8) return false;
  const Shape& weights = product.InputShape(1);
  const auto* convolution = product.descriptor.If<ConvolutionDescriptor>();
  const bool isOneMatrix = convolution != nullptr ? convolution->groups == 1 : weights.size() == 2;
  for (const size_t slot : {kWeightScale, kWeightZeroPoint}) {
    if (!product.Has(slot)) continue;
    const Shape& shape = product.InputShape(slot);
    if (!isOneMatrix || !product.Input(slot).info.IsFixed()) return false;
    const size_t axesFromOutputs = weights.size() - OutputAxisOfWeights(*product.layer);
    if (Volume(shape) != (shape.size() >= axesFromOutputs ? shape[shape.size() - axesFromOutputs] : 1)) return false;
  }
  return true;
}

bool MultipliesBytes(const Operation& product) {
  const auto isSmall = [&](size_t slot) {
    if (IsByte(product.InputType(slot))) return true;
    return IntegerBounds{-UINT8_MAX, UINT8_MAX}.Contains(
        IsConstant(product, slot) ? BoundsOf(product.Input(slot)) : FindBounds(product.layer->GetSource(slot)));
  };
  return IsIntegerProduct(product) && isSmall(0) && isSmall(1);
}

Side Dequantize(Kernel& kernel, const Operation& operation, const Product& product, Side weights) {
  if (!operation.Has(kWeightScale) && !operation.Has(kWeightZeroPoint)) return weights;
  const char* vector = VectorOf(operation.Output().info.type);
  kernel.Add("struct QuantizedPlace { bytes: vec3u, zeroPoint: vec4i, scale: $vector }\n", {{"vector", vector}});
  return {kernel.AddFunction(kLocateQuantized,
                             {{"isAcross", product.areWeightsAcross},
                              {"columns", product.columns},
                              {"locate", weights.locate},
                              {"zeroPoint", ParameterAt(kernel, operation, kWeightZeroPoint, "vec4i()")},
                              {"scale", ParameterAt(kernel, operation, kWeightScale, vector + std::string("(1)"))}}),
          kernel.AddFunction(kLoadQuantized, {{"vector", vector},
                                              {"load", weights.load},
                                              {"isAcross", product.areWeightsAcross},
                                              {"depth", product.depth},
                                              {"isWhole", product.depth.IsMultipleOf(4)}})};
}

}  // namespace weft::gpu
