// The one kernel behind all that multiplies: a batch of [rows, depth] by [depth, columns] products. A layer only says
// where the elements of its two sides lie, and where its results go. Nothing is packed, so weights are uploaded as they
// are, and needn't be constant.
#pragma once

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/products/tiling.h"

namespace weft::gpu {

/// The WGSL functions that read one side. A *line* is a row of the input or a column of the weights.
struct Side {
  /// `(batch: u32, line: u32)`, called before the loop along the depth. It returns a *place*, of any type. The line may
  /// be past the last.
  std::string locate;
  /// `(place, step: u32) -> vec4` gives a quad of the line, with zeros past the depth. For weights that are across,
  /// line 4c + j gives columns 4c to 4c + 3, at the depth 4 * step + j.
  std::string load;
  /// If `load` brings several quads in some other type: `(loaded, quad: u32) -> vec4`.
  std::string unpack;
};

struct ProductCode {
  Side input;
  Side weights;
  /// `(batch: u32, row: u32) -> u32`: the index of the row's first result. In a TransposeConvolution, 0xffffffff drops
  /// it.
  std::string locateResult;
  /// `(batch: u32) -> u32`, if batches differ in depth.
  std::string depth;
  /// Whether the input gives padding as -0, and no other number, which then leaves out even a weight that is not
  /// finite.
  bool marksPadding = false;
};

struct Product {
  Size batch;
  Size rows;
  /// The most that a batch has.
  Size depth;
  Size columns;
  /// Batches take turns among so many sets of columns.
  int64_t groups = 1;
  /// As in ProductSizes, for inputs that lie in buffers.
  int64_t inputCost = 1;
  int64_t weightCost = 1;
  int64_t wideQuads = 1;
  bool areWeightsAcross = false;
  /// Whether there may be one row in a run and many in the next, as in a decoder.
  bool mayHaveOneRow = false;
};

/// Up to so many rows each read all the weights for themselves, and find them in the cache.
inline constexpr int64_t kMostSingleRows = 4;
/// For Product::mayHaveOneRow.
inline bool MayBeFew(Size rows) { return !rows.IsFixed() && rows.Factor() <= kMostSingleRows; }

/// Inputs 0 and 1 are the sides. `define` is told how many quads of weights to load in a step.
void PlanProduct(Planner& planner, const Operation& operation, const Product& product,
                 const std::function<ProductCode(Kernel&, int stepQuads)>& define);

/// For Operator::countReads, as if the sides were plain matrices and the batch shared neither.
double CountProductReads(const Product& product, size_t slot);
/// What the model says of a tensor's sizes, with a guess for each that is open.
Sizes GuessSizes(const Tensor& tensor);

}  // namespace weft::gpu
