// Reads the attributes of the three operators on trees into a Forest.
#include <algorithm>
#include <cmath>
#include <set>

#include "formats/onnx/rare/estimators.h"
#include "formats/onnx/rare/forest.h"

namespace weft::onnx {
namespace {

using Way = Forest::Way;
using Indices = std::vector<int32_t>;

constexpr int64_t kAnyIndex = INT32_MAX;

void RequireLength(std::string_view name, size_t length, size_t expected) {
  Require(length == expected, "'", name, "' must have ", expected, " entries, but has ", length);
}

int32_t ToIndex(int64_t value, int64_t limit, std::string_view name) {
  if (value < 0 || value >= limit)
    Fail(ErrorCode::InvalidModel, "'", name, "' holds ", value, ", which is out of range");
  return static_cast<int32_t>(value);
}

Indices ReadIndices(Node& node, std::string_view name, std::optional<size_t> length, int64_t limit = kAnyIndex) {
  const Ints values = node.GetInts(name);
  RequireLength(name, values.size(), length.value_or(values.size()));
  Indices indices(values.size());
  for (size_t i = 0; i < values.size(); ++i) indices[i] = ToIndex(values[i], limit, name);
  return indices;
}

/// From a list of floats, or from the tensor that may take its place.
Reals ReadReals(Node& node, const std::string& name) {
  return node.Has(name + "_as_tensor") ? Read<double>(node.GetTensor(name + "_as_tensor")) : node.GetReals(name);
}

/// As onnxruntime does, this compares integers as float32.
Value ReadRows(Node& node, std::string_view thresholdsName) {
  const bool isDouble = TypeOf(node.Input()) == DataType::Float64 ||
                        (node.Has(thresholdsName) && node.GetTensor(thresholdsName).info.type == DataType::Float64);
  return RowsOf(node, node.Input(), isDouble ? DataType::Float64 : DataType::Float32);
}

/// What all the operators say alike of each node.
std::vector<Forest::Branch> ReadBranches(Node& node, const Reals& values) {
  node.Ignore("nodes_hitrates, nodes_hitrates_as_tensor");
  const Ints features = node.GetInts("nodes_featureids");
  RequireLength("nodes_featureids", features.size(), values.size());
  const Ints missing = node.GetInts("nodes_missing_value_tracks_true");
  if (!missing.empty()) RequireLength("nodes_missing_value_tracks_true", missing.size(), values.size());
  std::vector<Forest::Branch> branches(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    // A leaf's feature may be anything, so these are checked later.
    branches[i] = {.value = values[i],
                   .feature = static_cast<int32_t>(std::clamp<int64_t>(features[i], -1, kAnyIndex)),
                   .isTrueIfMissing = !missing.empty() && missing[i] != 0};
  }
  return branches;
}

void CheckFeature(const Forest::Branch& branch, int64_t features) {
  ToIndex(branch.feature, features == kOpen ? kAnyIndex : features, "nodes_featureids");
}

/// Finds a node's position in the attributes by its tree's id and its own.
class NodeFinder {
 public:
  NodeFinder(const Indices& trees, const Indices& ids) : entries_(trees.size()) {
    for (size_t i = 0; i < trees.size(); ++i) entries_[i] = {KeyOf(trees[i], ids[i]), i};
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    Require(std::ranges::adjacent_find(entries_, {}, &Entry::first) == entries_.end(), "two nodes have the same id");
  }

  size_t Find(int32_t tree, int64_t id) {
    const int64_t key = KeyOf(tree, ToIndex(id, kAnyIndex, "a node's id"));
    const auto holdsKey = [&](int64_t at) {
      return at >= 0 && at < std::ssize(entries_) && entries_[static_cast<size_t>(at)].first == key;
    };
    // Ids mostly have no gaps, so the last answer tells where the next one is.
    last_ += key - std::exchange(lastKey_, key);
    if (!holdsKey(last_)) last_ = std::ranges::lower_bound(entries_, key, {}, &Entry::first) - entries_.begin();
    if (!holdsKey(last_)) Fail(ErrorCode::InvalidModel, "tree ", tree, " has no node ", id);
    return entries_[static_cast<size_t>(last_)].second;
  }

 private:
  using Entry = std::pair<int64_t, size_t>;

  static int64_t KeyOf(int32_t tree, int32_t id) { return (tree * (kAnyIndex + 1)) + id; }

