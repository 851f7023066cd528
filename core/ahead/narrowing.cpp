#include "ahead/narrowing.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/float16.h"
#include "base/shape.h"

namespace weft::ahead {
namespace {

using Integers = std::vector<int32_t>;
using Floats = std::span<const float>;

bool AreSame(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

std::optional<Narrowed> AsBytes(const Integers& values, int32_t lowered, Floats scales = {}) {
  const auto [least, most] = std::ranges::minmax(values);
  if (most - least > UINT8_MAX) return {};
  const bool fits = least + lowered >= INT8_MIN && most + lowered <= INT8_MAX;
  Narrowed narrowed{DataType::Int8, fits ? -lowered : least - INT8_MIN, std::ssize(scales)};
  narrowed.bytes.resize(values.size());
  std::ranges::transform(values, narrowed.bytes.begin(),
                         [&](int32_t value) { return static_cast<char>(value - narrowed.offset); });
  narrowed.bytes += AsCode(scales);
  return narrowed;
}

/// Appends the whole numbers that give the values when they are multiplied by the scale, if there are such.
bool Divide(Floats values, float scale, Integers& steps) {
  const size_t before = steps.size();
  for (const float value : values) {
    const float quotient = std::nearbyint(value / scale);
    if (!(std::abs(quotient) <= INT16_MAX) ||
        !AreSame(static_cast<float>(static_cast<int32_t>(quotient)) * scale, value)) {
      steps.resize(before);
      return false;
    }
    steps.push_back(static_cast<int32_t>(quotient));
  }
  return true;
}

/// The largest value is at most 255 steps, and the scale is that far from their quotient only as rounding allows.
std::optional<float> FindScale(Floats values, Integers& steps) {
  if (Divide(values, 1, steps)) return 1;
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  for (int count = 1; count <= UINT8_MAX; ++count) {
    const auto quotient = std::bit_cast<uint32_t>(largest / static_cast<float>(count));
    for (const uint32_t bits : {quotient, quotient - 1, quotient + 1}) {
      if (Divide(values, std::bit_cast<float>(bits), steps)) return std::bit_cast<float>(bits);
    }
  }
  return {};
}

std::optional<Narrowed> AsScaledBytes(Floats values, size_t rowLength) {
  Integers steps;
  std::vector<float> scales;
  for (size_t start = 0; start < values.size(); start += rowLength) {
    const std::optional<float> scale = FindScale(values.subspan(start, rowLength), steps);
    if (!scale) return {};
    scales.push_back(*scale);
  }
  if (scales.size() == 1 && scales[0] == 1) scales.clear();
  return AsBytes(steps, 0, scales);
}

std::optional<Narrowed> AsHalves(Floats values) {
  std::vector<uint16_t> halves;
  for (const float value : values) {
    if (!std::isfinite(value) || !AreSame(Float16ToFloat(halves.emplace_back(DoubleToFloat16(value))), value))
      return {};
  }
  return Narrowed{.type = DataType::Float16, .bytes = AsCode(std::span(halves))};
}

std::optional<Narrowed> NarrowFloats(Floats values, size_t rowLength) {
  // A shorter row takes no less with a scale of its own than as float16.
  constexpr size_t kLeastScaledRow = 5;
  std::optional<Narrowed> narrowed = AsScaledBytes(values, values.size());
  if (!narrowed) narrowed = AsHalves(values);
  if (!narrowed && rowLength >= kLeastScaledRow) narrowed = AsScaledBytes(values, rowLength);
  return narrowed;
}

template <class Element>
Integers IntegersOf(const Tensor& values) {
  const std::span<const Element> elements = values.Elements<const Element>();
  return {elements.begin(), elements.end()};
}

}  // namespace

Narrowed NarrowValues(const Tensor& values, int32_t lowered) {
  const DataType type = values.info.type;
  std::optional<Narrowed> narrowed;
  if (type == DataType::Int8) narrowed = AsBytes(IntegersOf<int8_t>(values), lowered);
  if (type == DataType::Int16) narrowed = AsBytes(IntegersOf<int16_t>(values), lowered);
  if (type == DataType::Float32)
    narrowed = NarrowFloats(values.Elements<const float>(), static_cast<size_t>(values.info.shape.back()));
  return narrowed ? *std::move(narrowed) : Narrowed{.type = type, .bytes = AsCode(values.Bytes())};
}

}  // namespace weft::ahead
