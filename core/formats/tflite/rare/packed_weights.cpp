#include "formats/tflite/rare/packed_weights.h"

#include <bit>
#include <cmath>

#include "formats/onnx/packed_integers.h"
#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/parts.h"
#include "formats/tflite/rare/rare_operators.h"
#include "graph/operation.h"
#include "graph/quantizing.h"

namespace weft::tflite {
namespace {

using enum DataType;

int64_t Middle(int64_t bits) { return int64_t{1} << (bits - 1); }

/// The size of a block along the last axis.
int64_t BlockSizeOf(const rare::Blocks& blocks, const Shape& shape) {
  Require(CountOf(blocks.shape()) <= kMaxRank, "its blocks have too many axes");
  const Ints sizes = CountOf(blocks.shape()) > 0 ? ToInts(blocks.shape()) : Ints{blocks.size()};
  const int64_t size = sizes.back();
  if (shape.empty() || size < 1 || shape.back() % size != 0 ||
      std::ranges::count(sizes, 1) + (size > 1 ? 1 : 0) != std::ssize(sizes))
    Fail(ErrorCode::Unsupported, "blocks of ", sizes, " must divide the last axis of ", shape, ", and no other");
  return size;
}

/// The scales or zero points, in the shape of the blocks.
Value BlockParameter(GraphReader& reader, const Composer& c, int64_t index, const Shape& blocks) {
  const TensorEntry& tensor = reader.TensorAt(index);
  const Shape shape = InfoOf(tensor).shape;
  Require(!IsPacked(tensor) && (shape == blocks || shape == Shape{Volume(blocks)}), "the tensor '", NameOf(tensor),
          "' must have one plain number for each of ", blocks, " blocks");
  return c.Cast(c.Reshape(reader.ValueAt(index), blocks), Float32);
}

Value FullyConnected(const Node& node) {
  constexpr int64_t kLeastBlock = 16;
  const auto& options = node.GetOptions<FullyConnectedOptions>();
  const int64_t depth = node.InputShape(1, 2)[1];
  // With quantized inputs, the weights become int8 and the sums are exact.
  const bool isPlain = options.weights_format() == 0 && CountOf(options.quantization_spec()) == 0 &&
                       node.Input() != nullptr && TypeOf(*node.inputTensors[0]) == Float32;
  const auto matrix = isPlain ? Parts::Of(node).weights.FindMatrix(node, node.Input(1)) : std::nullopt;
  const int64_t blocks = matrix ? SizeAt(matrix->scales, 1) : 0;
  if (!matrix || (blocks > 1 && depth / blocks % kLeastBlock != 0))
    return FindLowering("FULLY_CONNECTED")->lowerOne(node);

  const int64_t blockSize = RoundUp(depth / blocks, kLeastBlock);
  const int64_t blockBytes = blockSize * matrix->bits / 8;
  Value bytes = matrix->bytes;
  if (const int64_t missing = (blocks * blockBytes) - SizeAt(bytes, 1))
    bytes = node.Add(PadDescriptor{.before = {0, 0}, .after = {0, missing}}, bytes);
  Value input = options.keep_dims() ? node.Input() : node.Reshape(node.Input(), {-1, depth});
  Require(SizeAt(input, -1) == depth, "the input, ", input->GetTensorInfo(), ", must have ", depth, " features");
  // LiteRT rounds the input too, unless a DEQUANTIZE has made floats of the weights.
  const BlockMatMulDescriptor product{
      .bits = matrix->bits, .blockSize = blockSize, .roundsInput = IsPacked(*node.inputTensors[1])};
  return node.Activate(options.activation(), node.Add(product, {input, node.Reshape(bytes, {-1, blocks, blockBytes}),
                                                                matrix->scales, matrix->zeroPoints, node.Bias(2)}));
}

/// Picks its rows first, and unpacks only those.
Value EmbeddingLookup(const Node& node) {
  const auto rowsOf = [&](Value table) {
    Node lookup = node;
    lookup.inputs[1] = table;
    return FindLowering("EMBEDDING_LOOKUP")->lowerOne(lookup);
  };
  const auto matrix = Parts::Of(node).weights.FindMatrix(node, node.Input(1));
  if (!matrix || node.InputRank() != 1) return rowsOf(node.Input(1));
  const int64_t width = SizeAt(node.Input(1), 1);
  const int64_t blocks = SizeAt(matrix->scales, 1);
  Value values = onnx::Unpack(node, rowsOf(matrix->bytes), {matrix->bits, false}, Float32,
                              matrix->zeroPoints == nullptr ? Middle(matrix->bits) : 0);
  values = node.Reshape(values, {-1, blocks, width / blocks});
  if (matrix->zeroPoints != nullptr) values = node.Minus(values, node.Unsqueeze(rowsOf(matrix->zeroPoints), -1));
  return node.Reshape(node.Times(values, node.Unsqueeze(rowsOf(matrix->scales), -1)), {-1, width});
}

/// The rotation that ai-edge-quantizer puts before weights, to spread their outliers. A Hadamard matrix is a Kronecker
/// product of smaller ones. Each round multiplies by one of those, and turns the next to the last axis.
Value HadamardRotation(const Node& node) {
  constexpr int64_t kLargestFactor = 64;
  const int64_t size = CustomOptions(node).Size("hadamard_size");
  Require(std::has_single_bit(static_cast<uint64_t>(size)) && SizeAt(node.Input(), -1) % size == 0,
          "hadamard_size must be a power of 2 that divides the last axis, but is ", size);
  Value value = node.Input();
  for (int64_t left = size; left > 1; left /= kLargestFactor) {
    const int64_t factor = std::min(left, kLargestFactor);
    node.file->expansion.ChargeBytes(static_cast<size_t>(factor * factor), sizeof(float));
    Reals matrix;
    for (Indexer at({factor, factor}); at; ++at) {
      const bool isNegative = std::popcount(static_cast<uint64_t>(at[0] & at[1])) % 2 == 1;
      matrix.push_back((isNegative ? -1 : 1) / std::sqrt(static_cast<double>(factor)));
    }
    value = node.Add(MatMulDescriptor{}, node.Reshape(value, {-1, size / factor, factor}),
                     node.Constant(MakeTensor({.shape = {factor, factor}}, matrix)));
    value = node.Transpose(value, {0, 2, 1});
  }
  return node.Reshape(value, node.Sizes(node.Input()));
}

constexpr Lowering kLowerings[] = {
    {"EMBEDDING_LOOKUP", EmbeddingLookup},
    {"FULLY_CONNECTED", FullyConnected},
    {"aeq.hadamard_rotation", HadamardRotation},
};

}  // namespace

// BlockMatMul's fields are unsigned, so signed ones are turned as they are copied from the file.
Value PackedWeights::AddFields(File& file, const Composer& c, const TensorEntry& tensor, int64_t bits) {
  const TensorInfo info = InfoOf(tensor);
  CheckLimits(info);
  if (tensor.sparsity() != nullptr || SizeOf(info.type) != 1 || info.type == Bool)
    Fail(ErrorCode::Unsupported, "the tensor '", NameOf(tensor), "' must be dense, and hold integers of up to 8 bits");
  const std::span<const std::byte> bytes = file.BytesOf(tensor);
  const int64_t count = DivideRoundingUp(Volume(info.shape) * bits, 8);
  Require(std::ssize(bytes) == count && count > 0, "the tensor '", NameOf(tensor), "', ", info.shape, " of ", bits,
          " bits, can't be in the ", bytes.size(), " bytes that the file holds for it");
  const auto signs = static_cast<uint8_t>(info.type == Int8 ? UINT8_MAX / ((1 << bits) - 1) * Middle(bits) : 0);
  Tensor& fields = fields_[{bytes.data(), bytes.size(), signs}];
  if (!fields.HasMemory()) {
    file.expansion.ChargeBytes(bytes.size());
    fields = Tensor::CopyOf({.shape = {count}, .type = Uint8}, bytes);
    for (uint8_t& byte : fields.Elements<uint8_t>()) byte ^= signs;
  }
  return c.Constant(fields);
}

Value PackedWeights::Add(File& file, GraphReader& reader, const Composer& c, const TensorEntry& tensor) {
  // The layers below, and the table that unpacks a byte.
  constexpr size_t kOverheadBytes = 1 << 12;
  file.expansion.ChargeBytes(kOverheadBytes);
  const int64_t bits = tensor.type() < kInt4 ? 8 : tensor.type() == kInt2 ? 2 : 4;
  Matrix source{bits, AddFields(file, c, tensor, bits)};
  const TensorInfo info = InfoOf(tensor);
  const int64_t offset = info.type == Int8 ? Middle(bits) : 0;
  Value value = onnx::Unpack(c, source.bytes, {bits, false}, info.type, offset);
  if (SizeAt(value, 0) != Volume(info.shape)) value = c.Slice(value, 0, 0, Volume(info.shape));
  value = c.Reshape(value, info.shape);

  const rare::Blocks* blocks = tensor.quantization() != nullptr
                                   ? Verified<rare::Quantization>(file, *tensor.quantization()).details_as_Blocks()
                                   : nullptr;
  if (blocks != nullptr) {
    const int64_t size = BlockSizeOf(*blocks, info.shape);
    Shape shape = info.shape;
    shape.back() /= size;
    source.scales = BlockParameter(reader, c, blocks->scales(), shape);
    value = c.Cast(c.Reshape(value, {-1, size}), Float32);
    if (blocks->zero_points() >= 0) {
      Value zeroPoints = BlockParameter(reader, c, blocks->zero_points(), shape);
      value = c.Minus(value, c.Reshape(zeroPoints, {-1, 1}));
      source.zeroPoints = c.Plus(zeroPoints, offset);
    } else if (offset == 0) {
      source.zeroPoints = c.Fill(c.List(shape), 0, Float32);
    }
    value = c.Reshape(c.Times(value, c.Reshape(source.scales, {-1, 1})), info.shape);
  }
  if (info.shape.size() == 2 && info.shape[1] * bits % 8 == 0) {
    source.bytes = c.Reshape(source.bytes, {info.shape[0], -1});
    sources_.emplace(value->GetLayer().GetGuid(), source);
  }
  return value;
}

std::optional<PackedWeights::Matrix> PackedWeights::FindMatrix(const Composer& c, Value floats) const {
  if (common::TypeOf(floats) != Float32) return {};
  // A DEQUANTIZE leaves a Cast that changes nothing.
  if (floats->GetLayer().GetType() == LayerType::Cast) floats = floats->GetLayer().GetSource(0);
  const Layer& layer = floats->GetLayer();
  const bool dequantizes = layer.GetType() == LayerType::Dequantize;
  const auto found = sources_.find((dequantizes ? layer.GetSource(0)->GetLayer() : layer).GetGuid());
  if (found == sources_.end() || dequantizes == (found->second.scales != nullptr)) return {};
  Matrix matrix = found->second;
  if (!dequantizes) return matrix;

  Value zeroPoints = layer.GetSource(2);
  if (zeroPoints == nullptr || RankOf(zeroPoints) == 1) return {};
  const auto perRow = [&](Value each) { return c.Add(BroadcastDescriptor{{SizeAt(floats, 0), 1}}, each); };
  matrix.scales = perRow(layer.GetSource(1));
  const bool isSigned = common::TypeOf(zeroPoints) == Int8;
  if (!isSigned || UniformZeroPoint(zeroPoints) != 0)
    matrix.zeroPoints = perRow(c.Plus(c.Cast(zeroPoints, Float32), isSigned ? Middle(matrix.bits) : 0));
  return matrix;
}

std::span<const Lowering> PackedWeightLowerings() { return kLowerings; }

}  // namespace weft::tflite
