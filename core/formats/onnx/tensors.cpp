#include "formats/onnx/tensors.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/shape.h"
#include "graph/operation.h"
#include "layers/quantize.h"

namespace weft::onnx {
namespace {

constexpr std::string_view kTypeNames =
    "undefined, float32, uint8, int8, uint16, int16, int32, int64, string, bool, float16, float64, uint32, uint64, "
    "complex64, complex128, bfloat16, float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz, uint4, int4, "
    "float4e2m1, float8e8m0, uint2, int2, float6e2m3, float6e3m2";

std::optional<std::string_view> ExternalEntry(Message tensor, std::string_view key) {
  for (const Message entry : tensor.GetMessages(tensor_field::External)) {
    if (entry.GetText(entry_field::Key) == key) return entry.GetText(entry_field::Value);
  }
  return {};
}

int64_t ParseCount(std::string_view digits) {
  int64_t count = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') FailAsDamaged("'", digits, "' is not an offset or a length");
    count = CheckedAdd(CheckedMultiply(count, 10), digit - '0');
  }
  return count;
}

/// The file that holds a tensor's elements, if it is not the model's own.
std::optional<std::string> ExternalFileOf(Message tensor) {
  if (tensor.GetInt(tensor_field::Location) == 0) return {};
  const std::string_view file = ExternalEntry(tensor, "location").value_or("");
  if (file.empty()) FailAsDamaged("the tensor '", tensor.GetText(tensor_field::Name), "' names no external file");
  return std::string(file);
}

TensorInfo InfoOf(Message message, Message::Tag dims, int64_t type) {
  TensorInfo info{.shape = message.GetInts(dims), .type = ToDataType(type)};
  if (!info.IsFixed()) FailAsDamaged("a tensor has the shape ", info.shape);
  CheckLimits(info);
  return info;
}

void RequireCount(Message tensor, const TensorInfo& info, size_t count, size_t expected) {
  if (count != expected)
    FailAsDamaged("the data of the tensor '", tensor.GetText(tensor_field::Name), "' doesn't fit ", info);
}

/// A tensor's elements as the file holds them.
TensorInfo StoredInfoOf(Message tensor) {
  enum : uint8_t { Uint8 = 2, Uint16 = 4, Bfloat16 = 16 };
  constexpr int64_t kBitsFromBfloat16On[] = {16, 8, 8, 8, 8, 4, 4, 4, 8, 2, 2, 6, 6};
  const int64_t type = tensor.GetInt(tensor_field::Type);
  const bool isNarrow = type >= Bfloat16 && type < Bfloat16 + std::ssize(kBitsFromBfloat16On);
  TensorInfo info = InfoOf(tensor, tensor_field::Dims, type == Bfloat16 ? Uint16 : isNarrow ? Uint8 : type);
  if (isNarrow && type != Bfloat16)
    info.shape = {DivideRoundingUp(Volume(info.shape) * kBitsFromBfloat16On[type - Bfloat16], 8)};
  return info;
}

int64_t ExternalOffsetOf(Message tensor) { return ParseCount(ExternalEntry(tensor, "offset").value_or("")); }

Tensor ReadExternal(Message tensor, const TensorInfo& info, const std::string& location,
                    const common::ModelFiles& files) {
  const auto found = files.external.find(location);
  if (found == files.external.end() || !found->second.isGiven)
    Fail(ErrorCode::InvalidArgument, "the model needs the external data file '", location, "'");
  const common::WeightFile& file = found->second;
  const int64_t offset = ExternalOffsetOf(tensor);
  int64_t length = ParseCount(ExternalEntry(tensor, "length").value_or(""));
  if (length == 0) length = static_cast<int64_t>(info.ByteCount());
  if (CheckedAdd(offset, length) > file.Size()) {
    Fail(ErrorCode::InvalidModel, "the external data file '", location, "' has ", file.Size(),
         " bytes, but the tensor '", tensor.GetText(tensor_field::Name), "' needs ", length, " from ", offset, " on");
  }
  RequireCount(tensor, info, static_cast<size_t>(std::min(length, kMaxTensorBytes + 1)), info.ByteCount());
  return file.Read(info, offset);
}

/// From the field Raw, Floats or Doubles. The last two may come in several entries.
Tensor ReadBytes(Message message, Message::Tag field, const TensorInfo& info, const common::WeightFile& file) {
  Names pieces;
  Tensor apart;
  message.ForEachEntry(field, [&](std::string_view bytes, bool isPacked) {
    if (field == tensor_field::Raw) pieces.clear();
    if (int64_t offset = 0; !isPacked && field != tensor_field::Doubles && bytes.size() == sizeof(offset)) {
      CopyBytes(&offset, bytes.data(), sizeof(offset));
      apart = file.RangeAt(offset);
      if (!apart.HasMemory()) FailForEncoding();
      bytes = {reinterpret_cast<const char*>(apart.Data()), apart.info.ByteCount()};
    } else if (!isPacked && field == tensor_field::Raw) {
      FailForEncoding();
    }
    pieces.push_back(bytes);
  });
  int64_t total = 0;
  for (const std::string_view piece : pieces) total = std::min(total + std::ssize(piece), kMaxTensorBytes + 1);
  RequireCount(message, info, static_cast<size_t>(total), info.ByteCount());
  Tensor tensor(info);
  if (apart.HasMemory() && pieces.size() == 1 && pieces[0].data() == reinterpret_cast<const char*>(apart.Data())) {
    tensor.ShareMemoryOf(apart);
    return tensor;
  }
  tensor.Allocate();
  std::byte* next = tensor.Data();
  for (const std::string_view piece : pieces) {
    CopyBytes(next, piece.data(), piece.size());
    next += piece.size();
  }
  return tensor;
}

Tensor ReadIntegers(Message message, TensorInfo info) {
  using enum DataType;
  const DataType type = info.type;
  const Message::Tag unsignedField = type == Uint32 || type == Uint64 ? tensor_field::Uint64s : tensor_field::Int32s;
  const Ints values = message.GetInts(type == Int64 ? Message::Tag{tensor_field::Int64s} : unsignedField);
  RequireCount(message, info, values.size(), info.ElementCount());
  if (!IsFloat(type) && type != Bool && SizeOf(type) <= 2) {
    const IntegerBounds bounds = BoundsOf(type);
    for (const int64_t value : values) {
      if (bounds.Contains({static_cast<double>(value), static_cast<double>(value)})) continue;
      FailAsDamaged("the tensor '", message.GetText(tensor_field::Name), "' holds ", value,
                    ", which is out of range for ", type);
    }
  }
  // A float16 is stored as its bits.
  if (type == Float16) info.type = Uint16;
  Tensor tensor = MakeTensor(std::move(info), values);
  tensor.info.type = type;
  return tensor;
}

}  // namespace

