// How a product is shared among threads. An estimate of its time on a small GPU and on a large one picks among tiles.
#pragma once

#include <compare>
#include <cstdint>

#include "backends/gpu/host.h"

namespace weft::gpu {

/// What the choice depends on. A *quad* is four neighbouring elements, which a thread holds as one vector.
struct ProductSizes {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t depthQuads = 1;
  int64_t columnQuads = 1;
  /// What it takes to get one quad, in loads of a vector.
  int64_t inputCost = 1;
  int64_t weightCost = 1;
  /// How many quads of weights one load can bring.
  int64_t wideQuads = 1;
  /// Whether a quad of weights is four columns, and not four steps along the depth.
  bool areWeightsAcross = false;
  Vendor vendor = Vendor::Other;

  auto operator<=>(const ProductSizes&) const = default;
};

/// Which sides a workgroup loads together into its memory. Each thread loads the rest for itself.
enum class Staging : uint8_t { None, Input, Both };

struct Tiling {
  /// The sums that a thread keeps in registers.
  int rows = 1;
  int columnQuads = 1;
  /// The threads of a workgroup. Slices take turns along the depth, and add their sums up at the end. There
  /// are 1, 2, 4 or a multiple of 8.
  int rowThreads = 1;
  int columnThreads = 1;
  int slices = 1;
  Staging staging = Staging::None;
  /// The steps that a thread takes between two loads of workgroup memory.
  int stageSteps = 1;

  int CountThreads() const { return rowThreads * columnThreads * slices; }
  int GroupRows() const { return rows * rowThreads; }
  int GroupQuads() const { return columnQuads * columnThreads; }
};

/// What follows from a tiling, for both the estimate and the kernel.
struct TileLayout {
  TileLayout(const Tiling& tiling, const ProductSizes& sizes);

  bool FitsWorkgroup() const;

  int threads;
  /// The quads along the depth that a thread takes in one step, and a workgroup in one stage.
  int stepQuads;
  int stageQuads;
  /// So many neighbouring threads are neighbouring slices, so that together they read whole cache lines.
  int nearSlices = 1;
  /// The vectors of workgroup memory between one quad of the depth and the next.
  int inputPitch = 0;
  int weightPitch = 0;
  /// Threads store the quads of one line together, so those must fall in different banks. Either the pitch is odd, or
  /// each quad's lines are rotated by one more, which wastes no memory.
  bool rotatesInput = false;
  bool rotatesWeights = false;
  /// How many vectors each thread loads for a stage.
  int inputLoads = 0;
  int weightLoads = 0;
  int sharedVectors;
};

Tiling ChooseTiling(const ProductSizes& sizes);

/// For tests and for tuning: while this is set, it chooses instead.
extern Tiling (*tilingOverride)(const ProductSizes&);

}  // namespace weft::gpu
