// DequantizePacked. Constant weights are repacked as they are read, so that products take them as blocks of integers.
#include <algorithm>
#include <bit>
#include <utility>

#include "formats/onnx/rare/gguf_layouts.h"
#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/scope.h"
#include "graph/operation.h"

namespace weft::onnx {
namespace {

using enum DataType;

int64_t CountOf(const BitPlanes& planes) { return planes.empty() ? 1 : std::ssize(planes[0]); }

Value ToLevels(const Composer& c, Value numbers, const Reals& levels) {
  return c.Gather(c.Constant(MakeTensor({.shape = {std::ssize(levels)}}, levels)), numbers);
}

class Blocks {
 public:
  Blocks(const Node& node, const GgufLayout& layout, int64_t count) : node_(node), layout_(layout), count_(count) {}

  bool AreConstant() const { return node_.Input()->known.HasMemory(); }

  /// Those of all the blocks, several to a byte with the low bits first, or in as many bytes as each takes.
  Value Repack(const BitPlanes& planes, int64_t bits, const TensorInfo& info) const {
    const Tensor packed = Tensor::Zeros(info);
    Charge(info.ByteCount());
    auto* next = reinterpret_cast<uint8_t*>(packed.Data());
    const uint8_t* block = node_.Input()->known.Elements<const uint8_t>().data();
    uint64_t pending = 0;
    int64_t pendingBits = 0;
    for (int64_t i = 0; i < count_; ++i, block += layout_.bytes) {
      for (size_t j = 0; j < planes[0].size(); ++j) {
        for (const auto& plane : planes) pending |= uint64_t{plane[j].Of(block[plane[j].byte])} << pendingBits;
        for (pendingBits += bits; pendingBits >= 8; pendingBits -= 8, pending >>= 8)
          *next++ = static_cast<uint8_t>(pending);
      }
    }
    return node_.Constant(packed);
  }

  /// As int32 [blocks, numbers, 1].
  Value Numbers(const BitPlanes& planes) const {
    const Shape shape = {count_, CountOf(planes), 1};
    if (AreConstant()) return Repack(planes, 32, {.shape = shape, .type = Int32});
    Value blocks = node_.Reshape(node_.Input(), Shape{count_, layout_.bytes});
    Value sum = nullptr;
    for (const auto& plane : planes)
      sum = sum != nullptr ? node_.Plus(sum, LookUp(blocks, plane)) : LookUp(blocks, plane);
    return node_.Reshape(sum, shape);
  }

  /// As float32 [blocks, runs, 1].
  Value Factor(const BlockFactor& factor) const {
    Value multiples = factor.multiples.empty() ? nullptr : ToLevels(node_, Numbers(factor.multiples), factor.levels);
    if (factor.shared.empty()) return multiples;
    const bool isHalf = factor.shared.size() == 2;
    Value bits = node_.Cast(Numbers(factor.shared), isHalf ? Uint16 : Int32);
    Value shared = node_.Cast(node_.Add(BitCastDescriptor{isHalf ? Float16 : Float32}, bits), Float32);
    return multiples != nullptr ? node_.Times(shared, multiples) : shared;
  }

 private:
  void Charge(size_t bytes) const { node_.GetScope().GetModel().expansion.ChargeBytes(bytes); }

  /// Each kind of piece has a table of what it makes of a byte.
  Value LookUp(Value blocks, const std::vector<BitPiece>& plane) const {
    constexpr int64_t kBytes = 256;
    std::vector<BitPiece> kinds;
    Ints bytes;
    Ints starts;
    Ints tables;
    for (BitPiece piece : plane) {
      bytes.push_back(std::exchange(piece.byte, 0));
      starts.push_back(kBytes * (std::ranges::find(kinds, piece) - kinds.begin()));
      if (starts.back() < std::ssize(tables)) continue;
      kinds.push_back(piece);
      for (uint32_t byte = 0; byte < kBytes; ++byte) tables.push_back(static_cast<int32_t>(piece.Of(byte)));
    }
    Charge(tables.size() * sizeof(int64_t));
    Value values = node_.Cast(node_.Gather(blocks, node_.List(bytes), 1), Int32);
    return node_.Gather(node_.Cast(node_.List(tables), Int32),
                        node_.Plus(values, node_.Cast(node_.List(starts), Int32)));
  }

