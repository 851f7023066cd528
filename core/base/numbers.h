// Reference kernels compute in three wide types, so that one small loop serves all twelve data types.
#pragma once

#include <concepts>
#include <span>
#include <vector>

#include "weft/tensor.h"

namespace weft {

template <class T>
concept WideNumber = std::same_as<T, double> || std::same_as<T, int64_t> || std::same_as<T, uint64_t>;

/// A tensor's elements, converted as Cast does.
template <WideNumber T>
std::vector<T> Read(const Tensor& tensor);
/// The same, broadcast to a shape.
template <WideNumber T>
std::vector<T> ReadBroadcast(const Tensor& tensor, const Shape& shape);

/// Fills a tensor that has memory, converting as Cast does.
template <WideNumber T>
void Write(const Tensor& tensor, const std::vector<T>& values);

template <WideNumber T>
Tensor MakeTensor(TensorInfo info, const std::vector<T>& values) {
  Tensor tensor(std::move(info));
  tensor.Allocate();
  Write(tensor, values);
  return tensor;
}

/// Calls `function(T{})` with the wide type that holds every value of the data type.
template <class Function>
void WithWideType(DataType type, const Function& function) {
  if (IsFloat(type)) return function(double{});
  if (type == DataType::Uint64) return function(uint64_t{});
  function(int64_t{});
}

/// Integer arithmetic wraps, as it does in every format that we read.
template <WideNumber T>
T Add(T a, T b) {
  if constexpr (std::integral<T>) return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  return a + b;
}
template <WideNumber T>
T Subtract(T a, T b) {
  if constexpr (std::integral<T>) return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
  return a - b;
}
template <WideNumber T>
T Multiply(T a, T b) {
  if constexpr (std::integral<T>) return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a * b;
}

/// These two pass on a NaN from either side.
template <WideNumber T>
T Maximum(T a, T b) {
  return a < b || b != b ? b : a;  // NOLINT(misc-redundant-expression)
}
template <WideNumber T>
T Minimum(T a, T b) {
  return b < a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
}

/// Cuts towards zero and saturates. NaN gives 0.
int64_t TruncateToInteger(double value);

}  // namespace weft
