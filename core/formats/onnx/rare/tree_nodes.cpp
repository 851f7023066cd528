#include "formats/onnx/rare/tree_nodes.h"

#include <algorithm>
#include <cmath>

#include "layers/tree_ensemble.h"

namespace weft::onnx {
namespace {

using Way = Forest::Way;
using enum BranchMode;

/// Writes each node after its children, and turns them all around at the end.
class NodeWriter {
 public:
  NodeWriter(const Forest& forest, DataType type, common::Expansion& expansion)
      : forest_(&forest), type_(type), expansion_(&expansion), written_(forest.branches.size()) {}

  void Write(Way way) {
    const Forest::Branch& branch = forest_->branches[static_cast<size_t>(way)];
    feature_ = branch.feature;
    const Way ifTrue = Written(branch.ifTrue);
    const Way ifFalse = Written(branch.ifFalse);
    const Way ifMissing = branch.isTrueIfMissing || branch.mode == NotEqual ? ifTrue : ifFalse;
    Way& result = written_[static_cast<size_t>(way)];
    if (branch.mode == NotEqual) {
      result = TestSet(branch, ifFalse, ifTrue, ifMissing);
    } else if (branch.mode == Equal || branch.mode == Member || std::isnan(branch.value)) {
      result = TestSet(branch, ifTrue, ifFalse, ifMissing);
    } else {
      const double bound = branch.mode == AtMost || branch.mode == Greater ? branch.value : Below(branch.value);
      const bool isLowTrue = branch.mode == AtMost || branch.mode == Less;
      result = TestBound(bound, isLowTrue ? ifTrue : ifFalse, isLowTrue ? ifFalse : ifTrue, ifMissing);
    }
  }

  TreeNodes Finish(const Composer& c, Value rows) {
    const auto count = static_cast<int32_t>(nodes_.size());
    const auto turned = [&](Way way) { return way < 0 ? way : count - 1 - way; };
    std::ranges::reverse(nodes_);
    std::ranges::reverse(thresholds_);
    for (TreeNode& node : nodes_) node = {node.feature, {turned(node.ways[0]), turned(node.ways[1])}};
    TreeNodes result{.input = negates_ ? GatherSignedFeatures(c, rows) : rows};
    for (const Way root : forest_->roots) result.roots.push_back(turned(Written(root)));
    result.nodes = c.Constant(Tensor::CopyOf({.shape = {count, 3}, .type = DataType::Int32}, nodes_));
    result.thresholds = c.Constant(MakeTensor({.shape = {count}, .type = type_}, thresholds_));
    return result;
  }

 private:
  Way Written(Way way) const { return way < 0 ? way : written_[static_cast<size_t>(way)]; }

  /// The largest float that is less. Nothing is at most a NaN, which so serves below the least.
  double Below(double value) const {
    if (value == -INFINITY) return NAN;
    return type_ == DataType::Float64 ? std::nextafter(value, -HUGE_VAL)
                                      : std::nextafter(static_cast<float>(value), -INFINITY);
  }

  /// Until Finish, -1 - i stands for feature i negated.
  Way Add(int32_t feature, double threshold, Way ifAtMost, Way otherwise) {
    if (ifAtMost == otherwise) return otherwise;
    negates_ = negates_ || feature < 0;
    nodes_.push_back({feature, {ifAtMost, otherwise}});
    thresholds_.push_back(threshold);
    return static_cast<Way>(nodes_.size() - 1);
  }

  Way TestBound(double bound, Way low, Way high, Way ifMissing) {
    if (ifMissing == high) return Add(feature_, bound, low, high);
    return Add(-1 - feature_, std::isnan(bound) ? INFINITY : Below(-bound), high, low);
  }

  Way TestSet(const Forest::Branch& branch, Way inside, Way outside, Way ifMissing) {
    Reals values = {branch.value};
    for (int32_t link = branch.members; link != kNoMember;) {
      const Forest::Member& member = forest_->members[static_cast<size_t>(link)];
      values.push_back(member.value);
      link = member.next;
    }
    // Many branches can share the end of one list.
    expansion_->ChargeBytes(values.size() - 1, 2 * (sizeof(TreeNode) + SizeOf(type_)));
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    Reals bounds;
    for (const double value : values) {
      if (bounds.empty() || bounds.back() != value) bounds.insert(bounds.end(), {Below(value), value});
    }
    const Way search = Search(bounds, 0, bounds.size(), inside, outside);
    return ifMissing == outside ? search : Add(feature_, INFINITY, search, ifMissing);
  }

  /// For a feature that is over `first` of the bounds, and not over more than `last`. An odd count means inside.
  Way Search(const Reals& bounds, size_t first, size_t last, Way inside, Way outside) {
    if (first == last) return first % 2 == 1 ? inside : outside;
    const size_t middle = (first + last) / 2;
    const Way high = Search(bounds, middle + 1, last, inside, outside);
    return Add(feature_, bounds[middle], Search(bounds, first, middle, inside, outside), high);
  }

  /// Makes a column of each feature that is read, for each sign that it is read with.
  Value GatherSignedFeatures(const Composer& c, Value rows) {
    std::unordered_map<int32_t, int32_t> columns;
    Ints features;
    Reals areNegated;
    for (TreeNode& node : nodes_) {
      const auto [column, isNew] = columns.try_emplace(node.feature, static_cast<int32_t>(features.size()));
      if (isNew) {
        features.push_back(node.feature < 0 ? -1 - node.feature : node.feature);
        areNegated.push_back(node.feature < 0 ? 1 : 0);
      }
      node.feature = column->second;
    }
    Value gathered = c.Gather(rows, c.List(features), 1);
    // Not a product with the signs, in which a GPU may take a subnormal number for 0.
    return c.Select(c.Constant(MakeTensor({.shape = {std::ssize(features)}, .type = DataType::Bool}, areNegated)),
                    c.Unary(UnaryOperation::Neg, gathered), gathered);
  }

  const Forest* forest_;
  DataType type_;
  common::Expansion* expansion_;
  std::vector<Way> written_;
  std::vector<TreeNode> nodes_;
  Reals thresholds_;
  /// Of the branch that is being written.
  int32_t feature_ = 0;
  bool negates_ = false;
};

}  // namespace

TreeNodes AddTreeNodes(const Node& node, Value rows, const Forest& forest, const std::vector<Way>& order) {
  NodeWriter writer(forest, TypeOf(rows), node.GetScope().GetModel().expansion);
  for (const Way way : order) writer.Write(way);
  return writer.Finish(node, rows);
}

}  // namespace weft::onnx
