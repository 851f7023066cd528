#include "backends/gpu/operators/products/tiling.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "backends/gpu/kernel.h"
#include "base/shape.h"

namespace weft::gpu {
namespace {

// These figures are typical of the GPUs' published designs, and have not been fitted to timings.
//
// A core runs 4 warps of 32 lanes at a time. Work is counted in *slots*: the time of one warp's multiply-add.
constexpr double kLanes = 32;
constexpr double kSlotsPerCycle = 4;
/// A core's cache gives 128 bytes in a cycle, and a warp's vectors are 512.
constexpr double kLoadSlots = 16;
/// It also serves only one cache line in a cycle, which is what scattered loads pay for.
constexpr double kSlotsPerCacheLine = 4;
constexpr double kQuadsPerCacheLine = 8;
constexpr double kBarrierSlots = 24;
/// The wait for a load that misses the core's own cache.
constexpr double kLatencyCycles = 400;
constexpr double kLoadsUnderWay = 8;
/// Shifting, masking, converting and scaling a quad of packed weights.
constexpr double kUnpackSlots = 20;
/// A warp that has the core to itself can't issue in every cycle.
constexpr double kCyclesPerLoneSlot = 1.5;
/// What the cache that the cores share gives each of them.
constexpr double kBytesPerCycle = 16;
/// Even an empty dispatch takes a few microseconds, so a tiny product gains nothing from a larger shader.
constexpr double kDispatchCycles = 4000;

/// These limit how many workgroups a core holds at once, and so how much waiting it can hide.
constexpr double kRegistersPerCore = 65536;
constexpr double kSharedBytesPerCore = 65536;
/// A shader with this many copies of a load or of 16 multiply-adds must be twice as fast to be worth compiling,
/// and fetching anew in each run.
constexpr double kCopiesThatDouble = 300;

/// What differs among makers.
struct Family {
  /// A small and a large GPU. WebGPU doesn't tell which it is, so the product of their times counts.
  double cores[2];
  /// Beyond about this many for a thread, the compiler spills or too few threads fit.
  double mostRegisters;
  /// Workgroup memory is about twice as quick as the cache, as threads that read the same vector share the transfer.
  double sharedLoadSlots = 8;
};

/// In the order of Vendor.
constexpr Family kFamilies[] = {
    // Mostly Intel's, whose threads have 128 registers at the most.
    {{6, 40}, 104},
    {{24, 120}, 184},
    {{6, 48}, 152},
    {{6, 32}, 128},
    // Mali has 64 registers, and its workgroup memory is the cache.
    {{3, 10}, 80, kLoadSlots},
    {{4, 12}, 88},
};

/// Rows and quads of columns for a thread.
constexpr std::pair<int, int> kRegisterTiles[] = {{1, 1}, {2, 1}, {4, 1}, {4, 2}, {8, 1}, {8, 2}};
constexpr int kLeastThreads = 32;
constexpr int kMostSlices = 64;
/// A cache line's worth. A wide step takes half as many, as it scatters the loads of the input.
constexpr int kMostNearSlices = 8;
/// A stage's loads wait in registers while the stage before is multiplied.
constexpr int kMostStageLoads = 8;

constexpr int kVectorBytes = 16;
/// Workgroup memory has 32 banks of a word each.
constexpr int kVectorsOverBanks = 8;

int Share(int items, int threads) { return static_cast<int>(DivideRoundingUp(items, threads)); }
double Pieces(int64_t whole, double piece) { return std::ceil(static_cast<double>(whole) / piece); }
double LoadSlots(double cacheLines) { return std::max(kLoadSlots, cacheLines * kSlotsPerCacheLine); }
/// The time of two things that go on at once, but never fully.
double Overlap(double a, double b) { return std::sqrt((a * a) + (b * b)); }
/// Plain loads are all under way together, but the copies of a long formula run one after the other.
double Waits(int copies, double cost) { return cost > kLoadsUnderWay ? copies * cost / kLoadsUnderWay : 1; }

/// Only the order of the results means anything.
double Estimate(const Tiling& tiling, const ProductSizes& sizes) {
  const Family& family = kFamilies[static_cast<size_t>(sizes.vendor)];
  const TileLayout layout(tiling, sizes);
  const bool stagesInput = tiling.staging != Staging::None;
  const bool stagesWeights = tiling.staging == Staging::Both;
  const double sums = tiling.rows * tiling.columnQuads;
  const double weightVectors = 4 * tiling.columnQuads;
  const double registers = 16 + (4 * sums) + (4 * weightVectors) + (5 * (layout.inputLoads + layout.weightLoads)) +
                           (stagesInput ? 0 : 3 * tiling.rows) + (stagesWeights ? 0 : weightVectors);
  if (!layout.FitsWorkgroup() || registers > family.mostRegisters) return INFINITY;

  const auto inputCost = static_cast<double>(sizes.inputCost);
  const auto weightCost = static_cast<double>(sizes.weightCost);
  const double depth = Pieces(sizes.depthQuads, 1);
  const double steps = Pieces(sizes.depthQuads, layout.stepQuads * tiling.slices);
  const double stages = stagesInput ? Pieces(sizes.depthQuads, layout.stageQuads) : 0;
  const double warpRows = std::ceil(kLanes / (layout.nearSlices * tiling.columnThreads));
  const double warpColumns = std::min<double>(kLanes / layout.nearSlices, tiling.columnThreads);
  // Short rows share cache lines.
  const double linesPerRow = std::min(1.0, depth / kQuadsPerCacheLine);
  const double inputLines = warpRows * linesPerRow * (layout.stepQuads > 1 ? layout.nearSlices : 1);
  const double weightLines = sizes.areWeightsAcross ? (tiling.rowThreads > 1 ? 1 : warpRows) : warpColumns;
  const double inputSlots = stagesInput ? family.sharedLoadSlots : inputCost * LoadSlots(inputLines);
  const double unpackSlots = layout.stepQuads > 1 ? kUnpackSlots : 0;
  const double weightSlots =
      stagesWeights ? family.sharedLoadSlots : (weightCost * LoadSlots(weightLines) / layout.stepQuads) + unpackSlots;
  const double stagedLoads = (layout.inputLoads * (inputCost + 1)) + (layout.weightLoads * (weightCost + 1));
  const double outputLines = warpRows * std::min(1.0, Pieces(sizes.columnQuads, 1) / kQuadsPerCacheLine);
  const double finishSlots =
      tiling.slices > 1 ? (3 * kBarrierSlots) + (sums * 3 * kLoadSlots) : sums * LoadSlots(outputLines);
  const double slots =
      (steps * layout.stepQuads * ((16 * sums) + (tiling.rows * inputSlots) + (weightVectors * weightSlots))) +
      (stages * ((2 * kBarrierSlots) + (stagedLoads * LoadSlots(linesPerRow * kLanes / layout.stageQuads)))) +
      finishSlots;
  const double inputWaits = stagesInput ? stages * Waits(layout.inputLoads, inputCost)
                                        : steps * Waits(tiling.rows * layout.stepQuads, inputCost);
  const double waits = 1 + inputWaits + (tiling.staging == Staging::Input ? steps : 0);

  const double groups =
      Pieces(sizes.batch, 1) * Pieces(sizes.rows, tiling.GroupRows()) * Pieces(sizes.columnQuads, tiling.GroupQuads());
  const double warps = Pieces(layout.threads, kLanes);
  const double groupBytes =
      depth * kVectorBytes * (tiling.GroupRows() + (4 * tiling.GroupQuads() / Pieces(sizes.wideQuads, 1)));
  const double groupCycles = Overlap(warps * slots / kSlotsPerCycle, groupBytes / kBytesPerCycle);
  const double loneCycles = (slots * kCyclesPerLoneSlot) + (waits * kLatencyCycles);
  const double resident = std::floor(std::min(kRegistersPerCore / (registers * warps * kLanes),
                                              kSharedBytesPerCore / ((layout.sharedVectors + 1) * kVectorBytes)));

  const double copies = (sums * (layout.stepQuads + 1)) + stagedLoads +
                        (stagesInput ? 0 : tiling.rows * layout.stepQuads * inputCost) +
                        (stagesWeights ? 0 : weightVectors * weightCost);
  double score = 1;
  for (const double cores : family.cores) {
    // Not rounded up, which would suit only these very counts of cores.
    const double turns = Overlap(groups / cores, 1);
    const double busy = turns * groupCycles;
    const double waiting = std::max(turns / resident, 1.0) * loneCycles;
    score *= (kDispatchCycles + Overlap(busy, waiting)) * (1 + (copies / kCopiesThatDouble));
  }
  return score;
}

/// Where all slices take equally many steps the loop has no branch, so a compiler can start several steps' loads at
/// once.
void EvenOutSlices(Tiling& tiling, const ProductSizes& sizes) {
  if (tiling.slices <= kMostNearSlices) return;
  const TileLayout layout(tiling, sizes);
  const double steps = Pieces(sizes.depthQuads, layout.stageQuads);
  tiling.slices =
      kMostNearSlices * static_cast<int>(Pieces(sizes.depthQuads, steps * layout.stepQuads * kMostNearSlices));
}

/// The longest stage that fits, or the whole depth.
void LengthenStage(Tiling& tiling, const ProductSizes& sizes) {
  const auto steps = static_cast<int>(Pieces(sizes.depthQuads, TileLayout(tiling, sizes).stageQuads));
  for (Tiling longer = tiling; tiling.stageSteps < steps; tiling = longer) {
    longer.stageSteps = std::min(2 * tiling.stageSteps, steps);
    const TileLayout layout(longer, sizes);
    if (!layout.FitsWorkgroup() || layout.inputLoads + layout.weightLoads > kMostStageLoads) return;
  }
}

Tiling Search(const ProductSizes& sizes) {
  Tiling best;
  double least = INFINITY;
  const auto consider = [&](Tiling tiling) {
    EvenOutSlices(tiling, sizes);
    if (tiling.staging != Staging::None) LengthenStage(tiling, sizes);
    // A shorter stage takes fewer registers and fewer copies of the input's formula.
    for (int tries = 0; tries < 3 && tiling.stageSteps > 0; ++tries, tiling.stageSteps /= 2) {
      const double score = Estimate(tiling, sizes);
      if (score >= least) continue;
      least = score;
      best = tiling;
    }
  };
  for (const auto& [rows, quads] : kRegisterTiles) {
    if (rows >= 2 * sizes.rows || quads > sizes.columnQuads) continue;
    const double across = Pieces(sizes.columnQuads, quads);
    for (int most = 1; most <= 64 && most < 2 * across; most *= 2) {
      // Widths such as 24 or 40 then leave no thread idle.
      const auto columnThreads = static_cast<int>(std::ceil(across / std::ceil(across / most)));
      for (int slices = 1; slices <= kMostSlices && slices < 2 * sizes.depthQuads + 1; slices *= 2) {
        for (int threads = kLeastThreads; threads <= kMostThreads; threads *= 2) {
          const int rowThreads = threads / (most * slices);
          if (rowThreads == 0 || (rowThreads > 1 && threads > kLeastThreads && rowThreads * rows >= 2 * sizes.rows))
            continue;
          consider({rows, quads, rowThreads, columnThreads, slices, Staging::None});
          if (columnThreads > 1) consider({rows, quads, rowThreads, columnThreads, slices, Staging::Input});
          if (rowThreads > 1) consider({rows, quads, rowThreads, columnThreads, slices, Staging::Both});
        }
      }
    }
  }
  return best;
}

}  // namespace

Tiling (*tilingOverride)(const ProductSizes&) = nullptr;

TileLayout::TileLayout(const Tiling& tiling, const ProductSizes& sizes)
    : threads(tiling.CountThreads()),
      stepQuads(tiling.staging == Staging::Both ? 1 : static_cast<int>(sizes.wideQuads)),
      stageQuads(tiling.stageSteps * tiling.slices * stepQuads) {
  if (tiling.staging != Staging::None) {
    rotatesInput = tiling.rowThreads % kVectorsOverBanks == 0;
    inputPitch = tiling.GroupRows() | (rotatesInput ? 0 : 1);
    inputLoads = Share(tiling.GroupRows() * stageQuads, threads);
  }
  if (tiling.staging == Staging::Both) {
    rotatesWeights = !sizes.areWeightsAcross && tiling.columnThreads % kVectorsOverBanks == 0;
    weightPitch = (4 * tiling.GroupQuads()) + (sizes.areWeightsAcross || rotatesWeights ? 0 : 1);
    weightLoads = Share(4 * tiling.GroupQuads() * stageQuads, threads);
  } else if (!sizes.areWeightsAcross) {
    nearSlices = std::min(tiling.slices, kMostNearSlices / (stepQuads > 1 ? 2 : 1));
  }
  const int partialSums = tiling.slices > 1 ? threads * tiling.rows * tiling.columnQuads : 0;
  sharedVectors = std::max((inputPitch + weightPitch) * stageQuads, partialSums);
}

bool TileLayout::FitsWorkgroup() const {
  return threads <= kMostThreads && sharedVectors * kVectorBytes <= kMostWorkgroupBytes;
}

Tiling ChooseTiling(const ProductSizes& sizes) {
  if (tilingOverride != nullptr) return tilingOverride(sizes);
  // A model asks several times for each layer, and many layers are alike.
  constexpr size_t kMostRemembered = 1024;
  thread_local std::map<ProductSizes, Tiling> chosen;
  if (chosen.size() > kMostRemembered) chosen.clear();
  const auto [entry, isNew] = chosen.try_emplace(sizes);
  if (isNew) entry->second = Search(sizes);
  return entry->second;
}

}  // namespace weft::gpu