  std::vector<Entry> entries_;
  int64_t last_ = 0;
  int64_t lastKey_ = 0;
};

/// Sets the modes, counts the leaves, and returns the way to each node.
std::vector<Way> ReadModes(Node& node, Forest& forest) {
  const Names known = SplitAtCommas("BRANCH_LEQ, BRANCH_LT, BRANCH_GTE, BRANCH_GT, BRANCH_EQ, BRANCH_NEQ");
  const Names modes = node.GetTexts("nodes_modes");
  RequireLength("nodes_modes", modes.size(), forest.branches.size());
  std::vector<Way> ways(modes.size());
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] == "LEAF") {
      ways[i] = -++forest.leaves;
      continue;
    }
    const auto mode = std::ranges::find(known, modes[i]);
    if (mode == known.end()) Node::Refuse(Text("the mode '", modes[i], "'"));
    forest.branches[i].mode = static_cast<BranchMode>(mode - known.begin());
    ways[i] = static_cast<Way>(i);
  }
  return ways;
}

/// For the two older operators, where a leaf is a node too. The attributes of the votes start with the prefix.
Forest ReadNumberedNodes(Node& node, Value rows, const std::string& prefix, int64_t targets) {
  Forest forest{.branches = ReadBranches(node, ReadReals(node, "nodes_values")),
                .targets = ToIndex(targets, kAnyIndex, "n_targets")};
  const size_t count = forest.branches.size();
  const std::vector<Way> ways = ReadModes(node, forest);
  const Indices trees = ReadIndices(node, "nodes_treeids", count);
  NodeFinder finder(trees, ReadIndices(node, "nodes_nodeids", count));
  const auto link = [&](std::string_view name, Way Forest::Branch::* way) {
    const Ints ids = node.GetInts(name);
    RequireLength(name, ids.size(), count);
    for (size_t i = 0; i < count; ++i) {
      if (ways[i] >= 0) forest.branches[i].*way = ways[finder.Find(trees[i], ids[i])];
    }
  };
  link("nodes_truenodeids", &Forest::Branch::ifTrue);
  link("nodes_falsenodeids", &Forest::Branch::ifFalse);
  const int64_t features = SizeAt(rows, 1);
  std::set<int32_t> seen;
  for (size_t i = 0; i < count; ++i) {
    if (ways[i] >= 0) CheckFeature(forest.branches[i], features);
    // A tree's first node is its root.
    if ((i == 0 || trees[i] != trees[i - 1]) && seen.insert(trees[i]).second) forest.roots.push_back(ways[i]);
  }

  const Reals weights = ReadReals(node, prefix + "weights");
  const Indices voteTrees = ReadIndices(node, prefix + "treeids", weights.size());
  const Indices voteNodes = ReadIndices(node, prefix + "nodeids", weights.size());
  const Indices voteTargets = ReadIndices(node, prefix + "ids", weights.size(), targets);
  forest.votes.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    // Some exporters give weights to branches too, where no walk ends.
    if (const Way way = ways[finder.Find(voteTrees[i], voteNodes[i])]; way < 0)
      forest.votes.push_back({-1 - way, voteTargets[i], weights[i]});
  }
  return forest;
}

Value AddBaseValues(const Node& node, Value scores, const Reals& values) {
  if (values.empty()) return scores;
  return node.Plus(scores, ConstantOf(node, values, {SizeAt(scores, 1)}, "base_values", TypeOf(scores)));
}

Value TreeEnsembleRegressor(Node& node) {
  Value rows = ReadRows(node, "nodes_values_as_tensor");
  constexpr Aggregate kAggregates[] = {Aggregate::Sum, Aggregate::Average, Aggregate::Min, Aggregate::Max};
  const Aggregate aggregate = kAggregates[node.GetChoice("aggregate_function", "SUM, AVERAGE, MIN, MAX")];
  Value scores = AddForest(node, rows, ReadNumberedNodes(node, rows, "target_", node.GetInt("n_targets")), aggregate);
  scores = node.Cast(AddBaseValues(node, scores, ReadReals(node, "base_values")), DataType::Float32);
  return Transform(node, scores, ReadPostTransform(node));
}

