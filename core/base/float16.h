#pragma once

#include <cstdint>
#include <span>

namespace weft {

float Float16ToFloat(uint16_t bits);
/// Rounds to the nearest value, and halves to the even one.
uint16_t DoubleToFloat16(double value);

bool AreFinite(std::span<const uint16_t> halves);
void WidenFloat16(std::span<const uint16_t> source, float* destination);

}  // namespace weft
