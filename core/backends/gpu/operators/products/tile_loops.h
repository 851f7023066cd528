// The entry point of a product's kernel: its loops along the depth, for one tiling.
#pragma once

#include "backends/gpu/operators/products/product.h"

namespace weft::gpu {

struct TiledProduct {
  Product product;
  ProductSizes sizes;
  Tiling tiling;
  Size rowTiles;
  Size columnTiles;
  /// The type of the sums.
  const char* vector;
  /// Whether integers are multiplied as floats, into parts of the sums.
  bool hasParts;
};

/// The names of what the loops call, besides the sides.
struct TileFunctions {
  /// `(batch, quad) -> vec4`: what a quad of columns starts from.
  std::string start;
  /// As in Side.
  std::string unpack;
  /// From four lines of the weights to a block of 4 by 4, with a vector for each step along the depth.
  std::string block;
  /// `(sums, quad of the input, block) -> vec4`.
  std::string multiplyAdd;
  /// `(batch, row, quad, sums)`, which may be past the last row or column.
  std::string store;
};

void AddTileLoops(Kernel& kernel, const TiledProduct& tiled, const ProductCode& code, const TileFunctions& functions);

}  // namespace weft::gpu