Value TreeEnsembleClassifier(Node& node) {
  const Labels labels(node, "classlabels_int64s");
  const PostTransform transform = ReadPostTransform(node);
  Value rows = ReadRows(node, "nodes_values_as_tensor");
  Forest forest = ReadNumberedNodes(node, rows, "class_", labels.Count());
  Reals base = ReadReals(node, "base_values");

  // Exporters give two classes one score, the second one's, and list it under the first.
  const auto votesOnlyFor = [&](int32_t target) {
    return labels.Count() == 2 &&
           std::ranges::count(forest.votes, target, &Forest::Vote::target) == std::ssize(forest.votes);
  };
  const bool hasOneScore = votesOnlyFor(0);
  const bool isSecondAlone = !hasOneScore && votesOnlyFor(1);
  const bool isProbability = transform != PostTransform::Logistic && transform != PostTransform::Softmax &&
                             std::ranges::none_of(forest.votes, [](const auto& vote) { return vote.weight < 0; });
  if (hasOneScore) forest.targets = 1;
  if (labels.Count() == 2 && (base.size() == 1 || base.size() == 2)) base.resize(hasOneScore ? 1 : 2);

  Value scores = AddBaseValues(node, AddForest(node, rows, std::move(forest), Aggregate::Sum), base);
  Value best = hasOneScore || isSecondAlone
                   ? IsOver(node, hasOneScore ? scores : node.Slice(scores, 1, 1, 2), isProbability ? 0.5 : 0)
                   : BestOf(node, scores);
  scores = node.Cast(scores, DataType::Float32);
  if (hasOneScore) scores = ScoreBothClasses(node, scores, isProbability);
  node.SetOutput(1, labels.NameColumns(node, Transform(node, scores, transform)));
  return labels.Pick(node, best);
}

/// Each branch that tests a set takes the next run of values. A NaN ends a run.
void ReadSets(Node& node, Forest& forest) {
  const Reals values = node.Has("membership_values") ? Read<double>(node.GetTensor("membership_values")) : Reals();
  size_t next = 0;
  for (Forest::Branch& branch : forest.branches) {
    if (branch.mode != BranchMode::Member) continue;
    Require(next < values.size(), "'membership_values' has too few sets");
    branch.value = NAN;
    for (; next < values.size() && !std::isnan(values[next]); ++next) {
      forest.members.push_back({values[next], branch.members});
      branch.members = static_cast<int32_t>(forest.members.size() - 1);
    }
    ++next;
  }
}

Value TreeEnsemble(Node& node) {
  Value rows = ReadRows(node, "nodes_splits");
  const Reals weights = Read<double>(node.GetTensor("leaf_weights"));
  Forest forest{.branches = ReadBranches(node, Read<double>(node.GetTensor("nodes_splits"))),
                .leaves = static_cast<int32_t>(weights.size()),
                .targets = ToIndex(node.GetInt("n_targets"), kAnyIndex, "n_targets")};
  for (int32_t leaf = 0; const int32_t target : ReadIndices(node, "leaf_targetids", weights.size(), forest.targets)) {
    forest.votes.push_back({leaf, target, weights[static_cast<size_t>(leaf)]});
    ++leaf;
  }
  const size_t count = forest.branches.size();
  forest.roots = ReadIndices(node, "tree_roots", {}, std::ssize(forest.branches));
  const auto link = [&](const std::string& stem, Way Forest::Branch::* way) {
    const Indices areLeaves = ReadIndices(node, stem + "leafs", count, 2);
    const std::string name = stem + "nodeids";
    const Indices ids = ReadIndices(node, name, count);
    for (size_t i = 0; i < count; ++i) {
      forest.branches[i].*way = areLeaves[i] != 0 ? -1 - ToIndex(ids[i], forest.leaves, name)
                                                  : ToIndex(ids[i], std::ssize(forest.branches), name);
    }
  };
  link("nodes_true", &Forest::Branch::ifTrue);
  link("nodes_false", &Forest::Branch::ifFalse);
  const auto choice = [](int64_t number, auto last, std::string_view name) {
    return static_cast<decltype(last)>(ToIndex(number, static_cast<int64_t>(last) + 1, name));
  };
  const Ints modes = Read<int64_t>(node.GetTensor("nodes_modes"));
  RequireLength("nodes_modes", modes.size(), count);
  const int64_t features = SizeAt(rows, 1);
  for (size_t i = 0; i < count; ++i) {
    forest.branches[i].mode = choice(modes[i], BranchMode::Member, "nodes_modes");
    CheckFeature(forest.branches[i], features);
  }
  ReadSets(node, forest);
  const Aggregate aggregate = choice(node.GetInt("aggregate_function", 1), Aggregate::Max, "aggregate_function");
  const PostTransform transform = choice(node.GetInt("post_transform", 0), PostTransform::Probit, "post_transform");
  return node.Cast(Transform(node, AddForest(node, rows, std::move(forest), aggregate), transform),
                   TypeOf(node.Input()));
}

constexpr Lowering kLowerings[] = {
    {"ai.onnx.ml.TreeEnsemble", TreeEnsemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", TreeEnsembleClassifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", TreeEnsembleRegressor},
};

}  // namespace

std::span<const Lowering> TreeLowerings() { return kLowerings; }

}  // namespace weft::onnx