DataType ToDataType(int64_t code) {
  const Names names = SplitAtCommas(kTypeNames);
  if (code < 1 || code >= std::ssize(names)) Fail(ErrorCode::Unsupported, "the type number ", code, " is not known");
  const std::string_view name = names[static_cast<size_t>(code)];
  const std::vector<std::string> ours = EnumerationOf(DataType{}).Names();
  const auto found = std::ranges::find(ours, name);
  if (found == ours.end()) Fail(ErrorCode::Unsupported, "the type ", name, " is not supported");
  return static_cast<DataType>(found - ours.begin());
}

TensorInfo ReadTensorInfo(Message value, std::optional<DataType> holder) {
  const Message type = value.GetMessage(value_field::Type);
  if (!type.Has(type_field::Tensor)) {
    Fail(ErrorCode::Unsupported, "the input '", value.GetText(value_field::Name),
         "' is not a tensor: sequences, maps and optionals are not supported as inputs");
  }
  const Message tensor = type.GetMessage(type_field::Tensor);
  TensorInfo info{.type = holder ? *holder : ToDataType(tensor.GetInt(type_field::ElementType)),
                  .hasRank = tensor.Has(type_field::Shape)};
  bool hasNames = false;
  for (const Message size : tensor.GetMessage(type_field::Shape).GetMessages(type_field::Dims)) {
    info.shape.push_back(size.Has(type_field::Size) ? std::max(size.GetInt(type_field::Size), kOpen) : kOpen);
    hasNames = !info.dimensionNames.emplace_back(size.GetText(type_field::SizeName)).empty() || hasNames;
  }
  if (!hasNames) info.dimensionNames.clear();
  return info;
}

void WantIfExternal(Message tensor, common::ModelFiles& files) {
  const std::optional<std::string> location = ExternalFileOf(tensor);
  if (!location) return;
  common::WeightFile& file = files.external[*location];
  try {
    file.Want(ExternalOffsetOf(tensor), static_cast<int64_t>(StoredInfoOf(tensor).ByteCount()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // ReadTensor meets the same fault, and names the node. A tensor that nothing reads does no harm.
  }
}

Tensor ReadTensor(Message message, const common::ModelFiles& files) {
  ToDataType(message.GetInt(tensor_field::Type));
  return ReadStoredTensor(message, files);
}

Tensor ReadStoredTensor(Message message, const common::ModelFiles& files) {
  const TensorInfo info = StoredInfoOf(message);
  if (const std::optional<std::string> location = ExternalFileOf(message)) {
    return ReadExternal(message, info, *location, files);
  }
  bool isRaw = false;
  message.ForEachEntry(tensor_field::Raw, [&](std::string_view bytes, bool) { isRaw = !bytes.empty(); });
  if (isRaw) return ReadBytes(message, tensor_field::Raw, info, files.own);
  if (info.type == DataType::Float32) return ReadBytes(message, tensor_field::Floats, info, files.own);
  if (info.type == DataType::Float64) return ReadBytes(message, tensor_field::Doubles, info, files.own);
  return ReadIntegers(message, info);
}

Tensor ReadSparseTensor(Message sparse, const common::ModelFiles& files, common::Expansion& expansion) {
  const Message stored = sparse.GetMessage(sparse_field::Values);
  const Tensor values = ReadTensor(stored, files);
  const Tensor indexTensor = ReadTensor(sparse.GetMessage(sparse_field::Indices), files);
  const Ints indices = Read<int64_t>(indexTensor);
  const TensorInfo info = InfoOf(sparse, sparse_field::Dims, stored.GetInt(tensor_field::Type));
  // Each value has either its position or all its coordinates.
  const Shape limits = indexTensor.info.shape.size() == 1 ? Shape{Volume(info.shape)} : info.shape;
  const size_t count = values.info.ElementCount();
  RequireCount(stored, info, indices.size(), count * limits.size());
  Tensor dense = expansion.ZerosForSparse(info, values.info.ByteCount() + indexTensor.info.ByteCount());
  const size_t size = SizeOf(info.type);
  auto index = indices.begin();
  for (size_t i = 0; i < count; ++i) {
    int64_t position = 0;
    for (const int64_t limit : limits) {
      if (*index < 0 || *index >= limit)
        FailAsDamaged("the sparse tensor '", stored.GetText(tensor_field::Name), "' has the index ", *index);
      position = (position * limit) + *index++;
    }
    CopyBytes(dense.Data() + (static_cast<size_t>(position) * size), values.Data() + (i * size), size);
  }
  return dense;
}

}  // namespace weft::onnx
