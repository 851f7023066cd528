#include "layers/tree_ensemble.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "codegen/wasm/kernels/trees.h"

namespace weft::cpu {
namespace {

using codegen::TreePlace;

/// More would spill their places out of x86's registers.
constexpr int32_t kTreesInFlight = 8;
/// Rows that stay in L2 while the trees pass by.
constexpr int32_t kBlockBytes = 1 << 18;
constexpr int32_t kStepsPerCall = 1 << 17;
constexpr int32_t kCyclesPerStep = 2;

class TreeEnsemble final : public Head {
 public:
  explicit TreeEnsemble(const Operation& operation)
      : operation_(&operation),
        lastFeature_(CheckTrees(operation)),
        elementBytes_(static_cast<int32_t>(SizeOf(operation.InputType()))),
        leafBytes_(Narrow(operation.InputShape(kTreeLeaves)[1] * elementBytes_)) {
    Pack();
    copiedConstants.assign(operation.inputs.begin() + kTreeRoots, operation.inputs.begin() + kTreeLeaves);
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    RequireFeature(*operation_, lastFeature_);
    const Address output = outlet.OpenPlain();
    if (schedule.IsMeasuring()) return;
    const int32_t groups = Narrow(operation_->InputShape(kTreeRoots)[0]);
    const int32_t trees = Narrow(operation_->InputShape(kTreeRoots)[1]);
    const int32_t rowBytes = Narrow(operation_->InputShape()[1]) * elementBytes_;
    const int32_t blockRows = std::clamp(kBlockBytes / (rowBytes + 1), 128, 2048);
    const Address input = AddressOf(operation_->Input());
    codegen::TreesArguments call{.inputStride = rowBytes,
                                 .sumsStride = groups * leafBytes_,
                                 .depth = depth_,
                                 .leaves = AddressOf(operation_->Input(kTreeLeaves))};
    const auto listCalls = [&](int64_t /*track*/, int64_t first, int64_t end) {
      for (int32_t row = Narrow(first); row < end; row += call.rows) {
        call.rows = std::min(blockRows, Narrow(end) - row);
        call.input = Skip(input, row, static_cast<size_t>(rowBytes));
        const int32_t mostLots = (kStepsPerCall / kTreesInFlight / call.rows / (depth_ + 1)) + 1;
        for (int32_t tree = 0; tree < groups * trees;) {
          const int32_t left = trees - (tree % trees);
          const int32_t inFlight = std::min(left, kTreesInFlight);
          call.sums = Skip(output, (row * groups) + (tree / trees), static_cast<size_t>(leafBytes_));
          call.root = Skip(AddressOf(places_), tree, sizeof(TreePlace));
          call.lots = std::min(left / inFlight, mostLots);
          call.keptBits = left < trees ? -1 : 0;
          schedule.Call(schedule.KernelFor(codegen::TreesSpec{inFlight, elementBytes_, leafBytes_}), call);
          schedule.Barrier(int64_t{call.rows} * call.lots * inFlight * (depth_ + 1) * kCyclesPerStep);
          tree += call.lots * inFlight;
        }
      }
    };
    schedule.ForEachTrack(operation_->InputShape()[0], schedule.CountThreads(), listCalls);
  }

 private:
  /// The places are the roots, and then the two children of each node.
  void Pack() {
    const std::span<const int32_t> roots = operation_->Input(kTreeRoots).Elements<const int32_t>();
    const std::span<const TreeNode> nodes = operation_->Input(kTreeNodes).Elements<const TreeNode>();
    const std::span<const uint32_t> thresholds = operation_->Input(kTreeThresholds).Elements<const uint32_t>();
    const size_t count = roots.size() + (2 * nodes.size());
    places_ = Tensor::Zeros({.shape = {static_cast<int64_t>(count), 4}, .type = DataType::Int32});
    const std::span<TreePlace> places = places_.Elements<TreePlace>();
    const auto words = static_cast<size_t>(elementBytes_) / sizeof(uint32_t);
    // Backwards, so that a node's children have their depths before it needs them.
    std::vector<int32_t> depths(count);
    for (size_t at = count; at-- > 0;) {
      const size_t child = at - roots.size();
      const int32_t way = at < roots.size() ? roots[at] : nodes[child / 2].ways[1 - (child % 2)];
      if (way < 0) {
        places[at] = {.threshold = {static_cast<uint32_t>((-1 - way) * leafBytes_), UINT32_MAX}};
        continue;
      }
      const auto node = static_cast<size_t>(way);
      const size_t children = roots.size() + (2 * node);
      places[at] = {.threshold = {thresholds[node * words], thresholds[((node + 1) * words) - 1]},
                    .feature = static_cast<int32_t>(static_cast<size_t>(nodes[node].feature) * words * kFloatBytes),
                    .next = static_cast<int32_t>((children - at) * sizeof(TreePlace))};
      depths[at] = 1 + std::max(depths[children], depths[children + 1]);
      depth_ = std::max(depth_, depths[at]);
    }
  }

  const Operation* operation_;
  int32_t lastFeature_;
  int32_t elementBytes_;
  int32_t leafBytes_;
  int32_t depth_ = 0;
  Tensor places_;
};

}  // namespace

std::unique_ptr<Head> CreateTreeEnsemble(const Operation& operation) {
  return std::make_unique<TreeEnsemble>(operation);
}

}  // namespace weft::cpu
