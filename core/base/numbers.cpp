#include "base/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/check.h"
#include "base/float16.h"
#include "base/shape.h"

namespace weft {
namespace {

struct Float16 {
  uint16_t bits;
};
struct Bool {
  uint8_t byte;
};

template <class To, class From>
To Convert(From value) {
  if constexpr (std::same_as<From, Float16>) {
    return Convert<To>(Float16ToFloat(value.bits));
  } else if constexpr (std::same_as<From, Bool>) {
    return value.byte != 0 ? 1 : 0;
  } else if constexpr (std::same_as<To, Float16>) {
    return {DoubleToFloat16(static_cast<double>(value))};
  } else if constexpr (std::same_as<To, Bool>) {
    return {value != 0};
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    const bool needsTopBit = std::same_as<To, uint64_t> && value >= 0x1p63 && value < 0x1p64;
    return needsTopBit ? static_cast<To>(value) : static_cast<To>(TruncateToInteger(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class To>
void ConvertAll(const From* from, size_t count, To* to) {
  for (size_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
}

template <WideNumber T>
constexpr DataType kDataTypeOf = std::same_as<T, double>    ? DataType::Float64
                                 : std::same_as<T, int64_t> ? DataType::Int64
                                                            : DataType::Uint64;

template <class Function>
void WithStoredType(DataType type, const Function& function) {
  // clang-format off
  switch (type) {
    case DataType::Float32: return function(float{});
    case DataType::Float16: return function(Float16{});
    case DataType::Float64: return function(double{});
    case DataType::Int8: return function(int8_t{});
    case DataType::Int16: return function(int16_t{});
    case DataType::Int32: return function(int32_t{});
    case DataType::Int64: return function(int64_t{});
    case DataType::Uint8: return function(uint8_t{});
    case DataType::Uint16: return function(uint16_t{});
    case DataType::Uint32: return function(uint32_t{});
    case DataType::Uint64: return function(uint64_t{});
    case DataType::Bool: return function(Bool{});
  }
  // clang-format on
}

}  // namespace

int64_t TruncateToInteger(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

template <WideNumber T>
std::vector<T> Read(const Tensor& tensor) {
  const size_t count = tensor.info.ElementCount();
  const std::byte* data = tensor.Bytes().data();
  if (tensor.info.type == kDataTypeOf<T>) {
    const auto* same = reinterpret_cast<const T*>(data);
    return {same, same + count};
  }
  std::vector<T> values(count);
  WithStoredType(tensor.info.type, [&]<class Stored>(Stored) {
    ConvertAll(reinterpret_cast<const Stored*>(data), count, values.data());
  });
  return values;
}

template <WideNumber T>
std::vector<T> ReadBroadcast(const Tensor& tensor, const Shape& shape) {
  std::vector<T> values = Read<T>(tensor);
  const auto count = static_cast<size_t>(Volume(shape));
  if (values.size() == count) return values;
  LoopNest loops{.sizes = shape, .strides = {BroadcastStrides(tensor.info.shape, shape.size())}};
  loops.Simplify();
  const int64_t rowLength = loops.sizes.back();
  const int64_t step = loops.strides[0].back();
  loops.sizes.pop_back();
  std::vector<T> repeated(count);
  T* next = repeated.data();
  for (Indexer row(loops.sizes); row; ++row) {
    const T* source = values.data() + Dot(*row, loops.strides[0]);
    for (int64_t i = 0; i < rowLength; ++i) *next++ = source[i * step];
  }
  return repeated;
}

template <WideNumber T>
void Write(const Tensor& tensor, const std::vector<T>& values) {
  if (values.size() != tensor.info.ElementCount()) {
    Fail(ErrorCode::Internal, values.size(), " values don't fill ", tensor.info);
  }
  std::byte* data = tensor.Bytes().data();
  WithStoredType(tensor.info.type, [&]<class Stored>(Stored) {
    ConvertAll(values.data(), values.size(), reinterpret_cast<Stored*>(data));
  });
}

#define WEFT_INSTANTIATE(T)                                           \
  template std::vector<T> Read(const Tensor&);                        \
  template std::vector<T> ReadBroadcast(const Tensor&, const Shape&); \
  template void Write(const Tensor&, const std::vector<T>&);
WEFT_INSTANTIATE(double)
WEFT_INSTANTIATE(int64_t)
WEFT_INSTANTIATE(uint64_t)
#undef WEFT_INSTANTIATE

}  // namespace weft
