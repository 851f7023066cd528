// First each head, and each formula that does more than move elements, takes the chain that follows it. Then, from the
// outputs backwards, each such group draws in the groups that only it reads, to compute their elements as it reads
// them.
#include <algorithm>
#include <map>

#include "backends/gpu/dividing/dividing.h"
#include "backends/gpu/operator.h"
#include "backends/gpu/operators/small_heads.h"
#include "fusion/claim.h"
#include "optimizer/support/rewriting.h"

namespace weft::gpu {
namespace {

using Group = std::vector<Layer*>;

/// Drawing a formula in saves a dispatch, in whose 10 to 25 µs a laptop's GPU takes about this many steps. It also
/// saves writing each element and reading it again.
constexpr double kStepsPerDispatch = 1'500'000;
constexpr double kStepsPerStoredElement = 4;
/// These two bound a shader's size and the time to compile it. A formula is copied to each place that calls it.
constexpr size_t kMostLayers = 64;
constexpr double kMostStepsPerRead = 96;

const Operator* OperatorOf(const Layer& layer) { return FindOperator(Operation(layer)); }

bool IsHead(const Layer* layer) {
  const Operator* kind = OperatorOf(*layer);
  return kind != nullptr && kind->define == nullptr;
}

double CountSteps(const Layer& layer) {
  if (IsView(layer)) return 0;
  const Operator* kind = OperatorOf(layer);
  return kind != nullptr && kind->countSteps != nullptr ? kind->countSteps(Operation(layer)) : 1;
}

/// How a partition uses the result of one of its layers.
struct Use {
  /// How often each element is computed.
  double reads = 1;
  /// The steps that the formulas after it take for each element that a kernel reads.
  double steps = 0;
  /// How often it is called for each such element.
  double calls = 1;
  /// Whether each element goes into just one of the partition's results, so that it can be a head's.
  bool isAligned = true;
  /// The first Transpose on its way there.
  const Layer* transpose = nullptr;
};

class Fuser {
 public:
  Fuser(const Network& network, const LayerSet& onGpu, const Queue& queue) : onGpu_(&onGpu), queue_(&queue) {
    for (Layer* layer : layers_ = network.GetLayers()) positions_.emplace(layer, positions_.size());
  }

  std::vector<Group> Fuse() {
    for (Layer* layer : layers_) {
      if (IsFree(*layer) && IsHead(layer)) AddGroup(*layer);
    }
    for (Layer* layer : layers_) {
      if (IsFree(*layer)) AddGroup(*layer);
    }
    std::vector<Group> partitions;
    for (size_t position = layers_.size(); position-- > 0;) {
      if (auto group = groups_.extract(layers_[position])) partitions.push_back(Grow(std::move(group.mapped())));
    }
    return partitions;
  }

 private:
  bool IsFree(const Layer& layer) const { return onGpu_->contains(&layer) && !grouped_.contains(&layer); }

  void AddGroup(Layer& first) {
    const auto positionOf = [&](const Layer& layer) {
      return IsFree(layer) ? std::optional(positions_.at(&layer)) : std::nullopt;
    };
    const auto takesChain = [](const Layer& layer) {
      const Operator* kind = OperatorOf(layer);
      return kind == nullptr || (kind->takesChain && layer.GetNumOutputSlots() == 1);
    };
    Group group = {&first};
    // Constants count as operands but share a binding, so fewer are tried until the bindings suffice.
    for (size_t operands = 16; operands > 0 && takesChain(first); operands /= 2) {
      const Group tried = fusion::Claim(first, positionOf,
                                        {operands, [](const Layer&) { return true; }, takesChain,
                                         [](const fusion::Chain&, int64_t) { return false; }});
      if (CountBindings(tried, *queue_) > kMostBindings) continue;
      group = tried;
      break;
    }
    grouped_.insert(group.begin(), group.end());
    groups_[group.back()] = std::move(group);
  }

