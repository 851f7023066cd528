#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/buffer.h"
#include "weft/enumeration.h"
#include "weft/limits.h"

namespace weft {

WEFT_ENUM(DataType, Float32, Float16, Float64, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64, Bool)

size_t SizeOf(DataType type);
bool IsFloat(DataType type);

using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;

/// Sizes from the outermost axis to the innermost. Elements are dense and in row-major order.
using Shape = Ints;

/// The size of a dimension that is known only once the network has its inputs.
inline constexpr int64_t kOpen = -1;

/// What the integers of a tensor stand for: (integer - zeroPoint) * scale. It only describes, and no layer acts on it.
struct Quantization {
  /// One, or one for each index of `axis`. None if the tensor is not quantized.
  Reals scales;
  /// As many as there are scales.
  Ints zeroPoints;
  int64_t axis = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorInfo {
  Shape shape;
  DataType type = DataType::Float32;
  /// False where even the number of axes depends on the inputs. The shape is then empty.
  bool hasRank = true;
  /// What a model calls its open dimensions: empty, or one name for each axis.
  std::vector<std::string> dimensionNames;
  Quantization quantization;

  /// Whether the rank and every dimension are known.
  bool IsFixed() const;
  /// These two need a fixed shape, and throw past kMaxTensorBytes.
  size_t ElementCount() const;
  size_t ByteCount() const;

  bool operator==(const TensorInfo&) const = default;
};

/// A handle to a tensor's elements. Copies share the memory.
class Tensor {
 public:
  Tensor() = default;
  /// A managed handle: it has no memory until it is allocated or placed.
  explicit Tensor(TensorInfo tensorInfo) : info(std::move(tensorInfo)) {}

  static Tensor Zeros(TensorInfo info);
  static Tensor CopyOf(TensorInfo info, std::span<const std::byte> bytes);
  template <class T>
  static Tensor CopyOf(TensorInfo info, const std::vector<T>& elements) {
    return CopyOf(std::move(info), std::as_bytes(std::span(elements)));
  }
  /// Refers to the caller's memory, which must outlive the handle.
  static Tensor ViewOf(TensorInfo info, void* elements);

  /// Gives the handle memory of its own, with no defined contents.
  void Allocate();
  /// Points the handle at memory that something else owns, or at none.
  void Place(std::byte* address);
  void Place(Buffer& buffer, int64_t offset, const Shape& room = {});
  /// Points it at the other's place. Unlike ShareMemoryOf, this doesn't keep that memory alive.
  void PlaceLike(const Tensor& other);
  void ShareMemoryOf(const Tensor& other);

  /// Null unless the runtime has placed it.
  Buffer* GetBuffer() const { return buffer_; }
  /// Null unless it lies on a device, where it has a buffer to itself and no address.
  Device* GetDevice() const { return buffer_ != nullptr ? buffer_->GetDevice() : nullptr; }
  int64_t Offset() const { return offset_; }
  /// Empty if the elements are dense. A cache that can grow lies at the start of a larger tensor, of this shape.
  const Shape& Room() const { return room_; }
  /// The shape that its strides follow from.
  const Shape& LaidOutShape() const { return room_.empty() ? info.shape : room_; }

  bool HasMemory() const { return data_ != nullptr; }
  std::byte* Data() const { return data_; }
  /// Throws if the handle has no memory, or is not dense.
  std::span<std::byte> Bytes() const;
  template <class T>
  std::span<T> Elements() const {
    const std::span<std::byte> bytes = Bytes();
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// Equal infos and equal bits.
  bool operator==(const Tensor& other) const;

  TensorInfo info;

 private:
  std::byte* data_ = nullptr;
  std::shared_ptr<std::byte> owner_;
  Buffer* buffer_ = nullptr;
  int64_t offset_ = 0;
  Shape room_;
};

using CopyFunction = std::function<void(void* destination, const void* source, size_t bytes)>;
void CopyBytes(void* destination, const void* source, size_t bytes);

/// Copies, as raw bytes, the part that the two tensors have in common when aligned at their innermost axes.
void CopyTensorContents(const Tensor& source, const Tensor& destination, const CopyFunction& copy = CopyBytes);

}  // namespace weft
