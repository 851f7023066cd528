#include "weft/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/check.h"
#include "base/memory.h"
#include "base/shape.h"

namespace weft {

size_t SizeOf(DataType type) {
  using enum DataType;
  if (type == Float64 || type == Int64 || type == Uint64) return 8;
  if (type == Float32 || type == Int32 || type == Uint32) return 4;
  return type == Float16 || type == Int16 || type == Uint16 ? 2 : 1;
}

bool IsFloat(DataType type) {
  return type == DataType::Float32 || type == DataType::Float16 || type == DataType::Float64;
}

bool TensorInfo::IsFixed() const {
  return hasRank && std::ranges::all_of(shape, [](int64_t size) { return size >= 0; });
}

size_t TensorInfo::ElementCount() const {
  if (!IsFixed()) Fail(ErrorCode::InvalidArgument, "the size of ", *this, " is not known");
  const int64_t count = Volume(shape);
  if (count > kMaxTensorBytes / static_cast<int64_t>(SizeOf(type))) {
    Fail(ErrorCode::LimitExceeded, *this, " is over the limit of ", kMaxTensorBytes, " bytes for one tensor");
  }
  return static_cast<size_t>(count);
}

size_t TensorInfo::ByteCount() const { return ElementCount() * SizeOf(type); }

Tensor Tensor::Zeros(TensorInfo info) {
  Tensor tensor(std::move(info));
  tensor.Allocate();
  std::memset(tensor.data_, 0, tensor.info.ByteCount());
  return tensor;
}

Tensor Tensor::CopyOf(TensorInfo info, std::span<const std::byte> bytes) {
  if (bytes.size() != info.ByteCount()) {
    Fail(ErrorCode::InvalidArgument, info, " takes ", info.ByteCount(), " bytes, but ", bytes.size(), " were given");
  }
  Tensor tensor(std::move(info));
  tensor.Allocate();
  CopyBytes(tensor.data_, bytes.data(), bytes.size());
  return tensor;
}

Tensor Tensor::ViewOf(TensorInfo info, void* elements) {
  Tensor tensor(std::move(info));
  tensor.Place(static_cast<std::byte*>(elements));
  return tensor;
}

void Tensor::Allocate() {
  Place(nullptr);
  owner_ = AllocateBytes(static_cast<int64_t>(info.ByteCount()));
  data_ = owner_.get();
}

void Tensor::Place(std::byte* address) {
  owner_.reset();
  data_ = address;
  buffer_ = nullptr;
  offset_ = 0;
  room_.clear();
}

void Tensor::Place(Buffer& buffer, int64_t offset, const Shape& room) {
  owner_.reset();
  data_ = buffer.Data() + offset;
  buffer_ = &buffer;
  offset_ = offset;
  room_ = room;
}

void Tensor::PlaceLike(const Tensor& other) {
  owner_.reset();
  data_ = other.data_;
  buffer_ = other.buffer_;
  offset_ = other.offset_;
  room_ = other.room_;
}

void Tensor::ShareMemoryOf(const Tensor& other) {
  std::shared_ptr<std::byte> owner = other.owner_;
  PlaceLike(other);
  owner_ = std::move(owner);
}

std::span<std::byte> Tensor::Bytes() const {
  const size_t count = info.ByteCount();
  if (data_ == nullptr && count > 0) Fail(ErrorCode::MemoryValidation, "the tensor ", info, " has no memory");
  if (!room_.empty()) Fail(ErrorCode::MemoryValidation, "the tensor ", info, " is not dense");
  return {data_, count};
}

bool Tensor::operator==(const Tensor& other) const {
  if (info != other.info || HasMemory() != other.HasMemory()) return false;
  return data_ == other.data_ || std::memcmp(data_, other.data_, info.ByteCount()) == 0;
}

}  // namespace weft
