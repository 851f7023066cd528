// Winograd's method gets m outputs of an r-tap filter from n = m + r - 1 multiplies, by evaluating both as polynomials
// at the points 0, 1, -1, 2, -2, 1/2, -1/2 (the first n - 1 of them) and at infinity. This kernel takes activations and
// filters to those points, and results back, along one axis.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

inline constexpr int kMostWinogradPoints = 8;
/// The point at which adding a value adds it to every output.
inline constexpr int kWinogradBiasPoint = 1;

struct WinogradSpec {
  /// 1, which copies, or 4, 6 or 8.
  int32_t points;
  /// 0 for the way to the points. Otherwise the way back, to the first `stored` of this many outputs.
  int32_t outputs;
  int32_t stored;
  /// How far apart the values that go in are, in bytes, or kArgument if each has its own address.
  int32_t sourceStride;
  /// In elements.
  int32_t outputStride;
  /// May be kArgument.
  int32_t columns;
  /// How many rows apart the results go.
  int32_t rowSpacing = 1;
  /// Unless it is 0, what goes to the points is a filter of this many taps, of which all but the first `stored` are
  /// zeros.
  int32_t taps = 0;
};

struct WinogradArguments {
  std::array<Address, kMostWinogradPoints> sources;
  int32_t columns;
  /// It is done this many times, moving on by these bytes in the sources, and rows and columns in the destination.
  int32_t count;
  int32_t sourceStep;
  int32_t rowStep;
  int32_t columnStep;
  Destination destination;
};

/// What a filter's tap is multiplied by on its way to a point.
double WinogradFilterFactor(int points, int taps, int point, int tap);

void Emit(Function& f, const WinogradSpec& spec, const Program& program);

}  // namespace weft::codegen
