#include "formats/onnx/rare/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/onnx/rare/tree_nodes.h"
#include "graph/operation.h"

namespace weft::onnx {
namespace {

using Way = Forest::Way;

constexpr int32_t kAnyTarget = -1;
constexpr int32_t kManyTargets = -2;

size_t IndexOf(Way way) { return static_cast<size_t>(way < 0 ? -1 - way : way); }

int32_t JoinTargets(int32_t a, int32_t b) {
  if (a == kAnyTarget || a == b) return b;
  return b == kAnyTarget ? a : kManyTargets;
}

/// The one target that each tree votes for, as in boosting. Empty if a tree votes for more.
std::vector<int32_t> FindTargetsOfTrees(const Forest& forest, const std::vector<Way>& order) {
  std::vector ofLeaves(static_cast<size_t>(forest.leaves), kAnyTarget);
  std::vector ofBranches(forest.branches.size(), kAnyTarget);
  const auto targetOf = [&](Way way) -> int32_t& { return (way < 0 ? ofLeaves : ofBranches)[IndexOf(way)]; };
  for (const Forest::Vote& vote : forest.votes)
    targetOf(-1 - vote.leaf) = JoinTargets(targetOf(-1 - vote.leaf), vote.target);
  for (const Way way : order) {
    const Forest::Branch& branch = forest.branches[IndexOf(way)];
    targetOf(way) = JoinTargets(targetOf(branch.ifTrue), targetOf(branch.ifFalse));
  }
  std::vector<int32_t> targets;
  for (const Way root : forest.roots) {
    if (targetOf(root) == kManyTargets) return {};
    targets.push_back(std::max(targetOf(root), 0));
  }
  return targets;
}

/// What stands for no vote, and changes no result.
double NeutralOf(Aggregate aggregate) {
  if (aggregate == Aggregate::Min) return INFINITY;
  return aggregate == Aggregate::Max ? -INFINITY : 0;
}

/// A row for each leaf, and a last one with no votes. A row of one column holds the vote for any target.
Reals TabulateLeaves(const Forest& forest, size_t width, Aggregate aggregate) {
  Reals table((static_cast<size_t>(forest.leaves) + 1) * width, NeutralOf(aggregate));
  for (const auto& [leaf, target, weight] : forest.votes) {
    double& cell = table[(static_cast<size_t>(leaf) * width) + (static_cast<size_t>(target) % width)];
    if (aggregate == Aggregate::Min || aggregate == Aggregate::Max) {
      cell = aggregate == Aggregate::Min ? std::min(cell, weight) : std::max(cell, weight);
    } else {
      cell += weight;
    }
  }
  return table;
}

/// LightGBM's exporter spells a set of categories as a chain of equalities, each with its own copy of what follows. So
/// this merges equal leaves and subtrees, and then each such chain into one branch.
void JoinEqualities(Forest& forest, const std::vector<Way>& order, const Reals& leaves, size_t width) {
  std::map<std::string_view, Way> knownLeaves;
  std::map<std::array<int64_t, 7>, Way> knownBranches;
  std::map<std::pair<int64_t, int32_t>, int32_t> knownMembers;
  std::vector<Way> merged(forest.branches.size());
  const auto resolve = [&](Way way) {
    if (way >= 0) return merged[IndexOf(way)];
    const std::string_view row(reinterpret_cast<const char*>(&leaves[IndexOf(way) * width]), width * sizeof(double));
    return knownLeaves.try_emplace(row, way).first->second;
  };
  for (const Way way : order) {
    Forest::Branch& branch = forest.branches[IndexOf(way)];
    branch.ifTrue = resolve(branch.ifTrue);
    branch.ifFalse = resolve(branch.ifFalse);
    const Forest::Branch* next = branch.ifFalse >= 0 ? &forest.branches[IndexOf(branch.ifFalse)] : nullptr;
    if (next != nullptr && branch.mode == BranchMode::Equal && next->mode == BranchMode::Equal &&
        next->feature == branch.feature && next->ifTrue == branch.ifTrue) {
      const auto [link, isNew] = knownMembers.try_emplace({std::bit_cast<int64_t>(next->value), next->members},
                                                          static_cast<int32_t>(forest.members.size()));
      if (isNew) forest.members.push_back({next->value, next->members});
      branch.members = link->second;
      branch.ifFalse = next->ifFalse;
      branch.isTrueIfMissing = branch.isTrueIfMissing || next->isTrueIfMissing;
    }
    const std::array<int64_t, 7> key = {std::bit_cast<int64_t>(branch.value),
                                        branch.feature,
                                        branch.ifTrue,
                                        branch.ifFalse,
                                        branch.members,
                                        static_cast<int64_t>(branch.mode),
                                        branch.isTrueIfMissing ? 1 : 0};
    merged[IndexOf(way)] = knownBranches.try_emplace(key, way).first->second;
  }
  for (Way& root : forest.roots) root = resolve(root);
}

/// As [targets, trees]. A target with fewer trees than another is filled up with a leaf.
Tensor GroupRoots(const Node& node, const std::vector<Way>& roots, const std::vector<int32_t>& targetsOfTrees,
                  int32_t targets, Way filler) {
  common::Expansion& expansion = node.GetScope().GetModel().expansion;
  expansion.ChargeBytes(static_cast<size_t>(targets), sizeof(size_t));
  std::vector<size_t> counts(static_cast<size_t>(targets));
  for (const int32_t target : targetsOfTrees) ++counts[static_cast<size_t>(target)];
  const size_t most = std::ranges::max(counts);
  expansion.ChargeBytes(counts.size(), most * sizeof(Way));
  const TensorInfo info{.shape = {targets, static_cast<int64_t>(most)}, .type = DataType::Int32};
  CheckLimits(info);
  std::vector<Way> grouped(counts.size() * most, filler);
  for (size_t tree = roots.size(); tree-- > 0;) {
    const auto target = static_cast<size_t>(targetsOfTrees[tree]);
    grouped[(target * most) + --counts[target]] = roots[tree];
  }
  return Tensor::CopyOf(info, grouped);
}

}  // namespace

std::vector<Way> Forest::ListBranches() const {
  enum Mark : uint8_t { Unseen, Open, Listed };
  std::vector<uint8_t> marks(branches.size(), Unseen);
  std::vector<Way> order;
  std::vector<Way> pending = roots;
  while (!pending.empty()) {
    const Way way = pending.back();
    if (way < 0 || marks[IndexOf(way)] != Unseen) {
      if (way >= 0 && std::exchange(marks[IndexOf(way)], Listed) == Open) order.push_back(way);
      pending.pop_back();
      continue;
    }
    marks[IndexOf(way)] = Open;
    for (const Way child : {branches[IndexOf(way)].ifTrue, branches[IndexOf(way)].ifFalse}) {
      Require(child < 0 || marks[IndexOf(child)] != Open, "the nodes of a tree lead in a circle");
      pending.push_back(child);
    }
  }
  return order;
}

Value AddForest(const Node& node, Value rows, Forest forest, Aggregate aggregate) {
  const int64_t trees = std::ssize(forest.roots);
  Require(trees > 0 && forest.targets > 0, "there must be a tree and a target");
  const bool isSummed = aggregate == Aggregate::Sum || aggregate == Aggregate::Average;
  std::vector<Way> order = forest.ListBranches();
  const std::vector<int32_t> targetsOfTrees = isSummed ? FindTargetsOfTrees(forest, order) : std::vector<int32_t>();
  const auto width = static_cast<size_t>(targetsOfTrees.empty() ? forest.targets : 1);
  const DataType type = TypeOf(rows);
  node.GetScope().GetModel().expansion.ChargeBytes(width, (static_cast<size_t>(forest.leaves) + 1) * SizeOf(type));
  const Shape leavesShape = {forest.leaves + 1, static_cast<int64_t>(width)};
  CheckLimits({.shape = leavesShape, .type = DataType::Float64});
  const Reals leaves = TabulateLeaves(forest, width, aggregate);
  if (std::ranges::count(forest.branches, BranchMode::Equal, &Forest::Branch::mode) > 0) {
    JoinEqualities(forest, order, leaves, width);
    order = forest.ListBranches();
  }

  const TreeNodes nodes = AddTreeNodes(node, rows, forest, order);
  // The layer only sums. For any other aggregate, each tree is a group of its own.
  const Shape rootsShape = isSummed ? Shape{1, trees} : Shape{trees, 1};
  const Tensor roots = targetsOfTrees.empty()
                           ? Tensor::CopyOf({.shape = rootsShape, .type = DataType::Int32}, nodes.roots)
                           : GroupRoots(node, nodes.roots, targetsOfTrees, forest.targets, -1 - forest.leaves);
  const Tensor table = MakeTensor({.shape = leavesShape, .type = type}, leaves);
  Value sums = node.Add(TreeEnsembleDescriptor{},
                        {nodes.input, node.Constant(roots), nodes.nodes, nodes.thresholds, node.Constant(table)});
  if (isSummed) {
    sums = node.Squeeze(sums, targetsOfTrees.empty() ? 1 : 2);
    return aggregate == Aggregate::Average ? node.Over(sums, trees) : sums;
  }
  Value best = node.Reduce(aggregate == Aggregate::Min ? ReduceOperation::Min : ReduceOperation::Max, sums, {1}, false);
  return node.Select(node.Compare(ComparisonOperation::Equal, best, NeutralOf(aggregate)), 0, best);
}

}  // namespace weft::onnx
