#include "backends/cpu/operators/sparse.h"

#include <algorithm>

#include "codegen/wasm/kernels/sparse.h"

namespace weft::cpu {
namespace {

using codegen::kLanes;
using codegen::SparseEntry;

/// Eight sums keep the multiply-add units busy, and more would crowd L1.
constexpr int64_t kUsualVectors = 8;
constexpr int64_t kLeastRows = 16;

/// Tiles of nearly equal size. Rows that fill no whole tile are done by one that overlaps.
int64_t CountTileVectors(int64_t rows) {
  const int64_t vectors = DivideRoundingUp(rows, kLanes);
  const int64_t fewTiles =
      DivideRoundingUp(vectors, std::clamp<int64_t>(rows / kLanes, 1, codegen::kMostSparseVectors));
  return fewTiles <= 3 ? std::clamp<int64_t>(rows / kLanes, 1, DivideRoundingUp(vectors, fewTiles)) : kUsualVectors;
}

/// For each row, as measured: a weight costs a load besides its multiply-add, and each channel is transposed.
double EstimateSparseCycles(const StridedMatrix& matrix, size_t weights, int64_t rows) {
  constexpr int64_t kL1Floats = 7 << 10;
  const int64_t tileRows = CountTileVectors(rows) * kLanes;
  const double weightsPerCycle = matrix.depth * tileRows <= kL1Floats ? 6.5 : 4.5;
  const double cycles = (static_cast<double>(weights) / weightsPerCycle) + (0.3 * static_cast<double>(matrix.depth)) +
                        (0.4 * static_cast<double>(matrix.columns));
  return cycles * static_cast<double>(RoundUp(rows, tileRows)) / static_cast<double>(rows);
}

/// Nothing if too few weights are zero.
std::optional<std::vector<SparseEntry>> ListEntries(const Operation& operation, const StridedMatrix& matrix,
                                                    int64_t rows) {
  const std::span<const float> weights = operation.Input(1).Elements<float>();
  const double denseCycles = static_cast<double>(matrix.depth * RoundUp(matrix.columns, kLanes)) / 8;
  // A sample rules out nearly every layer without reading all its weights.
  const std::span<const float> sample = weights.first(std::min<size_t>(weights.size(), 4096));
  if (std::ranges::count(sample, 0.0F) * 4 < std::ssize(sample)) return std::nullopt;
  const size_t count = weights.size() - static_cast<size_t>(std::ranges::count(weights, 0.0F));
  if (EstimateSparseCycles(matrix, count, rows) > 0.95 * denseCycles) return std::nullopt;

  std::vector<SparseEntry> entries;
  for (int64_t column = 0; column < matrix.columns; ++column) {
    const size_t head = entries.size();
    entries.push_back(
        {HasColumnBias(operation) ? operation.Input(2).Elements<float>()[static_cast<size_t>(column)] : 0, 0});
    for (int64_t row = 0; row < matrix.depth; ++row) {
      const float weight = weights[static_cast<size_t>((row * matrix.depthStride) + (column * matrix.columnStride))];
      if (weight != 0) entries.push_back({weight, Narrow(row)});
    }
    entries[head].number = static_cast<int32_t>(entries.size() - head - 1);
  }
  return entries;
}

class SparseProduct final : public Head {
 public:
  SparseProduct(const Operation& operation, const StridedMatrix& matrix, std::vector<SparseEntry> entries)
      : operation_(&operation), depth_(matrix.depth), columns_(matrix.columns), entries_(std::move(entries)) {}

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const int64_t rows = Volume(operation_->InputShape()) / depth_;
    const Sink sink = outlet.Open(columns_, /*areColumnsFixed=*/true);
    const int64_t vectors = CountTileVectors(rows);
    const codegen::SparseSpec spec{Narrow(depth_), Narrow(columns_), Narrow(vectors),
                                   Narrow(std::min<int64_t>(rows, kLanes))};
    const int64_t tileRows = vectors * spec.pixelsPerVector;
    const int64_t trackFloats = (RoundUp(depth_, kLanes) + RoundUp(columns_, kLanes)) * vectors * kLanes;
    const Address scratch = schedule.Scratch(trackFloats * schedule.CountThreads());
    if (schedule.IsMeasuring()) return;

    const Kernel* kernel = schedule.KernelFor(spec, sink.program);
    const Address entries = codegen::AddressOf(std::as_bytes(std::span(entries_)));
    schedule.ForEachTrack(
        DivideRoundingUp(rows, tileRows), schedule.CountThreads(), [&](int64_t track, int64_t first, int64_t end) {
          for (int64_t tile = first; tile < end; ++tile) {
            // The last tile may overlap the one before.
            const int64_t row = std::min(tile * tileRows, rows - tileRows);
            schedule.Call(kernel, codegen::SparseArguments{.input = Skip(AddressOf(operation_->Input()), row * depth_),
                                                           .entries = entries,
                                                           .scratch = Skip(scratch, track * trackFloats),
                                                           .destination = sink.At(row)});
          }
          schedule.Barrier((end - first) * tileRows * std::ssize(entries_) / 5);
        });
  }

 private:
  const Operation* operation_;
  int64_t depth_;
  int64_t columns_;
  std::vector<SparseEntry> entries_;
};

}  // namespace

std::unique_ptr<Head> CreateSparseProduct(const Operation& operation, const StridedMatrix& weights) {
  if (operation.InputType() != DataType::Float32 || (HasColumnBias(operation) && !operation.Input(2).HasMemory()))
    return nullptr;
  // An image of open size has many pixels, but a matrix with open rows is often one vector.
  const TensorInfo& input = operation.Input().info;
  const bool isImage = operation.descriptor.Type() == LayerType::Convolution;
  const int64_t usualRows = isImage ? kUsualVectors * kUsualVectors * kLanes : 1;
  const int64_t rows = input.IsFixed() ? Volume(input.shape) / weights.depth : usualRows;
  if (rows < kLeastRows) return nullptr;
  std::optional<std::vector<SparseEntry>> entries = ListEntries(operation, weights, rows);
  return entries ? std::make_unique<SparseProduct>(operation, weights, *std::move(entries)) : nullptr;
}

}  // namespace weft::cpu
