// Weights of a few bits with a scale for each block, as in language models. They stay packed: a product reads the
// bytes, and an embedding unpacks only the rows that it picks.
#include <numeric>

#include "formats/onnx/block_weights.h"
#include "formats/onnx/scope.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// BlockMatMul's blocks are a multiple of this.
constexpr int64_t kLeastBlock = 16;

/// As BlockMatMul takes them: unsigned, and in whole blocks along the depth.
Tensor Repack(const PackedSource& source, const Shape& shape, size_t depthAxis, int64_t blockSize) {
  const int64_t bits = source.packing.bits;
  const int64_t depth = shape[depthAxis];
  const int64_t outputs = shape[1 - depthAxis];
  const int64_t blocks = DivideRoundingUp(depth, blockSize);
  Tensor repacked = Tensor::Zeros({.shape = {outputs, blocks, blockSize * bits / 8}, .type = Uint8});
  const uint8_t* from = source.bytes->known.Elements<const uint8_t>().data();
  uint8_t* to = repacked.Elements<uint8_t>().data();
  const int64_t step = (depthAxis == 0 ? outputs : 1) * bits;
  for (int64_t output = 0; output < outputs; ++output, to += blocks * blockSize * bits / 8) {
    int64_t read = output * (depthAxis == 0 ? 1 : depth) * bits;
    for (int64_t written = 0; written < depth * bits; written += bits, read += step) {
      const int64_t field = ((from[read >> 3] >> (read & 7)) & ((1 << bits) - 1)) ^ -source.packing.Lowest();
      to[written >> 3] |= static_cast<uint8_t>(field << (written & 7));
    }
  }
  return repacked;
}

Value GatherBlockQuantized(Node& node) {
  using enum ComparisonOperation;
  Value data = node.Input();
  const int64_t last = RankOf(data) - 1;
  const int64_t axis = PositionOf(data, node.GetInt("gather_axis", 0));
  const int64_t blockAxis = PositionOf(data, node.GetInt("quantize_axis", 1));
  const int64_t blockSize = node.GetInt("block_size", 128);
  const int64_t bits = node.GetInt("bits", 4);
  const PackedSource* source = node.GetScope().GetBody().SourceOf(data);
  const Packing packing = source != nullptr ? source->packing : Packing{bits, false};
  Require(blockSize > 0 && (bits == 2 || bits == 4 || bits == 8), "block_size must be positive, and bits 2, 4 or 8");
  Require(
      data->GetTensorInfo().IsFixed() && TypeOf(data) == packing.UnpackedType() && RankOf(node.Input(2)) == last + 1,
      "the data, ", data->GetTensorInfo(),
      ", must be uint8 or a packed type of a fixed shape, with as many axes as the scales");
  Require(source != nullptr || (axis == 0 && (last > 0 || bits == 8)),
          "uint8 data must be gathered along the first of several axes");

  // An index that is out of range gives zeros.
  const int64_t size = SizeAt(data, axis);
  Value indices = node.Cast(node.Input(1), Int64);
  Value isInside = node.Binary(BinaryOperation::And, node.Compare(Less, indices, size),
                               node.Compare(GreaterOrEqual, indices, -size));
  indices = node.Select(isInside, indices, 0);

  const int64_t offset = source == nullptr && node.OptionalInput(3) == nullptr ? 1 << (bits - 1) : 0;
  Shape bytes = data->GetTensorInfo().shape;
  Value values = nullptr;
  if (source == nullptr || (axis != last && bytes.back() % packing.PerByte() == 0)) {
    bytes.back() /= packing.PerByte();
    Value rows = node.Gather(source != nullptr ? node.Reshape(source->bytes, bytes) : data, indices, axis);
    values = Unpack(node, rows, packing, Float32, offset);
  } else {
    values = node.Cast(node.Gather(data, indices, axis), Float32);
  }

  const auto spread = [&](Value parameter, bool isPacked) {
    Value picks =
        blockAxis == axis ? node.Over(node.Binary(BinaryOperation::Modulo, indices, size), blockSize) : indices;
    parameter = node.Gather(parameter, picks, axis);
    parameter = isPacked ? Unpack(node, parameter, packing, Float32) : node.Cast(parameter, Float32);
    if (blockAxis == axis) return parameter;
    const int64_t along = blockAxis < axis ? blockAxis : blockAxis - last - 1;
    return node.Gather(parameter, node.Over(node.Count(node.Size(values, along)), blockSize), along);
  };
  if (Value zeroPoints = node.OptionalInput(3)) values = node.Minus(values, spread(zeroPoints, source == nullptr));
  if (axis != last)
    isInside =
        node.Reshape(isInside, node.Join({node.Sizes(isInside), node.List(Ints(static_cast<size_t>(last - axis), 1))}));
  return node.Cast(node.Select(isInside, node.Times(values, spread(node.Input(2), false)), 0), TypeOf(node.Input(2)));
}

/// What each code of bitsandbytes' two formats stands for.
Reals LevelsOfBnb4(int64_t format) {
  Require(format == 0 || format == 1, "quant_type must be 0 or 1, but is ", format);
  if (format == 1) {
    return {-1,        -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0,
            0.0795803, 0.1609302,  0.2461123,   0.33791524,  0.44070983,  0.562617,    0.72295684,   1};
  }
  Reals levels;
  for (const double sign : {1, -1}) {
    for (const double twelfths : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0}) levels.push_back(sign * twelfths / 12);
  }
  return levels;
}

