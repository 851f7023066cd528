#include "formats/tflite/file.h"

#include "formats/rare_readers.h"
#include "formats/tflite/sparsity.h"
#include "graph/operation.h"

namespace weft::tflite {

std::string NameOf(const TensorEntry& tensor) { return flatbuffers::GetString(tensor.name()); }

std::optional<DataType> TypeOf(const TensorEntry& tensor) {
  using enum DataType;
  static constexpr std::optional<DataType> kTypes[] = {Float32, Float16, Int32,  Uint8,   Int64, {},     Bool,
                                                       Int16,   Float32, Int8,   Float64, {},    Uint64, Int32,
                                                       {},      Uint32,  Uint16, Int8,    {},    Int8,   Uint8};
  return tensor.type() < std::size(kTypes) ? kTypes[tensor.type()] : std::nullopt;
}

bool IsComplex(const TensorEntry& tensor) {
  constexpr uint8_t kComplex64 = 8;
  return tensor.type() == kComplex64;
}

bool IsPacked(const TensorEntry& tensor) {
  return tensor.type() >= kInt4 || (tensor.quantization() != nullptr && tensor.quantization()->details_kind() != 0);
}

const char* UnsupportedKindOf(const TensorEntry& tensor) {
  const std::optional<DataType> type = TypeOf(tensor);
  if (!type) return "string, complex128, variant, bfloat16 or float8";
  const uint8_t details = tensor.quantization() != nullptr ? tensor.quantization()->details_kind() : 0;
  if (details != 0 && details != kBlockwise) return "quantized along several axes or in a custom way";
  return tensor.external_buffer() != 0 ? "stored in another file" : nullptr;
}

TensorInfo InfoOf(const TensorEntry& tensor) {
  const TensorInfo info{.shape = ToInts(tensor.shape()), .type = TypeOf(tensor).value_or(DataType::Float32)};
  Require(info.IsFixed(), "the tensor '", NameOf(tensor), "' has a negative size: ", info.shape);
  return info;
}

File::File(std::span<const std::byte> bytes) : expansion(bytes.size()), buffer_(bytes) {
  Require(buffer_.Passes(VerifyModelBuffer), "its ", bytes.size(), " bytes are damaged or cut short");
  constexpr uint32_t kVersion = 3;
  Require(Root().version() == kVersion, "its version must be ", kVersion, ", but is ", Root().version());
  if (rareReaders != nullptr) rare = rareReaders->makeTfLiteParts();
}

std::span<const std::byte> File::BytesOf(const TensorEntry& tensor) const {
  if (tensor.buffer() == 0) return {};
  const Buffer& buffer = At(Root().buffers(), tensor.buffer(), "buffer");
  return BytesAt(buffer.data(), buffer.offset(), buffer.size(), Text("the tensor '", NameOf(tensor), "'"));
}

std::string File::ReadText(const flatbuffers::String* text) {
  expansion.ChargeBytes(CountOf(text));
  return flatbuffers::GetString(text);
}

std::span<const std::byte> File::CustomOptionsOf(const Operator& entry) {
  const auto bytes = BytesAt(entry.custom_options(), entry.custom_offset(), entry.custom_size(), "its options");
  expansion.ChargeBytes(bytes.size());
  return bytes;
}

Tensor File::ReadConstant(const TensorEntry& tensor) {
  Tensor constant(InfoOf(tensor));
  const TensorInfo& info = constant.info;
  CheckLimits(info);
  const std::span<const std::byte> bytes = BytesOf(tensor);
  const bool isSparse = tensor.sparsity() != nullptr;
  Require(isSparse || bytes.size() == info.ByteCount(), "no operator has written the tensor '", NameOf(tensor), "', ",
          info, ", and the file holds ", bytes.size(), " bytes for it");

  const auto address = [](const void* pointer) { return static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer)); };
  Tensor& copy = constants_[isSparse ? -address(&tensor) : address(bytes.data())];
  if (!copy.HasMemory() || copy.info.ByteCount() != info.ByteCount()) {
    expansion.ChargeBytes(bytes.size());
    copy = isSparse ? Densify(tensor, info, bytes, expansion) : Tensor::CopyOf(info, bytes);
  }
  constant.ShareMemoryOf(copy);
  return constant;
}

std::span<const std::byte> File::BytesAt(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                                         std::string_view owner) const {
  if (CountOf(inside) > 0) return std::as_bytes(std::span(inside->data(), inside->size()));
  if (offset <= 1) return {};
  const std::span<const std::byte> file = buffer_.bytes;
  Require(offset <= file.size() && size <= file.size() - offset, "the data of ", owner,
          " lies past the end of the file");
  return file.subspan(static_cast<size_t>(offset), static_cast<size_t>(size));
}

}  // namespace weft::tflite
