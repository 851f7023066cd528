#pragma once

#include "backends/cpu/operators/image.h"
#include "backends/cpu/scheduling/sink.h"
#include "backends/cpu/weights/panels.h"

namespace weft::cpu {

/// How many columns of weights one call should take: a multiple of 32.
int64_t ColumnsPerCall(int64_t columns, int64_t columnBytes, int64_t pixels, int64_t threads);
/// Such an operand ends at a column that the kernel counts from the first, so each call must take all the columns.
bool HasNarrowOperand(const Sink& sink);

/// Convolves the first `depth` steps of each pixel.
void ScheduleConvolution(Schedule& schedule, const WindowedImage& image, int64_t depth, const Panels& weights,
                         const Sink& sink);

/// The left side of a matrix product.
struct Matrix {
  Address address;
  int64_t rows;
  /// In steps.
  int64_t depth;
  /// In elements.
  int64_t stride;
  bool areRowsFixed;
  bool isStrideFixed = true;
};

void ScheduleProduct(Schedule& schedule, const Matrix& matrix, const Panels& weights, const Sink& sink);

/// The right side of a product of floats, where it lies. One of its strides is 1.
struct UnpackedMatrix {
  Address address;
  StridedMatrix layout;
  bool areColumnsFixed;
  bool isDepthFixed;
  /// One value for each column, or None.
  Address bias = Address::None;
};

/// For one row. Returns the cycles for the barrier that must follow, after as many of these as can run side by side.
int64_t ListVectorProduct(Schedule& schedule, Address vector, const UnpackedMatrix& matrix, const Sink& sink);

}  // namespace weft::cpu