// The weights are one list, whose blocks run on from row to row, with the high bits of a byte first.
Value MatMulBnb4(Node& node) {
  node.Ignore("training_mode");
  const int64_t depth = node.GetInt("K");
  const int64_t outputs = node.GetInt("N");
  const int64_t blockSize = node.GetInt("block_size");
  const Reals levels = LevelsOfBnb4(node.GetInt("quant_type"));
  Require(depth > 0 && outputs > 0 && blockSize > 0 && TypeOf(node.Input(1)) == Uint8,
          "K, N and block_size must be positive, and the weights uint8");
  const int64_t count = CheckedMultiply(depth, outputs);
  Value input = node.Cast(node.Input(), Float32);
  Value bytes = node.Reshape(node.Input(1), Shape{DivideRoundingUp(count, 2)});
  Value largest = node.Reshape(node.Input(2), Shape{DivideRoundingUp(count, blockSize)});
  const auto scalesForEach = [&](int64_t run) {
    if (run != blockSize) largest = node.Gather(largest, node.Over(node.Count(count / run), blockSize / run));
    return node.Reshape(node.Cast(largest, Float32), Shape{outputs, -1});
  };
  const auto swapPairs = [&](Value value) {
    Value pairs = node.ReshapeTail(value, -1, {SizeAt(value, -1) / 2, 2});
    return node.ReshapeTail(node.Reverse(pairs, -1), -2, {SizeAt(value, -1)});
  };
  const bool isTransposed = node.GetFlag("transB", true);
  const int64_t run = std::gcd(depth, blockSize);
  Value result = nullptr;
  if (isTransposed && run % kLeastBlock == 0) {
    // Swapping the input's features, and not the halves of each byte, leaves the weights where they are.
    const Producers inputs = {swapPairs(node.ReshapeTail(input, -1, {depth})),
                              node.Reshape(bytes, Shape{outputs, -1, run / 2}), scalesForEach(run)};
    result = node.Add(BlockMatMulDescriptor{.blockSize = run, .levels = levels}, inputs);
  } else {
    Value codes = node.Slice(swapPairs(Unpack(node, bytes, {4, false}, Int32)), 0, 0, count);
    Value weights =
        node.Gather(node.Constant(MakeTensor({.shape = {16}}, levels)), node.Reshape(codes, Shape{outputs, depth}));
    result = node.Add(MatMulDescriptor{.transposeB = isTransposed}, input, node.Times(weights, scalesForEach(1)));
  }
  return node.Cast(result, TypeOf(node.Input()));
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.GatherBlockQuantized", GatherBlockQuantized},
    {"com.microsoft.MatMulBnb4", MatMulBnb4},
};

}  // namespace

Value MultiplyByPacked(const Node& node, Value input, Value weights, bool isTransposed) {
  const auto* transpose = weights->GetLayer().GetDescriptor().If<TransposeDescriptor>();
  if (transpose != nullptr && (transpose->permutation.empty() || transpose->permutation == Ints{1, 0}))
    return MultiplyByPacked(node, input, weights->GetLayer().GetSource(0), !isTransposed);
  const PackedSource* source = node.GetScope().GetBody().SourceOf(weights);
  const Shape& shape = weights->GetTensorInfo().shape;
  if (source == nullptr || source->scale == nullptr || shape.size() != 2 || Volume(shape) == 0 ||
      TypeOf(input) != TypeOf(weights))
    return nullptr;
  const size_t depthAxis = isTransposed ? 1 : 0;
  const bool hasBlocks = source->blockSize > 0;
  const bool variesInDepth =
      Volume(source->scale->GetTensorInfo().shape) != 1 && ResolveAxis(source->axis, 2) == depthAxis;
  const int64_t wholeDepth = RoundUp(shape[depthAxis], kLeastBlock);
  const int64_t blockSize = hasBlocks ? std::min(source->blockSize, wholeDepth) : wholeDepth;
  if (hasBlocks != variesInDepth || blockSize % kLeastBlock != 0 || SizeAt(input, -1) != shape[depthAxis])
    return nullptr;

  const Tensor repacked = Repack(*source, shape, depthAxis, blockSize);
  node.GetScope().GetModel().expansion.ChargeBytes(repacked.info.ByteCount());
  const auto perBlock = [&](Value parameter) {
    if (hasBlocks) return isTransposed ? parameter : node.Transpose(parameter, {1, 0});
    return node.Add(BroadcastDescriptor{{shape[1 - depthAxis], 1}}, node.Reshape(parameter, Shape{-1, 1}));
  };
  // Without a zero point, BlockMatMul's weights are in effect signed.
  Value zeroPoints = source->zeroPoint;
  if (zeroPoints == nullptr && !source->packing.isSigned && source->levels.empty())
    zeroPoints = node.Fill(node.Sizes(source->scale), 0, Uint8);
  if (zeroPoints != nullptr) zeroPoints = node.Cast(perBlock(node.Minus(zeroPoints, source->packing.Lowest())), Uint8);
  Value floats = node.Cast(input, Float32);
  const Producers inputs = {floats, node.Constant(repacked), node.Cast(perBlock(source->scale), Float32), zeroPoints};
  Value result = node.Add(BlockMatMulDescriptor{source->packing.bits, blockSize, source->levels}, inputs);
  if (source->offset != nullptr) {
    Value blocks = node.ReshapeTail(floats, -1, {shape[1] / blockSize, blockSize});
    result = node.Add(MatMulDescriptor{.transposeB = true}, node.Reduce(ReduceOperation::Sum, blocks, {-1}, false),
                      source->offset, result);
  }
  return node.Cast(result, TypeOf(input));
}

std::span<const Lowering> BlockWeightLowerings() { return kLowerings; }

}  // namespace weft::onnx