  /// Nothing unless all its readers are in the partition.
  std::optional<Use> FindUse(const Layer& layer) const {
    Use total{.reads = 0, .calls = 0};
    for (const InputSlot* input : layer.GetOutputSlot().GetConnections()) {
      const Layer& reader = input->GetLayer();
      const auto found = uses_.find(&reader);
      const Operation operation(reader);
      if (found == uses_.end() || !HoldsElements(operation, input->GetIndex())) return {};
      const Use& use = found->second;
      const Operator* kind = FindOperator(operation);
      const double growth = IsView(reader) ? 1 : CountRepeats(operation, input->GetIndex());
      double reads = kind == nullptr ? growth : 1;
      if (kind != nullptr && kind->countReads != nullptr) reads = kind->countReads(operation, input->GetIndex());
      if (reads >= kNeedsBuffer) return {};
      // A chain reads each operand once, however many of its links do.
      const bool isLink = kind == nullptr && !IsView(reader);
      const bool isHead = IsHead(&reader);
      const double calls = isHead ? 1 : use.calls * (kind != nullptr ? std::max(CountSteps(reader), 1.0) : 1);
      total.reads = isLink ? std::max(total.reads, use.reads * reads) : total.reads + (use.reads * reads);
      total.calls = isLink ? std::max(total.calls, calls) : total.calls + calls;
      total.steps = std::max(total.steps, isHead ? 0 : use.steps + (use.calls * CountSteps(reader)));

      // Narrow elements that are stored one at a time would have to share words.
      const bool isTranspose = IsTranspose(reader) && SizeOf(operation.InputType()) == 4;
      const Layer* transpose = isTranspose ? &reader : use.transpose;
      if (input == layer.GetOutputSlot().GetConnections().front()) total.transpose = transpose;
      total.isAligned &=
          use.isAligned && (isTranspose || (kind == nullptr && growth == 1)) && transpose == total.transpose;
    }
    return total;
  }

  /// Works out the uses of a group's layers, of which the last has one already.
  void AddUses(const Group& group) {
    for (size_t i = group.size() - 1; i-- > 0;) uses_[group[i]] = FindUse(*group[i]).value_or(Use{});
  }

  bool IsWorthDrawingIn(const Group& group, const Use& use, const Group& partition) const {
    if (std::ranges::any_of(group, IsHead))
      return use.isAligned && OperatorOf(*group.front())->takesChain && std::ranges::none_of(partition, IsHead);
    double steps = 0;
    for (const Layer* layer : group) steps += CountSteps(*layer);
    if (steps == 0) return true;
    const double elements = GuessVolume(ShapeOf(&group.back()->GetOutputSlot()));
    return use.steps + (use.calls * steps) <= kMostStepsPerRead &&
           (use.reads - 1) * steps * elements <= kStepsPerDispatch + (kStepsPerStoredElement * elements);
  }

  Group Grow(Group partition) {
    uses_ = {{partition.back(), Use{}}};
    AddUses(partition);
    // Latest first, so that all readers of a layer have been considered before it is.
    std::map<size_t, Layer*, std::greater<>> candidates;
    const auto addSources = [&](const Group& group) {
      for (const Layer* layer : group) {
        for (const Producer source : SourcesOf(*layer)) {
          if (source.slot == nullptr || uses_.contains(&source.slot->GetLayer())) continue;
          candidates[positions_.at(&source.slot->GetLayer())] = &source.slot->GetLayer();
        }
      }
    };
    addSources(partition);
    while (!candidates.empty()) {
      Layer* last = candidates.extract(candidates.begin()).mapped();
      const auto found = groups_.find(last);
      if ((found == groups_.end() && !IsView(*last)) || last->GetNumOutputSlots() != 1) continue;
      const Group group = found != groups_.end() ? found->second : Group{last};
      const std::optional<Use> use = FindUse(*last);
      if (!use || partition.size() + group.size() > kMostLayers) continue;
      const bool joinsHead = IsHead(group.front()) && CanJoinNextHead(group);
      if (!joinsHead && !IsWorthDrawingIn(group, *use, partition)) continue;
      Group joined = partition;
      joined.insert(joined.begin(), group.begin(), group.end());
      if (CountBindings(joined, *queue_) > kMostBindings) continue;
      partition = std::move(joined);
      groups_.erase(last);
      uses_[last] = joinsHead ? Use{} : *use;
      AddUses(group);
      addSources(group);
    }
    std::ranges::sort(partition, {}, [&](const Layer* layer) { return positions_.at(layer); });
    DropViewsOfBuffers(partition);
    return partition;
  }

  /// A view of what lies in a buffer anyway costs nothing where it stands.
  void DropViewsOfBuffers(Group& partition) const {
    Group kept;
    for (Layer* layer : partition) {
      if (!IsView(*layer) || std::ranges::count(kept, &layer->GetSource(0)->GetLayer()) > 0) kept.push_back(layer);
    }
    if (CountBindings(kept, *queue_) <= kMostBindings) partition = std::move(kept);
  }

  const LayerSet* onGpu_;
  const Queue* queue_;
  std::vector<Layer*> layers_;
  std::unordered_map<const Layer*, size_t> positions_;
  LayerSet grouped_;
  /// By their last layers, until they join a partition.
  std::unordered_map<const Layer*, Group> groups_;
  /// For the partition that is growing.
  std::unordered_map<const Layer*, Use> uses_;
};

}  // namespace

std::vector<Group> FuseLayers(const Network& network, const LayerSet& onGpu, const Queue& queue) {
  return Fuser(network, onGpu, queue).Fuse();
}

}  // namespace weft::gpu
