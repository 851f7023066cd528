// Readers for the sides of a product that are matrices.
#pragma once

#include "backends/gpu/operators/products/product.h"

namespace weft::gpu {

/// Where a side's elements lie in its tensor.
struct Matrix {
  Size lines;
  Size depth;
  Size lineStride;
  Size depthStride;
  /// An expression for the index of a batch's first element, given the batch as `i`.
  std::string start;
};

/// Unless its quads lie side by side, they are read an element at a time.
Side DefineAlong(Kernel& kernel, const Tensor& tensor, const Matrix& matrix);
/// For weights with a line stride of 1.
Side DefineAcross(Kernel& kernel, const Tensor& tensor, const Matrix& matrix);

/// Makes a Side's `load` from a function `(place, k: u32) -> vec4` that gives so many lanes at the depth k.
std::string DefineQuads(Kernel& kernel, const char* place, DataType type, const std::string& read, Lanes lanes);

/// ProductCode::locateResult for results of [batch, rows, columns].
std::string DefineDenseResults(Kernel& kernel, const Product& product);

/// Whether the types are ones that the kernel multiplies, and any scale or zero point is constant along the depth.
bool CanMultiply(const Operation& product);
/// For Operator::allowsShortcut: whether it has int32 sums of numbers no larger than bytes, which floats can multiply.
bool MultipliesBytes(const Operation& product);
/// Has weights that DefineAlong or DefineAcross reads take the product's scale and zero point, if it has them.
Side Dequantize(Kernel& kernel, const Operation& operation, const Product& product, Side weights);

}  // namespace weft::gpu
