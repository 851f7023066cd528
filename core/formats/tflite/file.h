#pragma once

#include <map>

#include "formats/common/bounds.h"
#include "formats/common/flat_buffer.h"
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

std::string NameOf(const TensorEntry& tensor);
/// For a complex tensor, this is the type of its real and imaginary parts.
std::optional<DataType> TypeOf(const TensorEntry& tensor);
bool IsComplex(const TensorEntry& tensor);
/// Null if we can read the tensor.
const char* UnsupportedKindOf(const TensorEntry& tensor);
TensorInfo InfoOf(const TensorEntry& tensor);

/// A verified file, and what its graphs share.
class File {
 public:
  explicit File(std::span<const std::byte> bytes);

  const Model& Root() const { return *GetModel(buffer_.bytes.data()); }
  /// These count towards the limit, since any number of tables may refer to the same bytes.
  std::string ReadText(const flatbuffers::String* text);
  std::span<const std::byte> CustomOptionsOf(const Operator& entry);
  /// Tensors that have one buffer share their memory.
  Tensor ReadConstant(const TensorEntry& tensor);

  common::Expansion expansion;

 private:
  /// Bytes are either in the FlatBuffer or after it.
  std::span<const std::byte> BytesAt(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                                     std::string_view owner) const;

  common::FlatBuffer buffer_;
  /// By the address of their bytes, or if they are sparse by minus that of their entry.
  std::map<int64_t, Tensor> constants_;
};

}  // namespace weft::tflite
