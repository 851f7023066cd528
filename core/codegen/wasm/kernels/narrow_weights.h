// Reads weights that stay in memory as the file has them: integers of 2, 4 or 8 bits with a scale for each block, or
// floats. A step is 32 bits of one column, with its first weight in the low bits.
#pragma once

#include <numeric>

#include "codegen/wasm/function.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::codegen {

struct WeightFormat {
  /// 16 and 32 are finite floats, which have one block and no scales.
  int32_t bits;
  int32_t isSigned;
  /// Whether an integer picks one of a table's floats, and has no zero point.
  int32_t hasLevels;
  int32_t blockSize;
  int32_t blocks;
  /// 0 for the usual zero point, 2 for int16 that are in the range of a weight, or 4 for floats.
  int32_t zeroPointBytes;
  /// Whether each column's steps are neighbours. If not, they are laid out as in the product kernel's panels.
  int32_t isUnpacked;

  bool IsFloat() const { return bits > 8; }
  int PerStep() const { return 32 / bits; }
  int Depth() const { return blockSize * blocks; }
  int ColumnBytes() const { return Depth() / PerStep() * kFloatBytes; }
  /// The weights of a column that one turn of a loop takes.
  int GroupSize() const { return std::gcd(blockSize, IsFloat() ? kLanes * PerStep() : 32); }
  int GroupSteps() const { return GroupSize() / PerStep(); }
  int UsualZeroPoint() const { return 1 << (bits - 1); }
  /// For each block, a panel has its columns' scales and then their zero points.
  int ParameterBytes() const { return IsFloat() ? 0 : kPanelColumns * (kFloatBytes + zeroPointBytes); }
};

struct WeightAddresses {
  Address steps;
  Address parameters;
  Address levels;
};

/// One group of weights, in the columns that are read together: a panel, or half of one that is not packed.
class WeightGroup {
 public:
  /// `firstColumn` counts within the panel.
  WeightGroup(Function& f, const WeightFormat& format, const Int& steps, const Int& parameters, const Int& levels,
              int firstColumn);

  /// In vectors.
  int Width() const { return format_->isUnpacked != 0 ? 1 : 2; }
  Vec Scales() const;
  /// As int32. They must be stored as int16.
  Vec WholeZeroPoints() const;

  /// Signed integers come with 128 added.
  void ForEachStep(Callback<void(const Vec& words, int step)> use) const;
  /// The floats that the weights stand for. If the caller scales halves, they come kSpreadHalfFactor times too small.
  void ForEachRow(bool areHalvesScaled, Callback<void(const Vec& weights, int row)> use) const;

 private:
  Int ZeroPointAddress() const;

  Function* f_;
  const WeightFormat* format_;
  Int steps_;
  Int parameters_;
  Int levels_;
  int firstColumn_;
};

/// Goes down `streams` panels side by side, which are `spacing` panels apart. `addresses` points at WeightAddresses,
/// and `panel` counts from those.
void ForEachWeightGroup(Function& f, const WeightFormat& format, const Int& addresses, const Int& panel, int streams,
                        const Int& spacing, Callback<void(const std::vector<WeightGroup>&)> body);

}  // namespace weft::codegen