  const Node& node_;
  const GgufLayout& layout_;
  int64_t count_;
};

/// The fewest of 2, 4 and 8 that hold any code.
int64_t BitsOfCodes(const BitPlanes& codes) {
  const BitPiece& top = codes.back()[0];
  return std::bit_ceil(static_cast<uint32_t>(top.place + top.bits));
}

/// The numbers that codes stand for. The codes are int32 [..., runs, codes], and the source's lists [..., runs, 1].
Value Dequantize(const Composer& c, Value codes, const PackedSource& source) {
  if (source.zeroPoint != nullptr) codes = c.Minus(codes, c.Cast(source.zeroPoint, Int32));
  Value steps = source.levels.empty() ? c.Cast(codes, Float32) : ToLevels(c, codes, source.levels);
  Value real = c.Times(steps, c.Cast(source.scale, Float32));
  return source.offset != nullptr ? c.Plus(real, source.offset) : real;
}

Value DequantizePacked(Node& node) {
  const std::string_view format = node.GetText("format");
  const std::optional<GgufLayout> layout = GgufLayout::Of(format);
  if (!layout) Node::Refuse(Text("the format '", format, "'"));
  const TensorInfo result{.shape = node.GetInts("shape"), .type = node.GetType("output_dtype", Float32)};
  const int64_t perBlock = CountOf(layout->codes);
  Require(!result.shape.empty() && result.IsFixed() && result.shape.back() % perBlock == 0 && IsFloat(result.type),
          "the result must be floats whose last axis is in blocks of ", perBlock, ", but is ", result);
  CheckLimits(result);
  const int64_t count = Volume(result.shape) / perBlock;
  const TensorInfo stored{.shape = {count * layout->bytes}, .type = Uint8};
  Require(MayBeEqual(node.Input()->GetTensorInfo(), stored), "the input must be ", stored, ", but is ",
          node.Input()->GetTensorInfo());

  const Blocks blocks(node, *layout, count);
  const Packing packing{BitsOfCodes(layout->codes), false};
  Value bytes = nullptr;
  if (blocks.AreConstant() && count > 0)
    bytes =
        blocks.Repack(layout->codes, packing.bits, {.shape = {count * perBlock / packing.PerByte()}, .type = Uint8});
  Value codes = bytes != nullptr ? Unpack(node, bytes, packing, Int32) : blocks.Numbers(layout->codes);
  const int64_t runs = CountOf(layout->scale.multiples);
  PackedSource source{.packing = packing,
                      .bytes = bytes,
                      .scale = blocks.Factor(layout->scale),
                      .zeroPoint = layout->zero != 0 ? node.Scalar(static_cast<double>(layout->zero), Uint8) : nullptr,
                      .axis = -1,
                      .blockSize = perBlock / runs,
                      .offset = layout->offset ? blocks.Factor(*layout->offset) : nullptr,
                      .levels = layout->levels};
  Value real = Dequantize(node, node.Reshape(codes, Shape{count, runs, source.blockSize}), source);
  real = node.Cast(node.Reshape(real, result.shape), result.type);
  if (bytes == nullptr) return real;

  Shape perRun = result.shape;
  perRun.back() /= source.blockSize;
  source.scale = node.Reshape(source.scale, perRun);
  if (source.offset != nullptr) source.offset = node.Reshape(source.offset, perRun);
  if (source.zeroPoint != nullptr) source.zeroPoint = node.Add(BroadcastDescriptor{perRun}, source.zeroPoint);
  node.GetScope().GetBody().packedSources[real] = source;
  return real;
}

// Of a table of embeddings in blocks, only the rows that are picked are dequantized.
Value Gather(Node& node) {
  Value table = node.Input();
  const PackedSource* found = node.GetScope().GetBody().SourceOf(table);
  const Shape& shape = table->GetTensorInfo().shape;
  const bool hasRowsOfBlocks = found != nullptr && found->blockSize > 0 && shape.size() == 2 && Volume(shape) > 0 &&
                               PositionOf(table, found->axis) == 1 && shape[1] % found->blockSize == 0 &&
                               shape[1] % found->packing.PerByte() == 0;
  if (!hasRowsOfBlocks || node.GetInt("axis", 0) != 0) return FindLowering("Gather")->lower(node);
  PackedSource rows = *found;
  for (Value* list : {&rows.scale, &rows.zeroPoint, &rows.offset}) {
    if (*list != nullptr) *list = node.Unsqueeze(node.Gather(*list, node.Input(1)), -1);
  }
  Value bytes = node.Gather(node.Reshape(rows.bytes, Shape{shape[0], -1}), node.Input(1));
  Value codes =
      node.ReshapeTail(Unpack(node, bytes, rows.packing, Int32), -1, {shape[1] / rows.blockSize, rows.blockSize});
  return node.Cast(node.ReshapeTail(Dequantize(node, codes, rows), -2, {shape[1]}), TypeOf(table));
}

constexpr Lowering kLowerings[] = {
    {"DequantizePacked", DequantizePacked},
    {"Gather", Gather},
};

}  // namespace

std::span<const Lowering> GgufLowerings() { return kLowerings; }

}  // namespace weft::onnx
