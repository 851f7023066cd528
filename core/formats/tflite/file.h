#pragma once

#include <map>

#include "formats/common/bounds.h"
#include "formats/common/flat_buffer.h"
#include "formats/tflite/rare_parts.h"
#include "tflite_generated.h"

namespace weft::tflite {

using common::CountOf;
using common::Tables;
using common::ToInts;

template <class T>
const T& At(const Tables<T>* tables, int64_t index, const char* what) {
  Require(index >= 0 && index < CountOf(tables), "there is no ", what, " ", index);
  return *tables->Get(static_cast<uint32_t>(index));
}

/// Some of the schema's numbers for types, and its number for quantization in blocks.
inline constexpr uint8_t kResource = 13;
inline constexpr uint8_t kInt4 = 17;
inline constexpr uint8_t kInt2 = 19;
inline constexpr uint8_t kBlockwise = 2;

std::string NameOf(const TensorEntry& tensor);
/// For a complex tensor, this is the type of its real and imaginary parts. Integers of under 8 bits have 8, and a
/// resource variable's handle is an int32.
std::optional<DataType> TypeOf(const TensorEntry& tensor);
bool IsComplex(const TensorEntry& tensor);
/// Whether it has several integers to a byte, or a scale for each block.
bool IsPacked(const TensorEntry& tensor);
/// Null if we can read the tensor.
const char* UnsupportedKindOf(const TensorEntry& tensor);
TensorInfo InfoOf(const TensorEntry& tensor);

/// A verified file, and what its graphs share.
class File {
 public:
  explicit File(std::span<const std::byte> bytes);

  const Model& Root() const { return *GetModel(buffer_.bytes.data()); }
  std::span<const std::byte> Bytes() const { return buffer_.bytes; }
  /// Empty if the tensor is not a constant.
  std::span<const std::byte> BytesOf(const TensorEntry& tensor) const;
  /// These count towards the limit, since any number of tables may refer to the same bytes.
  std::string ReadText(const flatbuffers::String* text);
  std::span<const std::byte> CustomOptionsOf(const Operator& entry);
  /// Tensors that have one buffer share their memory.
  Tensor ReadConstant(const TensorEntry& tensor);

  common::Expansion expansion;
  /// Null until the rare operators are linked.
  std::unique_ptr<RareParts> rare;

 private:
  /// Bytes are either in the FlatBuffer or after it.
  std::span<const std::byte> BytesAt(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                                     std::string_view owner) const;

  common::FlatBuffer buffer_;
  /// By the address of their bytes, or if they are sparse by minus that of their entry.
  std::map<int64_t, Tensor> constants_;
};

}  // namespace weft::tflite
