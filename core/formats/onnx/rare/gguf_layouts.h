// Where the numbers lie in a block of each of GGUF's quantized formats.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/tensor.h"

namespace weft::onnx {

/// Some bits of one byte of a block, as a part of a whole number.
struct BitPiece {
  uint32_t Of(uint32_t value) const;

  int byte = 0;
  int shift = 0;
  int bits = 0;
  /// Where they go in the number.
  int place = 0;
  /// Makes a signed byte count from its lowest value.
  bool flipsSign = false;
  /// If not 0, the byte is a fraction in base 3, and this power of 3 brings the digit that is wanted to the front.
  uint32_t ternaryShift = 0;

  bool operator==(const BitPiece&) const = default;
};

/// A list of whole numbers. Number i is the sum of piece i of each plane.
using BitPlanes = std::vector<std::vector<BitPiece>>;

/// The bits of a float that a whole block shares, and a multiple of it for each of the block's equal runs of elements.
struct BlockFactor {
  /// Of float16, or of float32 if there are four planes. Empty for 1.
  BitPlanes shared;
  /// Empty for 1.
  BitPlanes multiples;
  /// What each of their numbers stands for.
  Reals levels;
};

/// An element is scale * (its code - zero) + offset.
struct GgufLayout {
  /// Unset for a format that we lack.
  static std::optional<GgufLayout> Of(std::string_view format);

  int64_t bytes = 0;
  BitPlanes codes;
  int64_t zero = 0;
  /// If there are any, a code stands for one of these.
  Reals levels;
  BlockFactor scale;
  std::optional<BlockFactor> offset;
};

}  // namespace weft::onnx
