#include "formats/onnx/packed_integers.h"

namespace weft::onnx {

std::optional<Packing> PackingOf(int64_t type) {
  enum : uint8_t { Uint4 = 21, Int4 = 22, Uint2 = 25, Int2 = 26 };
  if (type == Uint4 || type == Int4) return Packing{4, type == Int4};
  if (type == Uint2 || type == Int2) return Packing{2, type == Int2};
  return {};
}

Value Unpack(const common::Composer& composer, Value bytes, Packing packing, DataType type, int64_t offset) {
  constexpr int64_t kBytes = 256;
  Ints table;
  for (int64_t byte = 0; byte < kBytes; ++byte) {
    for (int64_t bit = 0; bit < 8; bit += packing.bits) {
      const int64_t field = (byte >> bit) & ((1 << packing.bits) - 1);
      table.push_back((field ^ -packing.Lowest()) + packing.Lowest() - offset);
    }
  }
  Value rows = composer.Constant(MakeTensor({.shape = {kBytes, packing.PerByte()}, .type = type}, table));
  Shape joined(static_cast<size_t>(common::RankOf(bytes)), 0);
  const int64_t width = common::SizeAt(bytes, -1);
  joined.back() = width != kOpen ? width * packing.PerByte() : -1;
  return composer.Add(ReshapeDescriptor{joined, true}, composer.Gather(rows, composer.Cast(bytes, DataType::Int32)));
}

Value UnpackAll(const common::Composer& composer, Value bytes, Packing packing, const Shape& shape) {
  Value list = Unpack(composer, bytes, packing, packing.UnpackedType());
  return composer.Reshape(composer.Slice(list, 0, 0, Volume(shape)), shape);
}

}  // namespace weft::onnx
